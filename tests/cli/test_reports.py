import io
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sample_tables import houses
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import regscale as rs

FORECAST = ["alpha", "alpha_range", "risk", "risk_interval", "gain", "gain_interval", "reuse_cost"]


def test_forecast_gives_the_librarys_result(run):
    found = run("forecast --example diabetes --n 5000 --terms linear --json").json
    expected = rs.forecast(
        *load_diabetes(return_X_y=True), n=5000, standardize=True, random_state=0
    )
    assert (found["format"], found["rows"], found["columns"], found["n"]) == (1, 442, 10, 5000)
    for name in FORECAST:
        assert_allclose(found[name], getattr(expected, name), rtol=1e-6, err_msg=name)
    assert [size["n"] for size in found["by_size"]] == [442, 884, 4420, 5000]


def test_the_report_leads_with_the_answer_and_says_what_was_done(run):
    frame = houses()
    frame.loc[:1, "price"] = np.nan
    frame.to_csv("houses.csv", index=False)
    found = run("forecast houses.csv --target PRICE --json").json
    text = run("forecast houses.csv --target price --verbose").text
    r2 = 1 - found["risk"] / frame["price"].var(ddof=0)
    assert text.startswith(f"With 2,980 rows, expect RMSE {found['risk'] ** 0.5:.4g} (R² {r2:.3f})")
    assert f"For 2,980 rows, use alpha = {found['alpha']:.3g} (lasso, standardised" in text
    assert f"Lasso(alpha={found['alpha']:.3g})" in text
    gaps = frame["area"][2:].isna().sum()
    for fact in "2 with no usable price", "id (identifier)", "town, agent", f"area ({gaps} by the":
        assert fact in text
    assert (found["dropped_rows"], found["missing_cells"]) == ({"price": 2}, {"area": gaps})


@pytest.mark.parametrize("n", ["1x", "442"])
def test_with_all_the_rows_cross_validation_is_the_answer(run, n):
    expected = rs.cv_path(*load_diabetes(return_X_y=True), standardize=True, random_state=0)
    found = run(f"forecast --example diabetes --n {n} --json").json
    assert found["method"] == "cross_validation"
    assert_allclose([found["alpha"], found["risk"]], [expected.alpha, expected.risk.min()])
    assert "cross-validation is enough" in run(f"forecast --example diabetes --n {n}").text


def test_the_glmnet_penalty_of_ridge(run):
    found = run("forecast houses.csv --target price --model ridge --n 2k --json").json
    expected = found["alpha"] / 2000 * houses()["price"].std(ddof=0)
    assert found["glmnet"] == pytest.approx({"lambda": expected, "alpha": 0})


def test_sweep_gives_the_librarys_result(run):
    found = run(
        "sweep --example diabetes --sizes 50 200 --repeats 2 --seed 3 --no-standardize --json"
    ).json
    expected = rs.sweep(*load_diabetes(return_X_y=True), sizes=[50, 200], repeats=2, random_state=3)
    for name in "sizes", "alphas", "risk", "risk_se", "best_alpha", "exponent":
        assert_allclose(found[name], getattr(expected, name), rtol=1e-6, err_msg=name)


def test_what_is_not_finite_is_null(run):
    assert run("sweep --example diabetes --sizes 99 --json").json["exponent_interval"] == [None] * 2
    assert run("theory --theta 0 --n 5 --json").json["l1_optimal_strength"] == [None]


def test_theory(run):
    found = run("theory --theta 0.5 --sigma 1 --n 4 --json").json
    assert found["l2_optimal_strength"] == [2]
    assert_allclose(found["l1_optimal_strength"], [2 * 0.732225925686])
    clipped = run("theory --theta 1 --n 1 --positive --json").json
    assert_allclose(clipped["l1_optimal_strength"], [0.518941612965])
    assert "5.259e-5427" in run("theory --theta 0.5 --n 1e5").text  # 2 √n φ(θ √n)


def test_the_forms_of_a_file_give_one_result(run, monkeypatch):
    command = "fit {} --target price --out m.json --json"
    clean = run(command.format("houses.csv")).json
    houses().to_csv("eu.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    houses().to_parquet("houses.parquet")
    header, *rows = Path("houses.csv").read_text().splitlines()
    titled = "\r\n".join(["House sales", "", header, *(row + "," for row in rows)])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(titled.encode())))
    for source in "eu.csv", "houses.parquet", "-":
        assert {**run(command.format(source)).json, "notes": []} == clean


def test_time_tests_forward(run):
    rng = np.random.default_rng(0)
    day, x = np.repeat(np.arange(100), 2), rng.normal(size=200)
    y = x + np.exp(day / 20) + rng.normal(size=200)
    when = pd.to_datetime(day, unit="D")
    pd.DataFrame({"when": when, "x": x, "y": y}).to_csv("t.csv", index=False)
    outcome = run(
        "forecast t.csv --target y --time when --model ridge --terms linear --no-calendar --json"
    )
    assert "not exchangeable" in run("forecast t.csv --target y --time when").text
    assert outcome.json["method"] == "sweep"
    assert outcome.json["risk_today"] > 2 * outcome.json["shuffled_risk"]
    tested, X, errors = outcome.json["cross_validation"], np.c_[day, x], []
    for start in range(50, 100, 10):
        train, test = day < start, (start <= day) & (day < start + 10)
        model = make_pipeline(StandardScaler(), Ridge(tested["alpha"])).fit(X[train], y[train])
        errors.append(np.mean((model.predict(X[test]) - y[test]) ** 2))
    assert tested["risk"] == pytest.approx(np.mean(errors))


def test_group_keeps_copies_together(run):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(40, 31))).add_prefix("c").assign(person=range(40))
    pd.concat([noise] * 4).to_csv("t.csv", index=False)
    shuffled = run("fit t.csv --target c0 --drop person --shuffle --out m.json --json")
    grouped = run("fit t.csv --target c0 --group person --out m.json --json")
    assert shuffled.json["risk"] < 0.7 * noise["c0"].var() < grouped.json["risk"]
    assert grouped.json["dropped_columns"] == {"person": "--group"}


def test_a_leak_warns_until_it_is_dropped(run):
    houses().assign(**{"stamp duty": lambda t: t["price"] / 50}).to_csv("t.csv", index=False)
    command = "fit t.csv --target price --out m.json --alpha 1"
    assert "use --drop 'stamp duty'" in run(command).err
    assert run(f"{command} --drop 'stamp duty',agent").err == ""


@pytest.mark.parametrize("command", ["forecast", "sweep --repeats 1", "fit --out m.json"])
def test_the_users_text_stays_text_in_reports_and_plots(run, command):
    target = r"$\frac{$"
    frame = houses().rename(columns={"price": target, "area": "\x1b[2J$x^$", "id": "\x1b]0;x\x07"})
    frame.to_csv("t.csv", index=False)
    outcome = run(f"{command} t.csv --target '{target}' --plot p.svg")
    assert r"\x1b[2J" in outcome.text
    assert (outcome.out + outcome.err).replace("\n", "").isprintable()
    assert target in Path("p.svg").read_text()


@pytest.mark.parametrize("model", ["elastic_net --l1-ratio 0.3", "huber"])
def test_the_other_models_are_named_with_their_mixing(run, model):
    text = run(
        f"forecast houses.csv --target price --drop agent --no-calendar --model {model}"
    ).text
    assert re.search(r"(ElasticNet|Huber)\(alpha=\S+, l1_ratio=(0.3|0)\b", text)


def test_an_unlabelled_row_of_totals_warns(run):
    frame = houses()
    pd.concat([frame, frame[["rooms", "price"]].sum().to_frame().T]).to_csv("t.csv", index=False)
    assert "the sum of the others" in run("fit t.csv --target price --out m.json --alpha 1").err
