"""How the best value of a hyperparameter moves with the number of training rows.

The minima of validation curves are too noisy to draw a line through. Instead each size gives a
soft minimum: a weight ``exp(-excess loss / temperature)`` for every log value, as broad as the
noise in the curves. A line of log value against log size is as plausible as the product of the
weights that it passes through. So a flat curve says nothing, and a plateau or a minimum on the
grid's edge only says on which side the line passes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import Akima1DInterpolator
from scipy.ndimage import gaussian_filter1d

from regscale.data.results import describe
from regscale.data.types import Floats
from regscale.data.validation import check_number, finite_array, require_non_negative

_LEVEL = 0.9
_SLOPES = np.linspace(-3.0, 3.0, 301)
_GRID_POINTS = 161
# Log values this far past the grid's ends stand for "somewhere beyond the edge".
_MARGIN = 3.0
# Curves from folds and repeats share rows, so this part of their variance never averages out.
# It is Nadeau and Bengio's ratio of test rows to training rows, for five folds.
_SHARED_VARIANCE = 0.25
# No power law is exact: the scatter of the log best value about its line.
_SCATTER = 0.15
# The prior on the slope: zero with this probability, otherwise normal with this deviation.
_STILL_PROBABILITY = 0.5
_SLOPE_DEVIATION = 0.7


@dataclass(frozen=True, repr=False)
class Trend:
    """A power law for the best value: ``value * (n / size) ** exponent``.

    Attributes
    ----------
    exponent : float
        Slope of the log best value on the log size, shrunk toward zero.
    interval : tuple of float
        A 90% interval for the slope. It is infinite if only one size could be used.
    size, value : float
        The largest size that could be used, and the best value there.
    """

    exponent: float
    interval: tuple[float, float]
    size: float
    value: float

    def best_value(self, n: float) -> float:
        """Return the best value for ``n`` training rows, which may lie beyond the grid."""
        ratio = check_number(n, "n", 0, strict=True) / self.size
        return float(self.value * ratio**self.exponent)

    def __repr__(self) -> str:
        return describe("Trend", **vars(self))


def estimate_trend(sizes: ArrayLike, values: ArrayLike, losses: ArrayLike) -> Trend:
    """Fit a power law in the training size to the value with the least loss.

    Parameters
    ----------
    sizes : array of shape (n_sizes,)
        Training rows, in any order.
    values : array of shape (n_values,)
        Non-negative values of the hyperparameter, in any order. Zero counts as one grid step
        below the smallest other value.
    losses : array of shape (n_curves, n_sizes, n_values)
        Held-out loss in any units, one curve for each fold and repeat. NaN marks a failed fit.
    """
    sizes, values, losses = _check_curves(sizes, values, losses)
    usable = np.isfinite(losses).any(axis=(0, 2))
    sizes, losses = sizes[usable], losses[:, usable]
    size = float(sizes.max())
    if len(values) == 1:
        return Trend(0.0, (-np.inf, np.inf), size, float(values[0]))

    knots = _log_values(values)
    grid = np.linspace(knots[0], knots[-1], _GRID_POINTS)
    weights = [_soft_minimum(_resample(knots, losses[:, i], grid)) for i in range(len(sizes))]
    offsets = np.log(sizes) - np.log(sizes).mean()
    heights, plausibility = _weigh_lines(grid, np.array(weights), offsets)

    slab = np.exp(-0.5 * (_SLOPES / _SLOPE_DEVIATION) ** 2)
    prior = (1 - _STILL_PROBABILITY) * slab / slab.sum()
    prior[len(_SLOPES) // 2] += _STILL_PROBABILITY
    posterior = plausibility * prior
    posterior /= posterior.sum()
    ends = np.clip(heights[:, None] + _SLOPES * offsets.max(), grid[0], grid[-1])
    end = float((posterior * ends).sum())
    value = 0.0 if values[0] == 0 and end < knots[:2].mean() else float(np.exp(end))
    if np.ptp(sizes) == 0:
        return Trend(0.0, (-np.inf, np.inf), size, value)
    exponent = round(float(posterior.sum(axis=0) @ _SLOPES), 12) + 0.0
    low, high = _central_interval(plausibility.sum(axis=0))
    return Trend(exponent, (min(low, exponent), max(high, exponent)), size, value)


def _check_curves(
    sizes: ArrayLike, values: ArrayLike, losses: ArrayLike
) -> tuple[Floats, Floats, Floats]:
    """Return the arrays with the values rising and distinct, and every failure as NaN."""
    sizes, values = finite_array(sizes, "sizes"), finite_array(values, "values")
    losses = np.asarray(losses, dtype=np.float64)
    if losses.ndim != 3 or (sizes.shape, values.shape) != (losses.shape[1:2], losses.shape[2:]):
        raise ValueError(
            f"losses must have shape (n_curves, {sizes.size}, {values.size}), got {losses.shape}"
        )
    if not np.isfinite(losses).any():
        raise ValueError("losses has no finite entry")
    if sizes.min() <= 0:
        raise ValueError(f"sizes must be positive, got {sizes.min():g}")
    require_non_negative(values, "values")
    values, first = np.unique(values, return_index=True)
    return sizes, values, np.where(np.isfinite(losses), losses, np.nan)[:, :, first]


def _log_values(values: Floats) -> Floats:
    logs = np.log(values[values > 0])
    if values[0] > 0:
        return logs
    step = np.ptp(logs) / (len(logs) - 1) if len(logs) > 1 else 1.0
    return np.concatenate([[logs[0] - step], logs])


def _resample(knots: Floats, curves: Floats, grid: Floats) -> Floats:
    """Interpolate one size's curves onto ``grid``. A failure counts as its curve's worst loss."""
    curves = curves[np.isfinite(curves).any(axis=1)]
    curves = np.where(np.isnan(curves), np.nanmax(curves, axis=1, keepdims=True), curves)
    curves = curves - curves.min(axis=1, keepdims=True)
    curves /= curves.max() or 1.0
    if len(knots) == 2:
        return np.array([np.interp(grid, knots, curve) for curve in curves])
    return np.asarray(Akima1DInterpolator(knots, curves, axis=1, method="makima")(grid))


def _soft_minimum(curves: Floats) -> Floats:
    """Weigh each grid point by ``exp(-excess loss / temperature)``.

    The temperature is the standard error of the differences among the points that carry the
    weight. For a parabola with a noisy tilt, the weights then spread exactly as its minimum does.
    """
    mean = curves.mean(axis=0)
    excess, noise = mean - mean.min(), curves - mean
    share = (1 / len(curves) + _SHARED_VARIANCE) / max(len(curves) - 1, 1)
    weights = np.full(len(mean), 1 / len(mean))
    for _ in range(12):
        variances = share * ((noise - (noise @ weights)[:, None]) ** 2).sum(axis=0)
        weights = np.exp(-excess / max(np.sqrt(variances @ weights), 1e-9))
        weights /= weights.sum()
    return weights


def _weigh_lines(grid: Floats, weights: Floats, offsets: Floats) -> tuple[Floats, Floats]:
    """Return heights at the mean log size, and the plausibility of each (height, slope)."""
    step = max(grid[1] - grid[0], _SCATTER / 4)
    reach = np.ceil((np.ptp(grid) / 2 + _MARGIN) / step)
    heights = grid.mean() + step * np.arange(-reach, reach + 1)
    total = np.zeros((len(heights), len(_SLOPES)))
    for offset, weight in zip(offsets, weights, strict=True):
        extended = np.interp(heights, grid, weight)
        blurred = gaussian_filter1d(extended, max(_SCATTER / step, 1), mode="nearest")
        # The floor keeps one freak size from ruling a line out.
        log_weight = np.log(blurred + 1e-6 * blurred.max() + 1e-300)
        total += np.interp(heights[:, None] + _SLOPES * offset, heights, log_weight)
    return heights, np.exp(total - total.max())


def _central_interval(mass: Floats) -> tuple[float, float]:
    below = (np.cumsum(mass) - mass / 2) / mass.sum()
    low, high = np.interp([(1 - _LEVEL) / 2, (1 + _LEVEL) / 2], below, _SLOPES)
    return float(low), float(high)
