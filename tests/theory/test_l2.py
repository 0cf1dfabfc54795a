import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial.hermite_e import hermegauss
from numpy.testing import assert_allclose, assert_array_equal

from regscale import theory

sizes = st.floats(0.1, 10)


def test_map_shrinks():
    assert_array_equal(theory.l2_map(6, [0, 4, np.inf], 2, n=16), [6, 2, 0])


@given(sizes, sizes, sizes, sizes)
def test_risk_is_the_mean_squared_error_of_the_map(strength, theta, sigma, n):
    noise, weights = hermegauss(3)
    estimates = theory.l2_map(theta + noise * sigma / np.sqrt(n), strength, sigma, n=n)
    expected = np.average((estimates - theta) ** 2, weights=weights)
    assert_allclose(theory.l2_risk(strength, theta, sigma, n=n), expected, 1e-11)


@given(sizes, sizes, sizes)
def test_no_other_strength_has_less_risk(theta, sigma, n):
    strengths = theory.l2_optimal_strength(theta) * np.array([0.99, 1, 1.01])
    lower, risk, higher = theory.l2_risk(strengths, theta, sigma, n=n)
    assert risk < min(lower, higher)
    assert_allclose(theory.l2_optimal_risk(theta, sigma, n=n), risk, 1e-13)


def test_limits():
    assert theory.l2_optimal_strength(0) == np.inf
    assert_allclose(theory.l2_optimal_risk([0, 1e200], 2), [0, 4])
    assert_allclose(theory.l2_risk([0, 1e308, np.inf], 3, 2), [4, 9, 9])
