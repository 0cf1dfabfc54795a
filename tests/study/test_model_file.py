import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from regscale.encoding.conventions import Conventions
from regscale.encoding.doubts import Tally
from regscale.readers.options import ReadOptions
from regscale.readers.table import open_table
from regscale.study.model_file import read_model, save_model
from regscale.study.prediction import Predictor

# Every later release must read these files as they stand. Never regenerate them.
FORMAT_1 = Path(__file__).parent / "fixtures" / "model-format-1.json"
FORMAT_2 = FORMAT_1.with_name("model-format-2.json")
FORMAT_3 = FORMAT_1.with_name("model-format-3.json")
CLASSES, COUNTS, LOGGED = (
    FORMAT_1.with_name(f"model-format-2-{kind}.json") for kind in ("classes", "counts", "logged")
)


@pytest.fixture
def predict(tmp_path):
    def run(model, rows):
        (tmp_path / "new.csv").write_text(rows, encoding="utf-8")
        with open_table(str(tmp_path / "new.csv"), ReadOptions()) as table:
            predictor = Predictor.of(read_model(str(model)), table, Conventions())
            eta = predictor.linear_predictor(table.sample(table.names), Tally())
        return predictor.model.outcome.mean(eta).tolist()

    return run


@pytest.fixture(params=["as stored", "saved again"])
def format_1(request, tmp_path):
    if request.param == "as stored":
        return FORMAT_1
    save_model(read_model(str(FORMAT_1)), str(tmp_path / "m.json"))
    return tmp_path / "m.json"


def test_a_format_1_file_still_predicts_the_same(predict, format_1):
    rows = "garden,town,sold,area\nyes,Köln,01/02/1970,10 m2\nno,Oslo,,\nno,,1970-01-05,1.5\n"
    assert predict(format_1, rows) == [
        100 + 2 * 10 + 0.25 * 31 + 1000 + 10000,
        100 + 2 * 50 - 7 + 0.25 * 8 + 3000,
        100 + 2 * 1.5 + 0.25 * 4 + 4000,
    ]


def test_a_format_1_file_reads_the_spellings_of_today(predict, format_1):
    rows = "garden,town,sold,area\nYES,LEEDS,01/01/70,5-\nno,None,31/12/68,1\n"
    assert predict(format_1, rows) == [
        100 + 2 * -5 + 2000 + 10000,
        100 + 2 + 0.25 * 36159 + 4000,  # the last day of 2068
    ]


def test_a_format_2_file_still_predicts_the_same(predict):
    rows = 'fans,born,start,wall\n"1,2k",05/01/45,6:30 PM,None\n2.500,05/01/1970,,\n'
    assert predict(FORMAT_2, rows) == [
        100 + 2 * 1200 + 0.25 * -9127 + 7 + 4 * 18.5 + 30 + 2000,  # a Friday in January 1945
        100 + 2 * 2500 + 0.25 * 4 + 5 + 7 + 4 * 12 + 3000,  # a Monday
    ]


def test_a_format_3_file_still_predicts_the_same(predict):
    rows = "area,garden,note\n60,yes,Damp but quiet\n100,no,\n,yes,quiet quiet\n"
    assert predict(FORMAT_3, rows) == pytest.approx(
        [
            100 + 2 * 60 + 10 + 3 * (60 - 55) + 4 * (60 - 50) * 0.5 + (-20 * 3 + 5 * 4) / 5,
            100 + 2 * 100 + 3 * (80 - 55) + 4 * (70 - 50) * -0.5,
            100 + 2 * 50 + 10 + 3 * (50 - 55) + 5,
        ]
    )


def test_the_other_kinds_of_format_2_still_predict_the_same(predict):
    odds = np.exp([[2, 2.5], [0, 2], [-2, -2.5]])
    assert_allclose(predict(CLASSES, "x,years\n2,4\n,1\n"), odds / odds.sum(axis=0))
    assert_allclose(predict(COUNTS, "x,years\n2,4\n4,1\n"), [4, np.e])
    assert_allclose(predict(LOGGED, "x,years\n2,4\n4,1\n"), [1.25, 1.25 * np.e])
    assert_allclose(read_model(str(COUNTS)).outcome.interval(np.log([4]), 0.75), [[0], [10]])
    assert_allclose(
        read_model(str(LOGGED)).outcome.interval(np.ones(1), 0.5), np.exp([[0.5], [1.5]])
    )


@pytest.mark.parametrize(
    "path", [FORMAT_2, CLASSES, COUNTS, LOGGED, FORMAT_3], ids=lambda path: path.stem
)
def test_saving_changes_only_the_format(tmp_path, path):
    save_model(read_model(str(path)), str(tmp_path / "m.json"))
    assert json.loads((tmp_path / "m.json").read_text()) == json.loads(path.read_text()) | {
        "format": 3
    }


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        (CLASSES, "multinomial", "ordinal", "family 'ordinal', which is not known"),
        (CLASSES, "multinomial", "binomial", "classes"),
        (CLASSES, ', "c"]', "]", "intercept"),
        (CLASSES, "[0.0, 2.0]", "[2.0]", "coefs"),
        (COUNTS, '"poisson"', '"gaussian"', "exposure"),
        (COUNTS, '"years", "kind": "number"', '"years"', r"`kind`.*exposure"),
        (COUNTS, "0.25, 0.5", "0.5, 0.25", "residuals"),
        (LOGGED, '"log_target": true,', "", "smearing"),
        (FORMAT_3, '"place": 1', '"place": 0', r"terms\[1\].ramps"),
        (FORMAT_3, '"high": 80.0', '"high": 8.0', r"terms\[0\].ramps"),
        (FORMAT_3, "[3.0, 4.0]", "[3.0]", r"columns\[2\].idf"),
    ],
    ids=range(11),
)
def test_an_outcome_that_contradicts_itself_is_refused(tmp_path, path, old, new, message):
    (tmp_path / "m.json").write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        read_model(str(tmp_path / "m.json"))


@pytest.mark.parametrize(
    ("old", "key"), [('"target"', "family"), ('"unit"', "scale"), ('"unit"', "century")]
)
def test_format_1_ignores_other_keys(tmp_path, old, key):
    (tmp_path / "m.json").write_text(FORMAT_1.read_text().replace(old, f'"{key}": 1800, {old}'))
    assert read_model(str(tmp_path / "m.json")).columns == read_model(str(FORMAT_1)).columns


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"target"', '"shape": "round", "target"', "newer release.*unknown field `shape`"),
        ('"unit"', '"scale": 2, "unit"', r"`scale`.*columns\[0\]"),
        ("weekday=Mon", "weekday=Monday", r"columns\[1\].calendar"),
        ('"decimal": ","', '"decimal": ";"', r"columns\[0\].decimal"),
    ],
)
def test_format_2_refuses_what_it_does_not_understand(tmp_path, old, new, message):
    (tmp_path / "m.json").write_text(FORMAT_2.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        read_model(str(tmp_path / "m.json"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 4', "has format 4.*newer release"),
        ('"format": 1', '"format": true', "not a model file"),
        ("]\n}", "", "not valid JSON"),
        ("100.0", "NaN", "intercept"),
        ("100.0", "1" + "0" * 400, "intercept"),
        ("[0.25]", "[0.25, 1]", r"columns\[1\].coefs"),
        ("[0.25]", '["0.25"]', r"columns\[1\].coefs"),
        ('"date"', '["date"]', r"columns\[1\].kind"),
        ('"sold"', '"area"', r"columns\[1\].name"),
        ('"Leeds"', '"K\\u00f6ln"', r"columns\[2\].levels"),
        ('"fill": 50.0,', "", r"`fill`.*columns\[0\]"),
        ('"columns": [', '"columns": [7,', r"Expected `object`.*columns\[0\]"),
    ],
    ids=range(12),
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, old, new, message):
    (tmp_path / "m.json").write_text(FORMAT_1.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        read_model(str(tmp_path / "m.json"))
