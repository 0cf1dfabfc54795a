"""The best L1 strength, through the whole public call, beside SciPy's vectorised root-finder."""

import numpy as np
import pytest
from scipy.optimize.elementwise import find_root
from scipy.special import log_ndtr

from regscale import theory

ROOTS = 100_000
LOG_DENSITY_AT_ZERO = -0.5 * np.log(2 * np.pi)


def clipped(log_threshold, t):
    x = np.exp(log_threshold) - t
    return LOG_DENSITY_AT_ZERO - x * x / 2 - log_ndtr(-x) - log_threshold


def two_sided(log_threshold, t):
    threshold = np.exp(log_threshold)
    a, b = threshold - t, threshold + t
    density = LOG_DENSITY_AT_ZERO + np.logaddexp(-a * a / 2, -b * b / 2)
    return density - np.logaddexp(log_ndtr(-a), log_ndtr(-b)) - log_threshold


@pytest.mark.parametrize("positive", [True, False], ids=["clipped", "lasso"])
def test_roots(compare, positive):
    t = np.exp(np.random.default_rng(0).uniform(np.log(0.05), np.log(30), ROOTS))

    def ours():
        return theory.l1_optimal_strength(t, positive=positive, log=True)

    def peer():
        bracket = (-t * t / 2 - 1, np.log(1.2 / t))
        tolerances = {"xatol": 1e-12, "xrtol": 1e-12}
        equation = clipped if positive else two_sided
        return find_root(equation, bracket, args=(t,), tolerances=tolerances).x

    # The log form cancels at small t, which limits SciPy's accuracy and so this check.
    np.testing.assert_allclose(ours(), peer(), rtol=1e-9, atol=1e-9)
    compare(ours, peer, at_least=178 if positive else 226, rounds=50, peer_rounds=10)
