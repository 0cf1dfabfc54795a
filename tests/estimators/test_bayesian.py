import pickle
import tracemalloc

import mpmath
import numpy as np
import pytest
from elastic_net_oracle import regression
from numpy.testing import assert_allclose
from scipy import optimize, sparse, stats
from sklearn.datasets import load_diabetes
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


def test_wide_rows_need_no_square_matrix_of_the_columns():
    X, y = regression(0, 20, 20_000)
    tracemalloc.start()
    ours = BayesianLinearRegression(prior_covariance=1, noise_variance=2, fit_intercept=False)
    ours.fit(X[:15], y[:15])
    mean, std = pickle.loads(pickle.dumps(ours)).predict(X[15:], return_std=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * X.nbytes
    kernel = X @ X.T + 2 * np.eye(20)  # the same model, as a Gaussian process
    gain = np.linalg.solve(kernel[:15, :15], kernel[:15, 15:])
    assert_allclose(mean, y[:15] @ gain)
    assert_allclose(std**2, np.diag(kernel[15:, 15:] - kernel[15:, :15] @ gain))


def test_sigma_of_wide_rows_survives_a_vague_prior_and_follows_a_refit():
    X, y = regression(0, 6, 9)
    prior = np.array([1e14, 1e14, *np.full(7, 0.01)])
    ours = BayesianLinearRegression(prior_covariance=prior, noise_variance=1, fit_intercept=False)
    assert not hasattr(ours, "sigma_")
    for rows in (X, 2 * X):
        with mpmath.workdps(60):
            exact = mpmath.matrix(rows.tolist())
            exact = (exact.T * exact + mpmath.diag((1 / prior).tolist())) ** -1
        assert_allclose(ours.fit(rows, y).sigma_, np.array(exact.tolist(), float), atol=1e-8)


def test_sparse_rows_past_the_limit_are_refused():
    with pytest.raises(ValueError, match=r"dense 20,000 x 20,000 array \(3.0 GiB\).*Ridge"):
        BayesianLinearRegression().fit(sparse.eye_array(20_000), np.arange(20_000))


def test_the_default_prior_suits_diabetes():
    X, y = load_diabetes(return_X_y=True)
    assert BayesianLinearRegression().fit(X, y).score(X, y) == pytest.approx(0.515, abs=0.005)


@every_shape
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_the_default_prior_does_not_depend_on_units(shape, intercept, unit):
    X, y = regression(0, *shape)
    scales, new = np.geomspace(1e-6, 1e6, shape[1]), X[:3] + 1
    plain = BayesianLinearRegression(fit_intercept=intercept).fit(X, y)
    scaled = BayesianLinearRegression(fit_intercept=intercept).fit(X * scales, y * unit)
    expected = np.array(plain.predict(new, return_std=True))
    assert_allclose(scaled.predict(new * scales, return_std=True), expected * unit, rtol=1e-6)


@pytest.mark.parametrize("shape", [(30, 4), (25, 40)])
@pytest.mark.parametrize("noise", [None, 0.7])
def test_the_default_prior_maximises_the_evidence(shape, noise):
    X, y = regression(0, *shape)
    ours = BayesianLinearRegression(noise_variance=noise, fit_intercept=False).fit(X, y)
    squares = np.mean(X**2, axis=0)

    def deviance(logs):
        prior, own_noise = np.exp(logs)
        covariance = prior * (X / squares) @ X.T + (noise or own_noise) * np.eye(len(y))
        return -stats.multivariate_normal.logpdf(y, cov=covariance)

    prior = ours.prior_variance_ * squares
    assert_allclose(prior, prior[0])
    best = optimize.minimize(deviance, [0, 0], method="Nelder-Mead", tol=1e-9).fun
    assert deviance(np.log([prior[0], ours.noise_variance_])) < best + 1e-6
    given = BayesianLinearRegression(
        prior_covariance=ours.prior_variance_,
        noise_variance=ours.noise_variance_,
        fit_intercept=False,
    ).fit(X, y)
    assert_allclose(ours.predict(X + 1, return_std=True), given.predict(X + 1, return_std=True))


def test_the_default_prior_takes_constants_and_exact_fits():
    X = np.column_stack([regression(0, 30, 3)[0], np.ones(30)])
    for coef in ([0, 0, 0, 0], [1, 2, 3, 0]):
        assert_allclose(BayesianLinearRegression().fit(X, X @ coef + 4).coef_, coef, atol=1e-9)
    assert BayesianLinearRegression().fit(X[:, 3:], X[:, 0]).coef_ == 0
