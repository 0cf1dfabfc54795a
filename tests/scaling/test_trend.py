import numpy as np
import pytest

from regscale.scaling.trend import estimate_trend

SIZES = np.array([100, 200, 400, 800])
COARSE = np.geomspace(0.01, 100, 8)
DENSE = np.geomspace(1e4, 1e-6, 100)


def bowls(values, slope, *, best=1.0, noise=0.02, curves=5, seed=0, sizes=SIZES):
    """Losses whose true minimum is at ``best * (size / 800) ** slope``, with a random tilt."""
    rng = np.random.default_rng(seed)
    distance = np.log(values) - np.log(best * (sizes / 800) ** slope)[:, None]
    tilt = noise * rng.normal(size=(curves, len(sizes), 1))
    return np.hypot(1, distance) + tilt * np.tanh(distance) + rng.normal(size=(curves, 1, 1))


@pytest.mark.parametrize("values", [COARSE, DENSE], ids=["coarse", "dense"])
@pytest.mark.parametrize("slope", [-1, -0.5, 0, 0.7])
def test_recovers_a_clear_power_law(values, slope):
    trend = estimate_trend(SIZES, values, bowls(values, slope))
    assert trend.exponent == pytest.approx(slope, abs=0.1)
    assert trend.interval[0] < slope < trend.interval[1]
    assert np.ptp(trend.interval) < 0.6
    assert trend.best_value(6400) == pytest.approx(8.0**slope, rel=0.3)


def test_one_size_gives_its_minimum_and_no_slope():
    trend = estimate_trend([800], DENSE, bowls(DENSE, 1, best=3)[:, -1:])
    assert (trend.exponent, trend.interval) == (0, (-np.inf, np.inf))
    assert trend.best_value(10**6) == pytest.approx(3, rel=0.1)


def test_flat_curves_give_no_slope_and_a_wide_interval():
    trend = estimate_trend(SIZES, COARSE, np.ones((5, 4, 8)))
    assert trend.exponent == 0
    assert trend.interval[0] < -2 < 2 < trend.interval[1]


@pytest.mark.parametrize(("best", "edge"), [(1e-5, 0.01), (1e5, 100)])
def test_minima_beyond_the_edge_give_the_edge_and_claim_no_slope(best, edge):
    trend = estimate_trend(SIZES, COARSE, bowls(COARSE, -1, best=best))
    assert trend.best_value(8000) == pytest.approx(edge, rel=0.1)
    assert trend.interval[0] < -1 < 1 < trend.interval[1]
