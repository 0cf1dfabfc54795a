import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sample_tables import houses
from sklearn import linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FIT = "fit houses.csv --target price --out m.json"


def by_hand(frame):
    days = (frame["sold"] - pd.Timestamp(0)).dt.days
    median = houses()["area"].quantile(0.5, interpolation="lower")
    dummies = pd.get_dummies(frame[["town", "agent"]])
    dummies = np.c_[dummies, np.eye(7)[frame["sold"].dt.day_of_week]]
    dummies = np.c_[dummies, np.eye(12)[frame["sold"].dt.month - 1]]
    return np.c_[days, dummies, frame["area"].fillna(median), frame["area"].isna(), frame["rooms"]]


@pytest.mark.parametrize(
    ("model", "estimator"),
    [
        ("lasso", linear_model.Lasso(tol=1e-10)),
        ("ridge", linear_model.Ridge()),
        ("elastic_net --l1-ratio 0.9", linear_model.ElasticNet(l1_ratio=0.9, tol=1e-10)),
    ],
)
def test_predictions_are_those_of_scikit_learn_at_the_reported_alpha(run, model, estimator):
    alpha = run(f"{FIT} --model {model} --json").json["alpha"]
    pipeline = make_pipeline(StandardScaler(), estimator.set_params(alpha=alpha))
    pipeline.fit(by_hand(houses()), houses()["price"])
    new = houses(seed=1).drop(columns="price")
    new.iloc[:, ::-1].rename(columns=str.upper).to_csv("new.csv", sep=";", decimal=",", index=False)
    result = pd.read_csv(io.StringIO(run("predict m.json new.csv").out), sep=";", decimal=",")
    assert result["ID"].tolist() == new["id"].tolist()
    assert_allclose(result["prediction"], pipeline.predict(by_hand(new)), atol=0.1)
    assert_allclose(run("predict m.json new.csv --json").json["prediction"], result["prediction"])


def test_every_row_is_kept_and_what_is_new_is_named(run):
    run(f"{FIT} --drop sold agent")
    Path("new.csv").write_text("town,area,rooms\nOslo,50,2\n,,\nYork,big,1\nTotal,50,2\n")
    outcome = run("predict m.json new.csv")
    result = pd.read_csv(io.StringIO(outcome.out))
    assert result["town"].fillna("").tolist() == ["Oslo", "", "York", "Total"]
    assert np.isfinite(result["prediction"]).all()
    for fact in "line 4, column 'area': 'big'", "'Oslo' is a level", "'rooms' is missing in 1 row":
        assert fact in outcome.err


def test_a_table_of_no_rows_gives_a_header(run):
    run(f"{FIT} --drop sold agent town")
    Path("new.csv").write_text("area,rooms,prediction\n")
    assert run("predict m.json new.csv").out == "area,rooms,prediction_input,prediction\n"


def test_written_cells_are_never_formulas_or_escapes(run):
    run(f"{FIT} --drop sold agent town")
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\x1b[31mred", "-1.5", "a,\nb", "007"]
    pd.DataFrame({"=name": cells, "area": -5, "rooms": 1}).to_csv("new.csv", index=False)
    assert run("predict m.json new.csv --out p.csv").text == ""
    with open("p.csv", newline="") as file:
        first, second, *_ = zip(*csv.reader(file), strict=True)
    quoted = [f"'{cell}" for cell in ["=name", *cells[:5]]]
    assert list(first) == [*quoted, r"\x1b[31mred", *cells[6:]]
    assert set(second[1:]) == {"-5"}


def test_a_table_that_does_not_fit_the_model_is_refused(run):
    run(FIT)
    houses().rename(columns={"rooms": "room"}).to_csv("new.csv", index=False)
    assert "no column 'rooms'; did you mean 'room'?" in run("predict m.json new.csv").refusal
    houses().assign(sold=450).to_csv("new.csv", index=False)
    assert "'450' is not a date" in run("predict m.json new.csv").refusal
    assert "not a model file" in run("predict houses.csv m.json").refusal


def test_a_failed_run_leaves_the_earlier_output(run):
    run(FIT)
    before = Path("m.json").read_text()
    Path("p.csv").write_text("earlier")
    Path("houses.csv").write_text(Path("houses.csv").read_text() + "1,2,3\n")
    assert "line 302" in run(FIT).refusal
    assert "line 302" in run("predict m.json houses.csv --out p.csv").refusal
    assert (Path("m.json").read_text(), Path("p.csv").read_text()) == (before, "earlier")


def fit_a_line(run, cells, values, separator=","):
    """Fit y = x, where x is typed as ``cells``."""
    table = pd.DataFrame({"x": cells * 10, "y": values * 10})
    table.to_csv("t.csv", sep=separator, decimal="," if separator == ";" else ".", index=False)
    flags = "--alpha 0 --family gaussian --no-calendar"
    assert run(f"fit t.csv --target y {flags} --out m.json").status == 0


@pytest.mark.parametrize(
    ("cells", "values", "separator", "new", "expected"),
    [
        (["1.537", "7.953"], [1537.0, 7953.0], ";", "x\n2.500\n", 2500),
        (["1,234,567", "7,047"], [1234567, 7047], ",", 'x\n"2,500"\n', 2500),
        (["1.537", "7.953"], [1537.0, 7953.0], ";", "x\n2.500\n0.5\n", 2.5),
        (["13/01/70", "01/01/70"], [12, 0], ",", "x\n01/02/70\n", 31),
    ],
)
def test_the_conventions_of_training_settle_a_new_file(
    run, cells, values, separator, new, expected
):
    fit_a_line(run, cells, values, separator)
    Path("new.csv").write_text(new)
    assert run("predict m.json new.csv --json").json["prediction"][0] == pytest.approx(expected)


def test_a_mark_that_training_never_showed_settles_nothing(run):
    fit_a_line(run, [1000, 2000], [1000, 2000])
    Path("new.csv").write_text("x;name\n2.500;a\n")
    assert "give --decimal" in run("predict m.json new.csv").refusal


@pytest.mark.parametrize(
    ("cells", "values", "separator"),
    [(["-19%", "4%"], [-19, 4], ","), (["1.537", "-7.953,5"], [1537.5, -7953.0], ";")],
)
def test_our_output_is_the_input_with_a_column_and_reads_again(run, cells, values, separator):
    fit_a_line(run, cells, values, separator)
    assert run("predict m.json t.csv --out p.csv").err == ""
    rows = [line.rsplit(separator, 1) for line in Path("p.csv").read_text().splitlines()]
    assert [typed for typed, _ in rows] == Path("t.csv").read_text().splitlines()
    assert all("." not in result for _, result in rows) or separator == ","
    written = [float(result.replace(",", ".")) for _, result in rows[1:]]
    assert_allclose(written, values * 10)
    assert run("predict m.json p.csv --json").json["prediction"] == written


def test_only_the_columns_with_a_coefficient_are_needed(run):
    run(f"{FIT} --alpha 60")
    houses()[["area"]].fillna(9).to_csv("new.csv", index=False)
    houses().fillna(9).to_csv("all.csv", index=False)
    few, all_ = (run(f"predict m.json {name}.csv --json").json for name in ("new", "all"))
    assert few == all_
    assert np.std(few["prediction"]) > 0
    run(f"{FIT} --alpha 1e6")
    assert_allclose(run("predict m.json new.csv --json").json["prediction"], houses().price.mean())


def many_levels(n=3000):
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(400, size=n), rng.normal(size=400)
    shops = [f"shop {code}" for code in codes]
    x = 1e4 + rng.normal(size=n)
    return pd.DataFrame({"shop": shops, "x": x, "y": effects[codes] + x + rng.normal(size=n)})


def test_a_sparse_table_gives_the_fit_of_full_one_hot_columns(run):
    table = many_levels()
    table.to_csv("t.csv", index=False)
    run("fit t.csv --target y --model ridge --alpha 30 --out m.json")
    X = pd.get_dummies(table[["shop", "x"]], dtype=float)
    pipeline = make_pipeline(StandardScaler(), linear_model.Ridge(30)).fit(X, table["y"])
    found = run("predict m.json t.csv --json").json["prediction"]
    assert_allclose(found, pipeline.predict(X), rtol=0, atol=1e-5)


def test_levels_are_pooled_when_asked_or_when_a_summary_has_no_room(run):
    many_levels().to_csv("t.csv", index=False)
    command = "fit t.csv --target y --alpha 0.1 --out m.json --json"
    assert run(f"{command} --max-levels 7").json["columns"] == 9
    common = (many_levels()["shop"].value_counts() >= 12).sum()
    assert run(f"{command} --min-count 12").json["columns"] == common + 2
    found = run(f"{command} --stream --memory 60MB").json
    assert (
        f"the memory allowed leaves room for {found['columns'] - 2} levels" in found["warnings"][0]
    )
    Path("new.csv").write_text("shop,x\nshop 999,1\n")
    assert "'shop 999' is a level" in run("predict m.json new.csv").err


def test_columns_parsed_as_floats_still_show_their_mark_and_keep_their_codes(run):
    versions = ["1.1", "1.10", "2.5"] * 20
    cells = [f"{n}.5" for n in range(59)] + ["7,25"]
    pd.DataFrame({"v": versions, "x": cells, "y": np.arange(60) % 7}).to_csv("t.csv", index=False)
    found = run("fit t.csv --target y --alpha 0.01 --categorical V --out m.json --json").json
    assert found["names"] == ["v=1.1", "v=1.10", "v=2.5", "x"]
    assert "line 61, column 'x': '7,25' fits only a decimal comma" in found["warnings"][0]
    fit_a_line(run, [1.5, 2.25], [1.5, 2.25])
    Path("new.csv").write_text("x;name\n2.500;a\n")
    assert run("predict m.json new.csv --json").json["prediction"] == pytest.approx([2.5])


@pytest.mark.parametrize("flags", ["", "--stream"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_tie_between_levels_goes_to_the_column_that_matters(run, order, flags):
    rng = np.random.default_rng(0)
    town, line = rng.integers(8, size=200), rng.integers(4, size=200)
    town[0], line[0] = 20, 9  # the one flight to that town is the only one of its airline
    columns = [("town", [f"t{code}" for code in town]), ("line", [f"l{code}" for code in line])]
    table = pd.DataFrame(dict(columns[::order])).assign(y=10 * town + rng.normal(size=200))
    table.to_csv("t.csv", index=False)
    run(f"fit t.csv --target y --alpha 0.01 --out m.json {flags}")
    Path("new.csv").write_text("town,line\nt20,l1\nt3,l9\nt20,l9\n")
    assert_allclose(run("predict m.json new.csv --json").json["prediction"], [200, 30, 200], atol=3)
