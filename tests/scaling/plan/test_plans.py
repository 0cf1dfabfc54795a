import pickle
from functools import cache

import numpy as np
import pytest

import regscale as rs

COLUMNS, ROWS = 50, 200
RNG = np.random.default_rng(0)
X = RNG.normal(size=(ROWS, COLUMNS))
Y = X @ RNG.choice([-2.0, 2.0], COLUMNS) + RNG.normal(size=ROWS)
OPTIONS = {"model": "ridge", "random_state": 0}


def risk_of(n):
    """Least squares on normal rows with unit noise. The signal is too clear for ridge to help."""
    return (1 + 1 / n) * (1 + COLUMNS / (n - COLUMNS - 2))


@cache
def plan(**goal):
    return rs.plan(X, Y, **OPTIONS, **goal)


GAIN = 1 - risk_of(500) / risk_of(ROWS)


def test_a_gain_takes_the_rows_that_theory_gives():
    found = plan(gain=GAIN)
    assert found.n == pytest.approx(500, rel=0.35)
    assert found.n_interval[0] < 500 < found.n_interval[1]
    assert found.n < found.n_assured <= found.n_interval[1]
    assert found.floor_interval[0] < 1 < found.floor_interval[1]
    assert found.chance > 0.8


def test_a_plan_and_a_forecast_agree():
    found = plan(gain=GAIN)
    sizes = [found.n - 1, found.n, found.n_interval[0], np.inf]
    forecast = rs.forecast(X, Y, n=sizes, **OPTIONS)
    assert forecast.gain[0] < GAIN <= forecast.gain[1] == found.gain
    assert (forecast.alpha[1], forecast.risk[1]) == (found.alpha, found.risk)
    assert forecast.gain_interval[2, 1] == pytest.approx(GAIN, rel=0.02)
    assert forecast.risk[3] == found.floor
    assert plan(risk=found.goal_risk).n == found.n


def test_a_distance_from_the_floor():
    found = plan(within=risk_of(600) - 1)
    assert found.n == pytest.approx(600, rel=0.25)
    assert found.chance == 1


def test_the_least_cost():
    found, sizes = plan(row_cost=2.0, risk_cost=3e4), np.arange(ROWS, 5000)
    best = sizes[np.argmin(2 * sizes + 3e4 * found.floor * risk_of(sizes))]
    assert found.n == pytest.approx(best, rel=0.15)
    assert found.n_interval[0] < best < found.n_interval[1]
    assert plan(row_cost=1e3, risk_cost=1.0).n_interval.tolist() == [ROWS, ROWS]


def test_never_and_enough_already_are_answers():
    never, enough = plan(gain=0.9), plan(risk=10.0)
    assert (never.n, never.n_assured, never.chance) == (np.inf, np.inf, 0)
    assert never.risk == never.floor
    assert (enough.n, enough.n_assured, enough.chance, enough.gain) == (ROWS, ROWS, 1, 0)


@pytest.mark.parametrize("options", [{"family": "binomial", "metric": "brier"}, {"cv": 4}])
def test_other_families_and_methods_agree_with_their_forecasts(options):
    y = Y > 0 if "family" in options else Y
    found = rs.plan(X, y, gain=0.15, **OPTIONS, **options)
    gains = rs.forecast(X, y, n=[found.n - 1, found.n], **OPTIONS, **options).gain
    assert gains[0] < 0.15 <= gains[1]


@pytest.mark.parametrize(("gain", "label"), [(GAIN, "goal"), (0.9, "goal: likely out of reach")])
def test_the_table_and_the_picture(gain, label):
    found = pickle.loads(pickle.dumps(plan(gain=gain)))
    assert found.to_frame().loc[0, "n_high"] == found.n_interval[1]
    assert repr(found).startswith("Plan(model='ridge', n=")
    ax = found.plot()
    assert label in [text.get_text() for text in ax.get_legend().get_texts()]
    assert {found.floor, found.goal_risk} <= {line.get_ydata()[0] for line in ax.lines}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "one goal.*got none"),
        ({"gain": 0.1, "risk": 2}, "got gain and risk"),
        ({"within": 0.1, "row_cost": 1, "risk_cost": 1}, "got within and row_cost"),
        ({"row_cost": 1}, "give both"),
        ({"row_cost": 0, "risk_cost": 1}, "^row_cost "),
        *(({"gain": gain}, "^gain") for gain in (0, 1, 10, -0.1, np.nan, "10%")),
        ({"risk": -1}, "^risk "),
        ({"within": 0}, "^within "),
        ({"gain": 0.1, "assurance": 80}, "^assurance "),
        ({"risk": 0.1, "metric": "auc"}, "^metric, for the squared loss"),
    ],
)
def test_bad_goals_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rs.plan(X, Y, **options)
