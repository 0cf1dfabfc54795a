import json
from pathlib import Path

import pytest

from regscale.tables.columns import Tally
from regscale.tables.delimited import TextOptions
from regscale.tables.inference import Conventions
from regscale.tables.model_file import load_model, save_model
from regscale.tables.prediction import predict
from regscale.tables.table import open_table

# Every later release must read this file as it stands. Never regenerate it.
FORMAT_1 = Path(__file__).parent / "fixtures" / "model-format-1.json"


def test_a_format_1_file_still_predicts_the_same(tmp_path):
    rows = "garden,town,sold,area\nyes,Köln,01/02/1970,10 m2\nno,Oslo,,\nno,,1970-01-05,1.5\n"
    (tmp_path / "new.csv").write_text(rows, encoding="utf-8")
    with open_table(str(tmp_path / "new.csv"), TextOptions()) as table:
        ((_, values),) = predict(load_model(str(FORMAT_1)), table, Conventions(), Tally())
    assert values.tolist() == [
        100 + 2 * 10 + 0.25 * 31 + 1000 + 10000,
        100 + 2 * 50 - 7 + 0.25 * 8 + 3000,
        100 + 2 * 1.5 + 0.25 * 4 + 4000,
    ]


def test_saving_writes_format_1(tmp_path):
    save_model(load_model(str(FORMAT_1)), str(tmp_path / "m.json"))
    assert json.loads((tmp_path / "m.json").read_text()) == json.loads(FORMAT_1.read_text())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "has format 2.*newer release"),
        ('"format": 1', '"format": true', "not a model file"),
        ("]\n}", "", "not valid JSON"),
        ("100.0", "NaN", "intercept"),
        ("100.0", "1" + "0" * 400, "intercept"),
        ("[0.25]", "[0.25, 1]", r"columns\[1\].coefs"),
        ("[0.25]", '["0.25"]', r"columns\[1\].coefs"),
        ('"date"', '["date"]', r"columns\[1\].kind"),
        ('"sold"', '"area"', r"columns\[1\].name"),
        ('"Leeds"', '"K\\u00f6ln"', r"columns\[2\].levels"),
        ('"fill": 50.0,', "", r"columns\[0\].fill"),
        ('"columns": [', '"columns": [7,', r"columns\[0\].name"),
    ],
    ids=range(12),
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, old, new, message):
    (tmp_path / "m.json").write_text(FORMAT_1.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        load_model(str(tmp_path / "m.json"))
