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
    result = pd.read_csv(io.StringIO(run("predict m.json new.csv").out))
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
    houses().assign(sold=45000).to_csv("new.csv", index=False)
    assert "'45000' is not a date" in run("predict m.json new.csv").refusal
    assert "not a model file" in run("predict houses.csv m.json").refusal


def test_a_failed_run_leaves_the_earlier_output(run):
    run(FIT)
    before = Path("m.json").read_text()
    Path("p.csv").write_text("earlier")
    Path("houses.csv").write_text(Path("houses.csv").read_text() + "1,2,3\n")
    assert "line 302" in run(FIT).refusal
    assert "line 302" in run("predict m.json houses.csv --out p.csv").refusal
    assert (Path("m.json").read_text(), Path("p.csv").read_text()) == (before, "earlier")
