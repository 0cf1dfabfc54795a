from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import regscale as rs

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 3)).round(2)
YEARS = RNG.integers(1, 5, 80)
TARGETS = {
    "number": (X @ [1, 1, -1] + RNG.normal(size=80)).round(2),
    "class": np.where(RNG.random(80) < expit(X @ [1, 1, -1]), "yes", "no"),
    "count": RNG.poisson(YEARS * np.exp(X[:, 0] / 2)),
}
SAME = {"standardize": True, "random_state": 0}


@pytest.fixture
def ask(run):
    def command(target, flags, name="plan"):
        frame = pd.DataFrame(X).add_prefix("x").assign(y=TARGETS[target])
        (frame.assign(years=YEARS) if target == "count" else frame).to_csv("t.csv", index=False)
        return run(f"{name} t.csv --target y {flags}")

    return command


@pytest.mark.parametrize(
    ("target", "flags", "options"),
    [
        ("number", "--gain 2% --assurance 0.7", {"gain": 0.02, "assurance": 0.7}),
        ("number", "--rmse 0.5 --model relaxed_lasso", {"risk": 0.25, "model": "relaxed_lasso"}),
        ("class", "--auc 0.85", {"risk": 1 - 0.85, "metric": "auc", "family": "binomial"}),
        (
            "count",
            "--exposure years --within 1%",
            {"within": 0.01, "family": "poisson", "offset": np.log(YEARS)},
        ),
    ],
)
def test_plan_gives_the_librarys_result(ask, target, flags, options):
    found, expected = (
        ask(target, f"{flags} --terms linear --json").json,
        rs.plan(X, TARGETS[target], **options, **SAME),
    )
    for name in "n", "n_interval", "n_assured", "chance", "alpha", "floor", "goal_risk":
        values = [np.inf if value is None else value for value in np.ravel(found[name])]
        assert_allclose(values, getattr(expected, name), rtol=1e-5, err_msg=name)


@pytest.mark.parametrize(
    ("flags", "start", "fact"),
    [
        (
            "--gain 2%",
            "You need about",
            "2.0% of the mean squared error, which is 1.0% of the RMSE",
        ),
        ("--gain 90% --terms linear", "No number of rows is expected", "under 1%"),
        ("--rmse 5", "You have enough rows already", "With unlimited rows"),
        ("--row-cost 1 --risk-cost 1e5", "You need about", "The new rows would cost"),
        ("--plot p.svg", "Today's 80 rows give RMSE", "100x 8,000"),
    ],
)
def test_the_first_words_answer(ask, flags, start, fact):
    text = ask("number", flags).text
    assert text.startswith(start)
    assert fact in text
    assert Path("p.svg").exists() == ("--plot" in flags)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--gain 5% --rmse 1", "--rmse: not allowed with argument --gain"),
        ("--gain 120%", "not between 0 and 100%"),
        ("--gain 10", "write it as 10% or 0.1"),
        ("--auc 0.8", "'y' is fitted as a number, so its metric cannot be auc"),
        ("--auc 80", "between 0.5 and 1"),
        ("--row-cost 1", "give both"),
        ("--gain 5% --risk-cost 1", "give both"),
        ("--rmse 1 --metric mae", "leave out --metric mae"),
        ("--rmse 1 --log-target", "the error is of logarithms"),
        ("--model subset", "no alpha"),
    ],
)
def test_a_bad_goal_gets_one_line(ask, flags, message):
    assert message in ask("number", flags).refusal


def test_forecast_takes_the_family_the_metric_the_exposure_and_the_blocks(ask):
    found = ask(
        "count",
        "--exposure years --metric mae --model group_lasso --terms linear --json",
        "forecast",
    ).json
    options = {"family": "poisson", "offset": np.log(YEARS), "metric": "mae", "blocks": [0, 1, 2]}
    expected = rs.forecast(X, TARGETS["count"], n=800, **options, **SAME)
    for name in "alpha", "risk", "gain", "cv_risk":
        assert found[name] == pytest.approx(getattr(expected, name), rel=1e-5)
    text = ask("class", "", "forecast").text
    assert text.startswith("With 800 rows, expect log loss")
    assert f"The base rate is {np.mean(TARGETS['class'] == 'yes'):.1%} 'yes'" in text
    assert "Cross-validation (fit, sweep) trains on fewer rows" in text
