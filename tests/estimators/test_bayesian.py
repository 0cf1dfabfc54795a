import numpy as np
import pytest
from elastic_net_oracle import regression
from numpy.testing import assert_allclose
from scipy import optimize, sparse, stats
from sklearn.linear_model import Ridge

from regscale import BayesianLinearRegression

every_shape = pytest.mark.parametrize("shape", [(30, 4), (8, 12)])


@every_shape
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("intercept", [True, False])
def test_posterior_matches_the_textbook_formulas(shape, form, intercept):
    (X, y), p = regression(0, *shape), shape[1]
    rng = np.random.default_rng(1)
    mean, covariance = rng.normal(size=p), np.cov(rng.normal(size=(p, 3 * p)))
    weights, new = rng.uniform(0, 2, len(y)), rng.normal(size=(5, p))
    ours = BayesianLinearRegression(
        prior_mean=mean, prior_covariance=covariance, noise_variance=0.7, fit_intercept=intercept
    ).fit(form(X), y, weights)

    Z, Z_new = (np.column_stack([A, np.ones(len(A))])[:, : p + intercept] for A in (X, new))
    precision = np.pad(np.linalg.inv(covariance), (0, int(intercept)))
    sigma = np.linalg.inv(precision + Z.T * weights @ Z / 0.7)
    coef = sigma @ (precision[:, :p] @ mean + Z.T * weights @ y / 0.7)
    assert_allclose(ours.coef_, coef[:p])
    assert_allclose(ours.sigma_, sigma[:p, :p])
    expected = Z_new @ coef, np.sqrt(0.7 + np.diag(Z_new @ sigma @ Z_new.T))
    assert_allclose(ours.predict(form(new), return_std=True), expected)


@every_shape
@pytest.mark.parametrize("noise", [2.0, None])
def test_an_isotropic_prior_is_ridge(shape, noise):
    X, y = regression(0, *shape)
    ours = BayesianLinearRegression(prior_covariance=0.05, noise_variance=noise).fit(X, y)
    assert_allclose(ours.coef_, Ridge(ours.noise_variance_ / 0.05).fit(X, y).coef_)


@every_shape
def test_the_estimated_noise_maximises_the_evidence(shape):
    X, y = regression(0, *shape)
    ours = BayesianLinearRegression(prior_covariance=0.1, fit_intercept=False).fit(X, y)

    def deviance(noise):
        return -stats.multivariate_normal.logpdf(y, cov=0.1 * X @ X.T + noise * np.eye(len(y)))

    best = optimize.minimize_scalar(deviance, bounds=(1e-3, 100), options={"xatol": 1e-9}).x
    assert_allclose(ours.noise_variance_, best, rtol=1e-5)


@pytest.mark.parametrize("covariance", [[0, 1, 1], np.diag([0, 1, 1])])
def test_zero_prior_variance_fixes_a_coefficient(covariance):
    X, y = regression(0, 30, 3)
    ours = BayesianLinearRegression(
        prior_mean=[5, 0, 0], prior_covariance=covariance, noise_variance=1
    ).fit(X, y)
    assert_allclose(ours.coef_, [5, *Ridge(1).fit(X[:, 1:], y - 5 * X[:, 0]).coef_])
    assert not ours.sigma_[0].any()
