"""The article's two laws, found by fitting our own solvers to simulated one-column data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import regscale as rs

THETA, SIGMA = 0.5, 2.0
SIZES = np.array([16, 64, 100, 144])
STRENGTHS = np.geomspace(4, 0.01, 400)
ALONG_X = np.linspace(-5, 5, 500)


def simulate(fit, n):
    """Return the best strength, and its risk.

    The noise along x is spread evenly over the draws and weighted by its density. Plain draws
    would have to number millions to place so shallow a minimum.
    """
    rng = np.random.default_rng(n)
    x = rng.permutation(np.resize([-1.0, 1.0], n))
    errors = []
    for along_x in ALONG_X:
        noise = rng.normal(size=n)
        noise += x * (along_x / np.sqrt(n) - x @ noise / n)
        errors.append(fit(x[:, None], THETA * x + SIGMA * noise).coefs[:, 0] - THETA)
    risk = np.average(np.square(errors), axis=0, weights=stats.norm.pdf(ALONG_X))
    return STRENGTHS[np.argmin(risk)], risk.min()


def test_the_best_l2_strength_does_not_depend_on_n():
    def fit(X, y):
        return rs.ridge_path(X, y, alphas=2 * STRENGTHS * SIGMA**2)

    best, risk = np.transpose([simulate(fit, n) for n in SIZES])
    assert_allclose(best, rs.theory.l2_optimal_strength(THETA), rtol=0.02)
    assert_allclose(risk, rs.theory.l2_optimal_risk(THETA, SIGMA, n=SIZES), rtol=0.01)


@pytest.mark.parametrize("positive", [False, True])
def test_the_best_l1_strength_decays_exponentially(positive):
    def fit(X, y):
        return rs.lasso_path(X, y, alphas=STRENGTHS * SIGMA**2 / len(y), positive=positive)

    best, risk = np.transpose([simulate(fit, n) for n in SIZES])
    options = {"n": SIZES, "positive": positive}
    assert_allclose(best, rs.theory.l1_optimal_strength(THETA, SIGMA, **options), rtol=0.05)
    assert_allclose(risk, rs.theory.l1_optimal_risk(THETA, SIGMA, **options), rtol=0.01)
    rate = -np.polyfit(SIZES[1:], np.log(best / np.sqrt(SIZES))[1:], 1)[0]
    assert rate == pytest.approx(THETA**2 / (2 * SIGMA**2), rel=0.1)
