import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import regscale as rs

SIZES = np.array([64, 128, 256, 512, 1024])
from_points = rs.LearningCurve.from_points


def law(n):
    return 0.1 + 2 / np.sqrt(n)


def rows(n, p=10):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, X.sum(axis=1) + rng.normal(size=n)


def test_points_on_a_power_law_are_extended_along_it():
    curve = from_points(SIZES, law(SIZES))
    found, truth = curve.forecast(8192), 1 - law(8192) / law(1024)
    assert (curve.n_today, curve.risk_today) == (1024, pytest.approx(law(1024)))
    assert found.gain == pytest.approx(truth, abs=0.03)
    assert found.gain_interval[0] < truth < found.gain_interval[1]
    assert curve.plan(gain=found.gain).n == pytest.approx(8192, rel=0.01)
    assert np.isnan(found.alpha)


def test_points_are_sorted_and_averaged():
    sizes, risks = [400, 100, 200, 100], [0.2, 0.35, 0.25, 0.25]
    tidy = from_points([100, 200, 400], [0.3, 0.25, 0.2]).forecast(1000)
    assert from_points(sizes, risks).forecast(1000).gain == pytest.approx(tidy.gain)


@pytest.mark.parametrize("risks", [[1, 1, 1], [1, 2, 3], [0, 0, 0], [1, 0, 0], [1e300, 1, 1e-300]])
def test_risks_that_rise_or_tie_get_an_answer(risks):
    curve = from_points([10, 20, 40], risks)
    assert np.isfinite(curve.to_frame()[["risk", "gain_low", "gain_high"]]).all(axis=None)
    if risks[0] <= risks[-1]:
        assert curve.forecast(400).gain < 0.05


@pytest.mark.parametrize(
    ("sizes", "risks", "message"),
    [
        ([10, 20, 20], [3, 2, 1], "three"),
        ([10, 20, 40], [3, np.nan, 1], "risks"),
        ([10, np.inf, 40], [3, 2, 1], "sizes"),
        ([10, 20, 40], [3, 2], "each of 3"),
        ([10, 20, 40], [3, 2, -1], "risks"),
    ],
)
def test_bad_points_are_refused(sizes, risks, message):
    with pytest.raises(ValueError, match=message):
        from_points(sizes, risks)


def test_the_interval_of_an_estimator_holds_the_closed_form():
    found = rs.forecast(*rows(120, 20), n=1200, model=LinearRegression(), random_state=0)
    today, later = (1 + 21 / (n - 22) for n in (120, 1200))
    assert found.gain_interval[0] < 1 - later / today < found.gain_interval[1]


def test_a_sweep_of_an_estimator_is_plain_cross_validation():
    (X, y), model, cv = rows(100), KNeighborsRegressor(), KFold(5)
    found = rs.sweep(X, y, model=model, cv=cv, repeats=1)
    expected = -cross_val_score(model, X, y, cv=cv, scoring="neg_mean_squared_error").mean()
    assert found.risk[-1, 0] == pytest.approx(expected)


def test_a_classifier_sets_its_own_metric():
    X, y = rows(100)
    assert (
        rs.learning_curve(X, y > 0, model=LogisticRegression()).forecast(200).metric == "log_loss"
    )
    assert rs.plan(X, y > 0, gain=0.1, model=LinearSVC()).metric == "error_rate"


def test_a_study_gives_a_pipeline_its_raw_columns():
    X, y = rows(100, 1)
    town = np.resize(["Leeds", "York", "Hull"], 100)
    frame = pd.DataFrame({"x": X[:, 0], "town": town, "y": y + 5 * (town == "York")})
    frame.loc[3, "y"] = np.nan
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    study = rs.Study(frame, "y", model=make_pipeline(encoder, LinearRegression()))
    assert study.forecast(1000).risk == pytest.approx(1, abs=0.3)
    assert "Pipeline" in study.compare().trials
    with pytest.raises(ValueError, match="only a penalised model"):
        study.fit()
    with pytest.raises(ValueError, match="must be a regressor"):
        rs.Study(frame, "y", model=LogisticRegression()).forecast()


def test_pure_noise_needs_infinitely_many_rows():
    draws = (np.random.default_rng(seed).normal(size=(100, 31)) for seed in range(4))
    assert all(rs.plan(X[:, 1:], X[:, 0], gain=0.05, random_state=0).n == np.inf for X in draws)


def test_the_seed_moves_a_plan_little_even_near_the_floor():
    X, y = load_diabetes(return_X_y=True)
    sizes = [rs.plan(X[:150], y[:150], gain=0.05, random_state=seed).n for seed in range(6)]
    assert max(sizes) <= 1.4 * min(sizes)
