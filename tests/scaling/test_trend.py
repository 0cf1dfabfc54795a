import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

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
@pytest.mark.parametrize("side", [-1, 0, 1])
def test_minima_beyond_the_edge_give_the_edge_and_claim_no_slope(best, edge, side):
    trend = estimate_trend(SIZES, COARSE, bowls(COARSE, -1, best=best), flexible=side)
    assert trend.exponent == 0
    assert trend.best_value(8000) == pytest.approx(edge, rel=0.1)
    assert trend.interval[0] < -1 < 1 < trend.interval[1]


@pytest.mark.parametrize("slope", [0, -0.6])
def test_the_interval_covers_although_the_curves_share_their_noise(slope):
    rng = np.random.default_rng(1)
    distance = np.log(COARSE) - slope * np.log(SIZES / 800)[:, None]
    covered, widths = [], []
    for _ in range(60):
        tilt = 0.4 * rng.normal(size=(4, 1)) + 0.8 * rng.normal(size=(20, 4, 1))
        low, high = estimate_trend(SIZES, COARSE, distance**2 / 2 + tilt * distance).interval
        covered.append(low < slope < high)
        widths.append(high - low)
    # The shared tilt alone gives the slope a deviation of 0.26, so 0.85 is the least honest width.
    assert np.mean(covered) >= 0.85
    assert np.mean(widths) < 1.2


def test_a_weak_slope_is_shrunk_and_more_so_against_the_flexible_side():
    losses = bowls(COARSE, 0.4, noise=0.5, curves=10, seed=2)
    against, unknown, along = (
        estimate_trend(SIZES, COARSE, losses, flexible=side).exponent for side in (-1, 0, 1)
    )
    assert 0 <= against < unknown < along
    assert against < 0.2


@pytest.mark.parametrize("side", [-1, 1])
def test_the_prior_neither_invents_a_slope_nor_overrules_a_clear_one(side):
    flat = estimate_trend(SIZES, COARSE, np.ones((5, 4, 8)), flexible=side)
    assert flat.exponent == 0
    clear = estimate_trend(SIZES, COARSE, bowls(COARSE, -0.8 * side), flexible=side)
    assert clear.exponent == pytest.approx(-0.8 * side, abs=0.1)


@pytest.mark.parametrize("smallest", [1e-1, 1e-8])
def test_a_plateau_does_not_drag_the_minimum(smallest):
    # Ridge on 30 orthogonal coefficients of variance 0.05 and unit noise: alpha = 20 at any size.
    alphas, rng = np.geomspace(smallest, 1e5, 100), np.random.default_rng(0)
    n = SIZES[:, None]
    shrinkage = alphas / (n + alphas)
    risk = 1.5 * shrinkage**2 + 30 / n * (1 - shrinkage) ** 2
    trend = estimate_trend(SIZES, alphas, risk + 0.1 * rng.normal(size=(15, 4, 1)) * shrinkage)
    assert 8 < trend.value < 40
    assert abs(trend.exponent) < 0.15


def test_failures_are_unknown_rather_than_bad():
    losses = bowls(COARSE, 0, best=10)
    losses[:, 0, 4:] = np.nan  # the best values cannot be fitted on the fewest rows
    losses[0] = np.nan
    losses[1, 2, 1] = np.inf
    trend = estimate_trend(SIZES, COARSE, losses)
    assert abs(trend.exponent) < 0.1
    assert trend.value == pytest.approx(10, rel=0.2)


def test_a_size_that_always_failed_is_left_out():
    losses = bowls(COARSE, -1)
    losses[:, -1] = np.nan
    assert estimate_trend(SIZES, COARSE, losses) == estimate_trend(SIZES[:3], COARSE, losses[:, :3])


def test_a_size_with_one_working_value_says_nothing():
    losses = bowls(COARSE, -1)
    losses[:, 0, 1:] = np.nan
    assert estimate_trend(SIZES, COARSE, losses).exponent == pytest.approx(-1, abs=0.15)


def test_zero_is_returned_only_where_it_is_best():
    values = np.append(0, COARSE)
    rising = np.broadcast_to(np.arange(9.0), (5, 4, 9))
    assert estimate_trend(SIZES, values, rising).best_value(8000) == 0
    losses = np.concatenate([np.full((5, 4, 1), 20), bowls(COARSE, -1)], axis=2)
    assert estimate_trend(SIZES, values, losses).exponent == pytest.approx(-1, abs=0.1)


@pytest.mark.parametrize(("values", "best"), [([3], 3), ([3, 3], 3), ([0, 5], 0), ([2, 5], 2)])
def test_tiny_grids(values, best):
    losses = np.broadcast_to(np.array(values, dtype=float), (2, 4, len(values)))
    assert estimate_trend(SIZES, values, losses).value == pytest.approx(best)


def test_a_lone_curve_gets_a_wider_interval():
    losses = bowls(COARSE, -1)
    lone, several = (estimate_trend(SIZES, COARSE, part) for part in (losses[:1], losses))
    assert np.ptp(lone.interval) > 2 * np.ptp(several.interval)


@given(st.integers(0, 1000), st.floats(-100, 100), st.floats(-6, 6))
def test_order_and_units_do_not_matter(seed, loss_decades, value_decades):
    rng = np.random.default_rng(seed)
    losses = bowls(COARSE, rng.uniform(-1, 1), noise=0.3, seed=seed)
    rows, columns, unit = rng.permutation(4), rng.permutation(8), 10**value_decades
    plain = estimate_trend(SIZES, COARSE, losses)
    moved = estimate_trend(
        SIZES[rows], unit * COARSE[columns], 10**loss_decades * losses[:, rows][..., columns]
    )
    assert moved.exponent == pytest.approx(plain.exponent, abs=1e-3)
    assert moved.value == pytest.approx(unit * plain.value, rel=1e-6)
    assert plain.interval[0] <= plain.exponent <= plain.interval[1]


@pytest.mark.parametrize(
    ("sizes", "values", "losses", "message"),
    [
        ([0, 2], [1, 2], np.ones((1, 2, 2)), "sizes must be positive"),
        ([1, 2], [-1, 2], np.ones((1, 2, 2)), "values must not be negative"),
        ([1, 2], [1, 2], np.ones((2, 2)), "losses must have shape"),
        ([1, 2], [1, 2], np.full((1, 2, 2), np.nan), "losses has no finite"),
    ],
)
def test_bad_input(sizes, values, losses, message):
    with pytest.raises(ValueError, match=message):
        estimate_trend(sizes, values, losses)
