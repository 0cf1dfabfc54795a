"""Tables are written in every spelling, layout and container, and read back equal."""

import csv
import io
import itertools

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import regscale as rs
from regscale.encoding.doubts import Tally
from regscale.encoding.inference import EncodingOptions, read_as
from regscale.encoding.values import read_values
from regscale.readers.cells import cells_of
from regscale.readers.options import ReadOptions
from regscale.study.choices import Reading

pytestmark = pytest.mark.filterwarnings("ignore::regscale.RegscaleWarning")
NUMBERS = [
    "{}".format,
    "{:,.2f}".format,
    "{:.8e}".format,
    "${:,.2f}".format,
    "{:.2f} kg".format,
    "{:.2f}%".format,
    lambda x: f"{x:,.2f}".translate({44: 46, 46: 44}),
    lambda x: f"({-x:.2f})" if x < 0 else f"{x:.2f}",
    lambda x: f"{x:.2f}" + ["", "*", "", " p"][int(x) % 4],
    lambda x: f"<{x:.2f}" if int(x) % 5 == 0 else f"{x:.2f}",
]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d%b%Y", "%Y%m%d", "%B %d, %Y", "%d%b%Y:%H:%M:%S"]
DURATIONS = [str, pd.Timedelta.isoformat, lambda span: str(span.to_pytimedelta())]
GAPS = ["", "NA", "n/a", ".", ".c", "NULL"]
CONTAINERS = {
    "t.csv": lambda frame, path: frame.to_csv(path, index=False),
    "t.tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "t.csv.xz": lambda frame, path: frame.to_csv(path, index=False, sep=";"),
    "t.parquet": pd.DataFrame.to_parquet,
    "t.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "t.dta": lambda frame, path: pyreadstat.write_dta(frame.astype(object), path),
    "t.sav": lambda frame, path: pyreadstat.write_sav(frame.astype(object), path),
}


@pytest.mark.parametrize("seed", range(70))
def test_random_tables_come_back_equal(tmp_path, seed):
    rng, name = np.random.default_rng(seed), list(CONTAINERS)[seed % len(CONTAINERS)]
    amounts, days = rng.normal(500, 2000, 50).round(2), rng.integers(8000, 22_000, 50)
    seconds = rng.integers(0, 400_000, 50)
    frame = pd.DataFrame(
        {
            "amount": list(map(NUMBERS[seed % len(NUMBERS)], amounts)),
            "day": pd.to_datetime(days, unit="D").strftime(str(rng.choice(DATES))),
            "span": list(map(rng.choice(DURATIONS), pd.to_timedelta(seconds, "s"))),
        }
    )
    gaps = np.eye(3, dtype=bool)[rng.integers(3, size=50)] & (rng.random((50, 1)) < 0.2)
    CONTAINERS[name](frame.mask(gaps, rng.choice(GAPS).item()), str(tmp_path / name))
    with Reading().open(str(tmp_path / name), ReadOptions(verbatim=())) as table:
        cells = cells_of(table.sample(table.names))
        columns = read_as(cells, Reading().conventions(table), EncodingOptions(), Tally())
    found = np.transpose([read_values(columns[key], cells[key], Tally()) for key in frame])
    expected = np.where(gaps, np.nan, np.column_stack([amounts, days, seconds / 3600]))
    np.testing.assert_allclose(found, expected)


LAYOUTS = {
    "plain": lambda rows: rows,
    "title": lambda rows: [["Sales report"], [], *rows],
    "padded title": lambda rows: [["Sales report", "", ""], ["", "", ""], *rows],
    "units": lambda rows: [rows[0], ["m²", "name", "result"], *rows[1:]],
    "header again": lambda rows: [*rows[:20], *rows[:1], *rows[20:]],
    "blank rows": lambda rows: [*rows[:9], [], ["", "", ""], *rows[9:], [], []],
    "trailing separators": lambda rows: [[*row, ""] for row in rows],
    "footer": lambda rows: [*rows, [], ["Source: a survey"]],
    "spaces": lambda rows: [[f" {cell} " for cell in row] for row in rows],
}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


@pytest.mark.parametrize("has_classes", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_table_saved_again_gives_the_same_fit(tmp_path, layout, has_classes):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"größe": rng.normal(9, 3, 40).round(2)})
    frame["town"] = rng.choice(["Köln", "Bath, Avon", "St. Ives"], 40)
    y = (frame.größe + (frame.town == "Köln") + rng.normal(size=40)).round(2)
    frame["y"] = np.where(y > 9, "sí", "no") if has_classes else y
    clean, path = rs.Study(frame, "y").fit(alpha=0.05).stored, tmp_path / "t.csv"
    rows = LAYOUTS[layout]([list(frame), *frame.astype(str).to_numpy().tolist()])
    dialects = itertools.product(",;\t|", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    for k, (mark, quoting) in enumerate(dialects, len(layout)):
        text, ending = io.StringIO(), ["\n", "\r\n", "\r"][k % 3]
        csv.writer(text, delimiter=mark, quoting=quoting, lineterminator=ending).writerows(rows)
        path.write_bytes(text.getvalue().encode(ENCODINGS[(k + k // 4) % 4]))
        found = rs.Study(path, "y").fit(alpha=0.05).stored
        assert (found.names, found.outcome.classes) == (clean.names, clean.outcome.classes)
        assert found.coefs == pytest.approx(clean.coefs)
