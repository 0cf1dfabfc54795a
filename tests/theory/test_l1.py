import math

import mpmath as mp
import numpy as np
import pytest
import theory_oracle as oracle
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from regscale import theory

both = pytest.mark.parametrize("positive", [False, True])


@both
def test_optimum_and_its_risk_agree_with_mpmath(positive):
    seams = [1 / 32, np.nextafter(1 / 32, 0), 9, np.nextafter(9, 0), 38.6]
    t = np.r_[np.geomspace(1e-8, 1000, 67), np.random.default_rng(0).uniform(0, 3, 60) ** 2, seams]
    logs = [oracle.log_optimum(value, positive) for value in t]
    risks = [oracle.risk(mp.exp(log), value, positive) for log, value in zip(logs, t, strict=True)]
    logs = np.array(logs, dtype=float)
    error = theory.l1_optimal_strength(t, positive=positive, log=True) - logs
    assert np.max(np.abs(error) / np.maximum(np.abs(logs), 1)) < 1e-13
    assert_allclose(theory.l1_optimal_risk(t, positive=positive), np.array(risks, float), 1e-13)


@both
def test_every_piece_of_the_interpolant_solves_the_equation(positive):
    t = np.linspace(0.1, 12, 20_001)
    L = theory.l1_optimal_strength(t, positive=positive)
    x = np.array([L - t] if positive else [L - t, L + t])
    assert_allclose(L * stats.norm.sf(x).sum(0), stats.norm.pdf(x).sum(0), rtol=1e-12)


@both
def test_risk_agrees_with_mpmath_at_any_strength(positive):
    thresholds = [0, 1e-9, 0.3, 1, 2.99, 3.01, 4.5, 8, 15, 30, 39, 999, 1003, 1e6]
    truths = [-1000, -5, -0.1, 0, 1e-30, 1e-8, 0.01, 1, 3, 7, 31, 1000, 1e6]
    expected = [[float(oracle.risk(L, t, positive)) for t in truths] for L in thresholds]
    risk = theory.l1_risk(np.c_[thresholds], truths, positive=positive)
    assert_allclose(risk, expected, rtol=2e-13, atol=1e-300)


@both
@pytest.mark.parametrize(("strength", "theta"), [(0.4, 0.7), (3, 0.2), (1, -0.9)])
def test_risk_is_the_mean_squared_error_of_the_map(positive, strength, theta):
    def weighted_error(theta0):
        estimate = theory.l1_map(theta0, strength, 3, n=16, positive=positive)
        return (estimate - theta) ** 2 * stats.norm.pdf(theta0, theta, 0.75)

    kinks = [-strength * 0.75**2, strength * 0.75**2]
    expected = integrate.quad(weighted_error, -10, 10, points=kinks)[0]
    assert_allclose(theory.l1_risk(strength, theta, 3, n=16, positive=positive), expected, 1e-9)


@both
@given(st.floats(0.3, 3), st.floats(1e-3, 1e3), st.floats(1, 1e6), st.floats(0.01, 2))
def test_no_other_strength_has_less_risk(positive, t, sigma, n, step):
    theta, options = t * sigma / math.sqrt(n), {"sigma": sigma, "n": n, "positive": positive}
    best = theory.l1_optimal_strength(theta, **options)
    lower, risk, higher = theory.l1_risk(best * np.exp([-step, 0, step]), theta, **options)
    assert risk < min(lower, higher)
    assert_allclose(theory.l1_optimal_risk(theta, **options), risk, 1e-13)


def test_map_thresholds_softly():
    theta0 = [-3, -0.5, 0.5, 3]
    assert_array_equal(theory.l1_map(theta0, 4, 2, n=16), [-2, 0, 0, 2])
    assert_array_equal(theory.l1_map(theta0, 4, 2, n=16, positive=True), [0, 0, 0, 2])
    assert_array_equal(theory.l1_map(theta0, np.inf), 0)


def test_the_limit_is_eq_11_when_clipped_and_twice_that_otherwise():
    eq_11 = math.sqrt(400 / (2 * math.pi * 4)) * math.exp(-400 * 0.7**2 / (2 * 4))
    for positive, factor in [(True, 1), (False, 2)]:
        for function in (theory.l1_asymptotic_strength, theory.l1_optimal_strength):
            assert_allclose(function(0.7, 2, n=400, positive=positive), factor * eq_11, 1e-9)


@pytest.mark.parametrize("function", [theory.l1_optimal_strength, theory.l1_asymptotic_strength])
def test_no_finite_optimum(function):
    assert_array_equal(function([0, -1]), [np.inf, function(1)])
    assert_array_equal(function([0, -1], positive=True, log=True), np.inf)


def test_an_infinite_strength_risks_theta_squared():
    assert_allclose(theory.l1_optimal_risk([0, -3], 7, positive=True), [0, 9])
    assert_allclose(theory.l1_risk(np.inf, [0, -3], 7), [0, 9])


@pytest.mark.parametrize(("positive", "product"), [(True, 1), (False, 1.1996786402577338)])
def test_extreme_scales(positive, product):
    log = theory.l1_optimal_strength([5e-324, 1e-200, 1e100, 1e200], positive=positive, log=True)
    assert_allclose(log, [*(math.log(product) - np.log([5e-324, 1e-200])), -5e199, -np.inf], 1e-14)
    assert_allclose(theory.l1_optimal_risk([1e-100, 1e200], positive=positive), [1e-200, 1], 1e-14)
    # The threshold underflows here, and the strength does not.
    strength = theory.l1_optimal_strength(40e-100, 1e-100, positive=positive)
    assert_allclose(strength, float(mp.npdf(40) * 1e100 * (2 - positive)), 1e-12)


def test_threads_and_batches_do_not_change_the_result():
    t = np.random.default_rng(0).normal(size=(500, 301)).T
    for function in (theory.l1_optimal_strength, theory.l1_optimal_risk):
        assert_array_equal(function(t), [function(row) for row in t])
    assert_array_equal(theory.l1_optimal_strength(t, n_jobs=3), theory.l1_optimal_strength(t))


@both
def test_the_optimum_at_the_ends_of_float64_and_the_input_is_left_alone(positive):
    t = np.array([5e-324, 1e-310, 1e-300, 1e150] * 300)
    given = t.copy()
    small = math.log(1 if positive else 1.1996786402577338) - np.log(t)
    expected = np.where(t < 1, small, -5e299)
    assert_allclose(theory.l1_optimal_strength(t, positive=positive, log=True), expected, 1e-15)
    assert_array_equal(t, given)
