"""Relaxed fits, against refits by NumPy and scikit-learn."""

import numpy as np
import pytest
from elastic_net_oracle import FORMS, regression
from glm_oracle import FAMILIES, glm_problem
from numpy.testing import assert_allclose
from sklearn import linear_model

import regscale as rs


def least_squares(X, y, support):
    coef = np.zeros(X.shape[1])
    coef[support] = np.linalg.lstsq((X - X.mean(axis=0))[:, support], y - y.mean(), rcond=None)[0]
    return coef


@pytest.mark.parametrize("form", ["C", "csr"])
@pytest.mark.parametrize("shape", [(80, 10), (30, 300)])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_the_blend_is_with_least_squares_on_the_support(form, shape, l1_ratio):
    X, y = regression(0, *shape)
    options = {"alphas": 12, "l1_ratio": l1_ratio}
    plain = rs.enet_path(X, y, **options)
    relaxed = rs.enet_path(FORMS[form](X), y, relax=0.75, **options)
    refits = np.array([least_squares(X, y, coef != 0) for coef in plain.coefs])
    assert_allclose(relaxed.coefs, 0.25 * plain.coefs + 0.75 * refits, atol=1e-6)
    assert_allclose(relaxed.intercepts, y.mean() - relaxed.coefs @ X.mean(axis=0), atol=1e-8)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_refit_of_a_family_is_its_unpenalised_fit(family):
    X, y, _ = glm_problem(0, family, 300, 8)
    path = rs.lasso_path(X, y, family=family, alphas=7, relax=1.0)
    tight = {"tol": 1e-12, "solver": "newton-cholesky"}
    peer = {
        "poisson": linear_model.PoissonRegressor(alpha=0, **tight),
        "gamma": linear_model.GammaRegressor(alpha=0, **tight),
    }.get(family, linear_model.LogisticRegression(C=1e9, **tight))
    for coef in path.coefs[1:]:
        support = np.atleast_2d(coef).any(axis=0)
        expected = peer.fit(X[:, support], y).coef_
        assert_allclose(np.atleast_2d(coef)[:, support], np.atleast_2d(expected), atol=1e-4)
    assert not path.coefs[0].any()


def test_where_no_refit_exists_the_penalised_fit_stands_with_a_warning():
    X, y, _ = glm_problem(0, "binomial", 30, 60)
    with pytest.warns(rs.RegscaleWarning, match="no refit exists"):
        relaxed = rs.lasso_path(X, y, family="binomial", alphas=10, relax=1.0)
    plain = rs.lasso_path(X, y, family="binomial", alphas=10)
    assert_allclose(relaxed.coefs[-1], plain.coefs[-1])
    assert np.abs(relaxed.coefs[1]).sum() > np.abs(plain.coefs[1]).sum()


def test_cross_validation_chooses_relax_together_with_alpha():
    X, y = regression(1, 120, 40, noise=0.5)
    train, test = np.arange(80), np.arange(80, 120)
    cv = rs.cv_path(X, y, relax=[0, 0.5, 1], cv=[(train, test)], alphas=20)
    plain, risks = rs.lasso_path(X[train], y[train], alphas=cv.alphas), {}
    refits = np.array([least_squares(X[train], y[train], coef != 0) for coef in plain.coefs])
    for share in (0, 0.5, 1):
        fitted = (X[test] - X[train].mean(axis=0)) @ ((1 - share) * plain.coefs + share * refits).T
        risks[share] = np.mean((y[test, None] - y[train].mean() - fitted) ** 2, axis=0)
    assert cv.relax == min(risks, key=lambda share: risks[share].min()) > 0
    assert_allclose(cv.risk, risks[cv.relax], rtol=1e-6)
    named = rs.cv_path(X, y, model="relaxed_lasso", cv=[(train, test)], alphas=20)
    assert_allclose(named.risk[:20], risks[1][:20], rtol=1e-6)


@pytest.mark.parametrize(
    ("entry", "options", "message"),
    [
        (rs.lasso_path, {"relax": 1.5}, "relax must be at least 0 and at most 1"),
        (rs.sweep, {"relax": [0, 1]}, "one number"),
        (rs.cv_path, {"relax": []}, "a number or a list"),
        (rs.cv_path, {"relax": 1, "model": "ridge"}, "need an L1 penalty"),
    ],
)
def test_bad_relax_is_refused(entry, options, message):
    with pytest.raises(ValueError, match=message):
        entry(*regression(0, 30, 3), **options)
