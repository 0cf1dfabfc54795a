"""Signal in the difference of two near-duplicate columns, far below a first minimum of the risk."""

import glm_oracle
import numpy as np
import pytest
from scipy import sparse, special
from sklearn.linear_model import GammaRegressor, LinearRegression, LogisticRegression
from sklearn.linear_model import PoissonRegressor as Poisson
from sklearn.metrics import log_loss, mean_gamma_deviance, mean_poisson_deviance
from sklearn.model_selection import KFold

import regscale as rs

FOLDS = KFold(3)


def hidden(seed, n=300, p=10, gap=1e-3):
    """Return the columns, the same span with the difference in plain sight, and the signal."""
    rng = np.random.default_rng(seed)
    plain = rng.normal(size=(n, p))
    X = plain.copy()
    X[:, 2] = plain[:, 1] + gap * plain[:, 2]
    return X, plain, 2 * plain[:, 0] + 5 * plain[:, 2], rng


def draw(family, signal, rng):
    if family == "binomial":
        return rng.random(len(signal)) < special.expit(signal)
    if family == "multinomial":
        return (np.outer(signal, [0.5, 0, -0.5]) + rng.gumbel(size=(len(signal), 3))).argmax(axis=1)
    mean = np.exp(signal / 6)
    return rng.poisson(mean) if family == "poisson" else rng.gamma(3, mean)


def plain_risk(family, plain, y):
    """Cross-validate scikit-learn's barely penalised fit on the columns that hide nothing."""
    risks = []
    for train, test in FOLDS.split(plain):
        if family in ("binomial", "multinomial"):
            model = LogisticRegression(C=10, max_iter=1000).fit(plain[train], y[train])
            risks.append(log_loss(y[test], model.predict_proba(plain[test])))
        else:
            kind, deviance = {
                "poisson": (Poisson, mean_poisson_deviance),
                "gamma": (GammaRegressor, mean_gamma_deviance),
            }[family]
            model = kind(alpha=1e-4).fit(plain[train], y[train])
            risks.append(deviance(y[test], model.predict(plain[test])))
    return np.mean(risks)


@pytest.mark.parametrize("seed", range(6))
def test_binomial_cv_path_finds_it(seed):
    X, plain, signal, rng = hidden(seed)
    y = draw("binomial", signal, rng)
    cv = rs.cv_path(X, y, family="binomial", cv=FOLDS)
    assert cv.risk.min() < min(1.05 * plain_risk("binomial", plain, y), 0.35)


@pytest.mark.parametrize("family", glm_oracle.FAMILIES)
@pytest.mark.parametrize(("model", "form"), [("ridge", np.asarray), ("lasso", sparse.csr_array)])
def test_every_family_finds_it_between_closer_columns(family, model, form):
    X, plain, signal, rng = hidden(7, 400, 6, gap=1e-5)
    y = draw(family, signal, rng)
    cv = rs.cv_path(form(X), y, model=model, family=family, alphas=30, cv=FOLDS)
    assert cv.risk.min() < 1.05 * plain_risk(family, plain, y)


def test_a_sweep_and_the_estimators_find_it():
    X, _, signal, rng = hidden(1)
    exposure = rng.uniform(1, 9, len(X))
    counts, y = rng.poisson(exposure * np.exp(signal / 6)), signal + rng.standard_t(3, len(X))
    sweep = rs.sweep(X, draw("binomial", signal, rng), family="binomial", sizes=[120, 240])
    assert sweep.risk[-1].min() < 0.35
    rates = rs.PoissonRegressorCV(l1_ratio=1, alphas=30).fit(X, counts, offset=np.log(exposure))
    assert rates.coef_[2] * 1e-3 == pytest.approx(5 / 6, rel=0.1)
    assert rs.HuberCV(l1_ratio=1, alphas=30).fit(X, y).coef_[2] * 1e-3 == pytest.approx(5, rel=0.1)


def test_fewer_than_two_rows_for_each_column_are_enough():
    X, _, signal, rng = hidden(0, 150, 80)
    assert rs.cv_path(X, signal + 0.3 * rng.normal(size=150), random_state=0).risk.min() < 1


@pytest.mark.parametrize("scoring", [None, "r2"])
def test_ridge_cv_finds_it_in_any_target_and_by_any_score(scoring):
    X, plain, signal, rng = hidden(2, gap=1e-5)
    Y = np.column_stack([plain[:, 0], signal]) + rng.normal(size=(len(X), 2))
    best = LinearRegression().fit(plain, Y).score(plain, Y)
    assert rs.RidgeCV(scoring=scoring).fit(X, Y).score(X, Y) > best - 0.01


def test_rows_past_memory_find_it():
    array = pytest.importorskip("dask.array")
    X, plain, signal, rng = hidden(3, 1500, 4, gap=1e-4)
    y = draw("binomial", signal, rng)
    chunks = array.from_array(X, chunks=(750, -1)), array.from_array(y, chunks=750)
    cv = rs.cv_path(*chunks, family="binomial", alphas=12, cv=3, random_state=0)
    assert cv.risk.min() < 1.1 * plain_risk("binomial", plain, y)


@pytest.mark.parametrize("family", glm_oracle.FAMILIES)
def test_near_duplicates_that_hide_nothing_leave_the_grid_alone(family):
    X, plain, _, rng = hidden(0)
    y = draw(family, 2 * plain[:, 0], rng)
    assert len(rs.cv_path(X, y, family=family, alphas=30, cv=FOLDS).alphas) == 30
