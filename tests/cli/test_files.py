"""Files as other programs save them. Each kind has a sample in tests/cases, and a second form."""

import gzip
import shutil
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet

import regscale as rs

pytestmark = pytest.mark.filterwarnings("ignore::regscale.RegscaleWarning")
CASES = Path(__file__).parents[1] / "cases"
X = np.random.default_rng(0).uniform(5, 35, 60).round(1)
Z = np.random.default_rng(1).normal(size=60).round(2)
CLEAN = pd.DataFrame({"x": X, "z": Z, "y": 2 * X + 10 * Z})
DAYS = pd.Timestamp("2023-11-01") + pd.to_timedelta(
    np.random.default_rng(2).permutation(60) * 3, "D"
)
DATED = CLEAN.assign(x=DAYS, y=(DAYS - DAYS.min()).days + 10 * Z).rename(columns={"x": "date"})
TIMED = CLEAN.assign(x=pd.to_timedelta((3600 * X).round(), "s"))


@pytest.fixture
def line(run):
    """Fit least squares to a file, and give the report with the coefficients by name."""

    def line(name, flags="--alpha 0 --no-calendar"):
        path = (CASES / name).as_posix() if (CASES / name).exists() else name
        found = run(f"fit {path} --target y --out m.json --json {flags}").json
        found["said"] = " ".join(found["warnings"] + found["notes"])
        return found | dict(zip(found["names"], found["coefs"], strict=False))

    return line


def changed(frame, column, rows, values):
    frame = frame.astype({column: object})
    frame.loc[rows, column] = values
    return frame


@pytest.mark.parametrize(
    ("name", "slopes", "said"),
    [
        ("sentinel_number.csv", {"x": 1.98}, "'-999.0' is a code"),
        ("compact_date.csv", {"date": 1}, ""),
        ("sas_datetime.csv", {"date": 1}, ""),
        ("question_rows.csv", {"Q1": 2, "Q2": 3}, "line 3 was skipped"),
        ("two_headers.csv", {"before min": 2, "before max": 10, "after min": 0}, "lines 1 and 2"),
        ("stata_codes.csv", {"x": 2}, ""),
        ("flagged.csv", {"x": 2}, "has a flag"),
        ("duration_days.csv", {"x": 2}, ""),
        ("duration_clock.xlsx", {"x": 2}, ""),
        ("duration_target.csv", {"x": 2, "z": 10}, "in hours"),
        ("other_program.dta", {"x": 2, "z": 10}, ""),
        ("other_program.sav", {"x": 2, "z": 10}, ""),
        ("far_cell.xlsx", {"x": 2, "z": 10}, "Z1048576"),
        ("formulas.xlsx", {}, "formula has no value"),
        ("int96.parquet", {"date": 1}, "no real date"),
        ("zoned_9999.parquet", {"date": 1}, "no real date"),
        ("quarters.parquet", {"quarter": 4 / 365.25}, ""),
        ("skippable.csv.zst", {"x": 2, "z": 10}, ""),
    ],
)
def test_slopes(line, run, name, slopes, said):
    found = line(name)
    assert {key: found[key] for key in slopes} == pytest.approx(slopes, rel=0.02, abs=1e-6)
    assert said in found["said"]
    assert run(f"predict m.json {(CASES / name).as_posix()}").status == 0


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("compact_date.csv", [91, 92]),
        ("serial_date.csv", [121, 165]),
        ("percent_cells.xlsx", [90, 160]),
        ("limits.csv", [8, 200]),
        ("binary_text.parquet", [1, 5, 9]),
    ],
)
def test_predictions(line, run, name, expected):
    line(name, "--alpha 0")
    new = (CASES / f"{Path(name).stem}_new.csv").as_posix()
    assert run(f"predict m.json {new} --json").json["prediction"] == pytest.approx(
        expected, abs=0.01
    )


@pytest.mark.parametrize("name", ["header_again.csv", "letter_case.csv"])
def test_classes(line, name):
    found = line(name, "")
    assert (found["rows"], [c.lower() for c in found["classes"]]) == (60, ["no", "yes"])
    assert found["scores"]["error_rate"] < 0.15
    assert len(rs.Study(pd.read_csv(CASES / name), "y").fit().classes_) == 2


SPELLINGS = {
    "limits": changed(CLEAN, "x", [3, 4, 5], [f"≤ {X[3]}", f">={X[4]}", f"{X[5]}+"]),
    "limits in the target": changed(CLEAN, "y", [3], [f"<{CLEAN.y[3]}"]),
    "flags": CLEAN.assign(
        x=[f"{x}{['', ' (e)', '†', ' bp', '[1]'][k % 5]}" for k, x in enumerate(X)]
    ),
    "mostly flags": CLEAN.assign(
        x=[f"{x}{['', ' p', ' p', ' e'][k % 4]}" for k, x in enumerate(X)]
    ),
    "Python's durations": TIMED.assign(x=[str(each.to_pytimedelta()) for each in TIMED.x]),
    "ISO durations": TIMED.assign(x=[each.isoformat() for each in TIMED.x]),
    "spoken durations": CLEAN.assign(x=[f"{x // 1:.0f}h {60 * (x % 1):.0f}m" for x in X]),
    "a duration as the target": TIMED.assign(
        y=pd.to_timedelta((3600 * CLEAN.y + 1e5).round(), "s").astype(str)
    ),
    "units": pd.concat([pd.DataFrame([["cm", "-", "kg"]], columns=CLEAN.columns), CLEAN]),
    "bytes": CLEAN.assign(x=[str(x).encode() for x in X]),
}


@pytest.mark.parametrize("kind", SPELLINGS)
def test_other_spellings_in_a_file_a_frame_and_the_encoder(line, kind):
    frame = SPELLINGS[kind]
    frame.to_parquet("t") if kind == "bytes" else frame.to_csv("t", index=False)
    found = line("t")
    assert (found["rows"], found["z"], found["x"]) == pytest.approx((60, 10, 2), rel=1e-4)
    if "target" not in kind:
        assert rs.Study(frame, "y", calendar=False).fit(alpha=0).stored.coefs == pytest.approx(
            [2, 10]
        )
        assert rs.TableEncoder().fit_transform(frame[["x"]])[-60:, 0] == pytest.approx(X)


@pytest.mark.parametrize(
    "spelling",
    ["%Y%m%d", "%d%m%Y", "%Y%m%d%H%M%S", "%Y%m%dT%H%M", "%d/%b/%Y:%H:%M:%S +0000", "%d%b%y:%H:%M"],
)
def test_other_dates(line, spelling):
    DATED.assign(date=DAYS.strftime(spelling)).to_csv("t.csv", index=False)
    assert line("t.csv")["date"] == pytest.approx(1)
    days = rs.TableEncoder().fit_transform(pd.read_csv("t.csv")[["date"]])[:, 0]
    assert days.tolist() == (DAYS - pd.Timestamp(0)).days.tolist()


def test_digits_that_are_not_dates_stay_numbers():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"people": rng.integers(19e6, 21e6, 60), "wage": rng.integers(4e4, 5e4, 60)}
    )
    frame["date"] = 23_000 + rng.integers(0, 900, 60)  # as Stata counts them
    assert set(rs.TableEncoder().fit(frame).kinds_.values()) == {"number"}


@pytest.mark.parametrize("frequency", ["Q", "W", "Y", "h"])
def test_periods_are_dates(frequency):
    periods = pd.period_range("2020-01-06", periods=40, freq=frequency)
    days = (periods.to_timestamp() - pd.Timestamp(0)) / pd.Timedelta(days=1)
    for column in [periods] + [periods.astype(str)] * (frequency != "Y"):
        found = rs.TableEncoder().fit_transform(pd.DataFrame({"when": column}))
        assert found[:, 0] == pytest.approx(days)


@pytest.mark.parametrize(("column", "code"), [("x", 9999), ("x", -99.9), ("y", -999), ("x", ".z")])
def test_a_code_is_an_empty_cell(line, column, code):
    changed(CLEAN, column, range(5), np.nan).to_csv("gaps.csv", index=False)
    changed(CLEAN, column, range(5), code).to_csv("t.csv", index=False)
    assert line("t.csv")["coefs"] == pytest.approx(line("gaps.csv")["coefs"])
    if code != ".z":
        assert abs(line("t.csv", f"--alpha 0 --keep {column}")["x"] - 2) > 0.1


def test_a_code_that_training_did_not_have_is_missing_and_nines_in_range_are_not(fit, predict):
    fit(CLEAN, "--alpha 0")
    first, second = predict(pd.DataFrame({"x": [-999, np.nan], "z": 0}))["prediction"]
    assert first == second
    for values in [99, 99, 999, 999, *range(100, 900, 20)], [92, 95, 99] * 10:
        assert rs.TableEncoder().fit_transform(pd.DataFrame({"x": values}))[:, 0].tolist() == values


@pytest.mark.parametrize(
    ("levels", "count"),
    [(["YORK", "york", "York", "Bath"], 2), (["aa", "Aa", "AA"], 3), (list("abcdefABCDEF"), 12)],
)
def test_case_is_ignored_unless_it_is_all_that_differs(levels, count):
    encoded = rs.TableEncoder().fit_transform(pd.DataFrame({"c": levels * 5}))
    assert len(np.unique(encoded, axis=0)) == count


def test_joined_files_with_their_units_and_byte_order_marks(line):
    text = SPELLINGS["units"].to_csv(index=False).encode("utf-8-sig")
    Path("t.csv").write_bytes(3 * text)
    found = line("t.csv")
    assert (found["rows"], found["dropped_rows"], found["x"]) == (180, {}, pytest.approx(2))


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_two_header_rows_as_pandas_writes_them(line, name):
    frame = CLEAN.assign(w=Z**2)[["x", "z", "w", "y"]]
    frame.columns = pd.MultiIndex.from_tuples([("a", "lo"), ("a", "hi"), ("b", "lo"), ("y", "")])
    frame.to_csv(name, index=False) if name == "t.csv" else frame.to_excel(name)
    assert line(name)["a lo"] == pytest.approx(2)
    assert rs.Study(frame, "y").fit(alpha=0).stored.names[0] == "a lo"


def workbook(frame, change):
    frame.to_excel("t.xlsx", index=False)
    book = openpyxl.load_workbook("t.xlsx")
    change(book.active)
    book.save("t.xlsx")


def test_a_model_of_written_percentages_reads_formatted_ones(fit, run):
    fit(CLEAN.assign(x=[f"{x}%" for x in X]), "--alpha 0")
    workbook(
        CLEAN.assign(x=X / 100), lambda s: [setattr(c, "number_format", "0.0%") for c in s["A"]]
    )
    found = run("predict m.json t.xlsx --json").json
    assert (found["prediction"], found["warnings"]) == (pytest.approx(CLEAN.y), [])


def test_a_target_of_uncomputed_formulas_is_refused(run):
    CLEAN.assign(y=[f"=A{k}*2" for k in range(2, 62)]).to_excel("t.xlsx", index=False)
    assert "'y' holds formulas with no values; open" in run("fit t.xlsx --target y --out m").refusal


def test_the_farthest_cell_costs_no_memory(line):
    workbook(CLEAN, lambda sheet: sheet.cell(2**20, 2**14, "x"))
    tracemalloc.start()
    found, peak = line("t.xlsx"), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found["x"], "XFD1048576" in found["said"]) == (pytest.approx(2), True)
    assert peak < 5e7


def test_workbooks_past_the_limits_are_refused(run, monkeypatch):
    workbook(CLEAN, lambda sheet: [sheet.cell(2000 * k, 60 * k, 1) for k in range(1, 200)])
    assert "scattered far apart" in run("fit t.xlsx --target y --out m").refusal
    monkeypatch.setattr("regscale.readers.sheet_xml.MOST_BYTES", 10**4)
    assert "the limit for a workbook is 10 kB" in run("fit t.xlsx --target y --out m").refusal


def test_damage_anywhere_in_a_workbook_is_read_or_named(run):
    shutil.copy(CASES / "damaged.xlsx", "t.xlsx")
    assert "damaged" in run("fit t.xlsx --target y --out m").refusal
    CLEAN.to_excel("t.xlsx", index=False)
    whole = Path("t.xlsx").read_bytes()
    assert zipfile.is_zipfile("t.xlsx")
    name_of_the_sheet = whole.rindex(b"sheet1.xml")  # in the archive's directory
    for place in name_of_the_sheet, *range(5, len(whole), len(whole) // 40):
        Path("t.xlsx").write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        done = run("fit t.xlsx --target y --out m --alpha 0 --json")
        assert "damaged" in done.refusal if done.status else done.json["rows"] == 60


@pytest.mark.parametrize("extension", ["sav", "dta", "xport"])
def test_labels_and_missing_codes_of_statistical_files(line, extension):
    frame = CLEAN.assign(town=np.arange(60) % 3 + 1.0, x=np.where(np.arange(60) < 4, 77, X))
    options = {"variable_value_labels": {"town": {1: "Bath", 2: "York", 3: "Ely"}}}
    if extension == "sav":
        options["missing_ranges"] = {"x": [77]}
    else:
        frame["x"] = frame.x.mask(frame.x == 77)
    getattr(pyreadstat, f"write_{extension}")(frame, "t", **options if extension != "xport" else {})
    found = line("t")
    assert found["missing_cells"] == {"x": 4}
    assert ("town=York" in found) == (extension != "xport")


def test_a_file_of_r_is_refused_by_name(run):
    Path("t.rds").write_bytes(gzip.compress(b"X\n\0\0\0\3\0\4"))
    assert (
        "is a file of R, which is not read; export" in run("fit t.rds --target y --out m").refusal
    )


@pytest.mark.parametrize("flags", ["", "--stream"])
def test_a_partition_is_a_column(line, flags):
    year, town = 2022 + np.arange(60) % 3, ["a/b", "São Paulo"] * 30
    frame = pd.DataFrame({"year": year, "town": town, "z": Z, "y": 10 * (year - 2022) + 5 * Z})
    frame.to_parquet("t", partition_cols=["year", "town"])
    found = line("t", f"--alpha 0 {flags}")
    assert (found["year"], found["z"], found["town=a/b"]) == pytest.approx((10, 5, 0), abs=1e-6)


@pytest.mark.parametrize("partitions", [None, ["k"]])
def test_a_delta_table_is_its_latest_version(line, run, monkeypatch, partitions):
    deltalake = pytest.importorskip("deltalake")
    for slope in -2, 2:
        rows = pa.table({"x": X, "k": np.arange(60) % 2, "y": slope * X + np.arange(60) % 2})
        deltalake.write_deltalake("t", rows, mode="overwrite", partition_by=partitions)
    found = line("t")
    assert (found["rows"], found["x"], found["k"]) == pytest.approx((60, 2, 1))
    monkeypatch.setitem(sys.modules, "deltalake", None)
    assert "is a Delta Lake table" in run("fit t --target y --out m").refusal


def test_early_int96_dates_are_read_as_written(line):
    days = np.datetime64("1500-01-01", "us") + np.arange(60) * np.timedelta64(1000, "D")
    table = pa.table({"born": days, "y": np.arange(60.0)})
    parquet.write_table(table, "t", use_deprecated_int96_timestamps=True, store_schema=False)
    assert line("t")["born"] == pytest.approx(1e-3)


@pytest.mark.parametrize("name", ["zoned_9999", "quarters", "binary_text"])
def test_the_encoder_reads_what_pandas_made_of_a_file(name):
    frame = pd.read_parquet(CASES / f"{name}.parquet")
    encoder = rs.TableEncoder().fit(frame)
    assert encoder.kinds_[frame.columns[0]] == ("category" if "text" in name else "date")
    assert not any("b'" in each for each in encoder.get_feature_names_out())
    assert np.abs(encoder.transform(frame)).max() < 1e5
