import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from regscale import theory

GRID = np.geomspace(1e-3, 60, 3000)


def summed_risk(strengths, values, counts):
    return theory.l1_risk(np.c_[strengths], values) @ counts


@pytest.mark.parametrize(("large", "threshold"), [(1, 1.945111), (5, 1.398377), (10, 1.140171)])
def test_a_few_large_coefficients_among_zeros(large, threshold):
    thetas = np.repeat([50.0, 0.0], [large, 100 - large])
    assert_allclose(theory.l1_shared_strength(thetas, 2, n=100), 5 * threshold, 5e-7)


@pytest.mark.parametrize("theta", [1e-200, 1e-8, 1e-3, 0.2, 1, 1.55, 2, 5, 20, 37, 1000, 1e200])
def test_equal_coefficients_share_their_own_optimum(theta):
    shared = theory.l1_shared_strength([theta, -theta, theta])
    assert_allclose(shared, theory.l1_optimal_strength(theta), 1e-11)


@given(st.lists(st.tuples(st.floats(0, 3), st.floats(0, 4)), min_size=1, max_size=5))
def test_no_strength_has_less_summed_risk(groups):
    roots, digits = np.array(groups).T
    values, counts = roots**2, (10**digits).astype(int)
    best = theory.l1_shared_strength(np.repeat(values, counts))
    least = summed_risk(GRID, values, counts).min()
    assert summed_risk([best], values, counts)[0] <= least * (1 + 1e-12)


def test_all_zero():
    assert theory.l1_shared_strength([0, 0]) == np.inf


def test_shapes_are_refused():
    for thetas in ([], [[1, 2]]):
        with pytest.raises(ValueError, match="thetas must be a vector"):
            theory.l1_shared_strength(thetas)
    with pytest.raises(ValueError, match="sigma and n must be single"):
        theory.l1_shared_strength([1, 2], n=[1, 2])
