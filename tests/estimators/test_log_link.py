"""Poisson and gamma regression, against scikit-learn's tight solutions and closed forms."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import datasets, linear_model
from sklearn.metrics import mean_poisson_deviance, r2_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_score

import regscale as rs

X, y = datasets.load_diabetes(return_X_y=True, scaled=False)
WEIGHTS = 1.0 + np.arange(len(y)) % 3
EXPOSURE = 0.5 + np.arange(len(y)) % 5
TIGHT = {"solver": "newton-cholesky", "tol": 1e-10}
each_class = pytest.mark.parametrize("name", ["PoissonRegressor", "GammaRegressor"])


@each_class
@pytest.mark.parametrize("options", [{}, {"alpha": 0}, {"alpha": 0.01, "fit_intercept": False}])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_default_tolerance_gives_the_tight_solution(name, options, form):
    ours = getattr(rs, name)(**options).fit(form(X), y, WEIGHTS)
    theirs = getattr(linear_model, name)(**TIGHT, **options).fit(X, y, WEIGHTS)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-3 * np.abs(theirs.coef_).max())
    assert_allclose(ours.predict(form(X)), theirs.predict(X), rtol=1e-3)
    assert ours.score(form(X), y, WEIGHTS) == pytest.approx(theirs.score(X, y, WEIGHTS), abs=1e-4)


@pytest.mark.parametrize(("name", "power"), [("PoissonRegressor", 1), ("GammaRegressor", 2)])
def test_an_offset_is_a_rate_with_weights(name, power):
    weights, offset = EXPOSURE ** (2 - power), np.log(EXPOSURE)
    ours = getattr(rs, name)(tol=1e-10).fit(X, y, offset=offset)
    theirs = getattr(linear_model, name)(alpha=1 / weights.mean(), **TIGHT)
    theirs.fit(X, y / EXPOSURE, weights)
    assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-5)
    assert_allclose(ours.predict(X, offset=offset), EXPOSURE * theirs.predict(X), rtol=1e-5)
    expected = theirs.score(X, y / EXPOSURE, weights)
    assert ours.score(X, y, offset=offset) == pytest.approx(expected, abs=1e-6)
    with pytest.warns(rs.RegscaleWarning, match="pass offset"):
        ours.score(X, y)


@pytest.mark.parametrize(("name", "power"), [("PoissonRegressor", 1), ("GammaRegressor", 2)])
def test_the_elastic_net_meets_its_optimality_conditions(name, power):
    factor, alpha = np.arange(10) % 3, 0.02 * y.mean() ** (2 - power)
    model = getattr(rs, name)(
        alpha=alpha, l1_ratio=0.7, standardize=True, penalty_factor=factor, tol=1e-10
    )
    mean, coef = model.fit(X, y).predict(X), model.coef_ * X.std(axis=0)
    pull = (X / X.std(axis=0)).T @ ((y - mean) * mean ** (1 - power)) / len(y) / alpha
    pull -= 0.3 * factor * coef
    assert 0 < np.count_nonzero(coef) < 10
    assert_allclose(pull[coef != 0], (0.7 * factor * np.sign(coef))[coef != 0], atol=1e-4)
    assert (np.abs(pull) <= 0.7 * factor + 1e-4).all()


@pytest.mark.parametrize(
    ("x", "counts", "exposure", "alpha", "base_rate", "slope"),
    [
        ([0, 1], [2, 6], 1, 0, 2, np.log(3)),
        ([0, 0, 1, 1], [2, 6, 10, 14], [1, 3, 2, 2], 0, 2, np.log(3)),
        ([0, 0, 1, 1], [2, 6, 10, 14], [1, 3, 2, 2], 0.5, 2.5, np.log(2.2)),
        ([0, 0, 3000, 3000], [40, 60, 140, 160], 1, 0, 50, np.log(3) / 3000),
    ],
)
def test_closed_forms(x, counts, exposure, alpha, base_rate, slope):
    offset = np.log(np.broadcast_to(exposure, len(x)))
    fitted = rs.PoissonRegressor(alpha=alpha, l1_ratio=1).fit(np.c_[x], counts, offset=offset)
    assert_allclose([fitted.intercept_, *fitted.coef_], [np.log(base_rate), slope], rtol=1e-4)


def test_a_level_with_no_count_is_separated():
    with pytest.warns(rs.ConvergenceWarning, match="separated"):
        rs.PoissonRegressor(alpha=0).fit([[0], [0], [1], [1]], [0, 0, 1, 2])


@each_class
def test_a_warm_start_saves_steps(name):
    model = getattr(rs, name)(warm_start=True).fit(X, y)
    coef, steps = model.coef_, model.n_iter_
    assert model.fit(X, y).n_iter_ < steps
    assert_allclose(model.coef_, coef, atol=1e-4)


@pytest.mark.parametrize(
    ("scoring", "path", "risk"),
    [
        (None, "deviance_path_", mean_poisson_deviance),
        ("r2", "risk_path_", lambda *pair, **weights: -r2_score(*pair, **weights)),
    ],
)
def test_cross_validation_is_a_plain_loop(scoring, path, risk):
    groups, counts, offset = np.arange(len(y)) % 9, y * EXPOSURE, np.log(EXPOSURE)
    model = rs.PoissonRegressorCV(alphas=5, cv=3, scoring=scoring, tol=1e-10)
    model.fit(X, counts, WEIGHTS, offset=offset, groups=groups)

    def rates(alpha, rows):
        weights = (WEIGHTS * EXPOSURE)[rows]
        peer = linear_model.PoissonRegressor(
            alpha=alpha * WEIGHTS[rows].sum() / weights.sum(), **TIGHT
        )
        return peer.fit(X[rows], y[rows], weights).predict(X)

    expected = [
        [
            risk(counts[test], (rates(alpha, train) * EXPOSURE)[test], sample_weight=WEIGHTS[test])
            for train, test in GroupKFold(3).split(X, y, groups)
        ]
        for alpha in model.alphas_
    ]
    assert_allclose(getattr(model, path), expected, rtol=1e-5)
    assert model.alpha_ == model.alphas_[np.mean(expected, axis=1).argmin()]
    assert_allclose(model.predict(X), rates(model.alpha_, slice(None)), rtol=1e-5)


def test_an_offset_is_routed():
    offset, model = np.log(EXPOSURE), rs.PoissonRegressor()
    expected = [
        model.fit(X[a], y[a], offset=offset[a]).score(X[b], y[b], offset=offset[b])
        for a, b in KFold(2).split(X)
    ]
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(offset=True).set_score_request(offset=True)
        assert_allclose(cross_val_score(model, X, y, cv=2, params={"offset": offset}), expected)


@pytest.mark.parametrize(
    ("model", "target", "offset", "message"),
    [
        (rs.PoissonRegressor(), y - 30, None, "negative"),
        (rs.PoissonRegressorCV(), y - 30, None, "negative"),
        (rs.PoissonRegressor(), 0 * y, None, "zero in every row"),
        (rs.GammaRegressor(), y - y.min(), None, "gamma"),
        (rs.PoissonRegressor(), y, [0.0], "offset"),
        (rs.PoissonRegressorCV(), y, np.full(len(y), -np.inf), "offset"),
        (rs.PoissonRegressor(alpha=-1), y, None, "alpha"),
        (rs.GammaRegressor(solver="adam"), y, None, "solver"),
    ],
)
def test_refusals(model, target, offset, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, target, offset=offset)
