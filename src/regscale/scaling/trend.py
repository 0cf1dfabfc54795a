"""How the best value of a hyperparameter moves with the number of training rows.

The minima of validation curves are too noisy to draw a line through. Instead each size gives a
soft minimum: a weight ``exp(-excess loss / temperature)`` for every log value, as broad as the
noise in the curves. A line of log value against log size is as plausible as the product of the
weights that it passes through. So a flat curve says nothing, and a plateau or a minimum on the
grid's edge only says on which side the line passes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # whose subpackages load on first use
from numpy.typing import ArrayLike

from regscale.data.results import describe
from regscale.data.types import Floats
from regscale.data.validation import check_number, finite_array, require_non_negative

_LEVEL = 0.9
_UNKNOWN = (-np.inf, np.inf)
_SLOPES = np.linspace(-3.0, 3.0, 151)
_GRID_POINTS = 161
_TIE = 1e-10  # as a share of the range of the losses
# Log values this far past the grid's ends stand for "somewhere beyond the edge".
_MARGIN = 3.0
# Curves from folds and repeats share rows, so this part of their variance never averages out.
# It is Nadeau and Bengio's ratio of test rows to training rows, for five folds.
_SHARED_VARIANCE = 0.25
# The temperature of the estimate, in standard errors; the interval's is one. A softer minimum is
# steadier, and leans away from the curve's steeper side, where a mistake costs more.
_SOFTNESS = 1.5
# No power law is exact: the scatter of the log best value about its line. A lone curve shows no
# noise to soften its minimum, so its scatter must cover that too.
_SCATTER = 0.15
_LONE_CURVE_SCATTER = 0.6
# The prior on the slope, as (probability, mean, deviation): the best value stays put, or it moves
# toward closer fits about as fast as complexity usually grows, or it does anything at all.
_PRIOR = ((0.4, 0.0, 0.1), (0.5, 0.7, 0.3), (0.1, 0.0, 1.0))


@dataclass(frozen=True, repr=False)
class Trend:
    """A power law for the best value: ``value * (n / size) ** exponent``.

    Attributes
    ----------
    exponent : float
        Slope of the log best value on the log size, shrunk toward zero within `interval`.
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


class _SoftMinimum(NamedTuple):
    grid: Floats
    weights: Floats
    scatter: float


def estimate_trend(
    sizes: ArrayLike, values: ArrayLike, losses: ArrayLike, *, flexible: int = 0
) -> Trend:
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
    flexible : {0, 1, -1}
        1 if larger values fit the training rows more closely, -1 if smaller ones do, 0 if that is
        not known. More rows support closer fits, so a slope that way needs less evidence.
    """
    sizes, values, losses = _check_curves(sizes, values, losses)
    size = float(sizes[-1])
    if len(values) == 1:
        return Trend(0.0, _UNKNOWN, size, float(values[0]))
    knots = _log_values(values)
    curves = [_resample(knots, losses[:, i]) for i in range(len(sizes))]
    minima, sharper = zip(*(_soft_minima(*c, (_SOFTNESS, 1.0)) for c in curves), strict=True)
    centre = minima[-1].weights @ minima[-1].grid
    value = 0.0 if values[0] == 0 and centre < knots[:2].mean() else float(np.exp(centre))
    if sizes[0] == size:
        return Trend(0.0, _UNKNOWN, size, value)
    low, high = _central_interval(_weigh_slopes(sharper, sizes))
    # Curves that allow steep slopes both ways support none, and the prior must not supply one.
    exponent = 0.0 if low < -1 and high > 1 else _shrink(_weigh_slopes(minima, sizes), flexible)
    return Trend(min(max(exponent, low), high), (low, high), size, value)


def _check_curves(
    sizes: ArrayLike, values: ArrayLike, losses: ArrayLike
) -> tuple[Floats, Floats, Floats]:
    """Return rising sizes and distinct rising values, less those at which every fit failed."""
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
    known = np.isfinite(losses)
    rows, columns = (np.flatnonzero(known.any(axis=axes)) for axes in ((0, 2), (0, 1)))
    rows = rows[np.argsort(sizes[rows])]
    columns = columns[np.unique(values[columns], return_index=True)[1]]
    return sizes[rows], values[columns], losses[:, rows][:, :, columns]


def _log_values(values: Floats) -> Floats:
    logs = np.log(values[values > 0])
    if values[0] > 0:
        return logs
    step = np.ptp(logs) / (len(logs) - 1) if len(logs) > 1 else 1.0
    return np.concatenate([[logs[0] - step], logs])


def _resample(knots: Floats, curves: Floats) -> tuple[Floats, Floats]:
    """Return an even grid of log values, and one size's curves on it, scaled to [0, 1].

    A failure says nothing about the loss: 200 neighbours may fail on 100 rows and be best on
    10,000. So the grid ends where the failures begin, and gaps inside it are bridged.
    """
    known = np.isfinite(curves)
    worked = knots[known.any(axis=0)]
    curves = np.array(
        [np.interp(worked, knots[k], c[k]) for c, k in zip(curves, known, strict=True) if k.any()]
    )
    curves -= curves.min(axis=1, keepdims=True)
    curves /= curves.max() or 1.0
    grid = np.linspace(worked[0], worked[-1], _GRID_POINTS)
    if len(worked) < 3:
        return grid, np.array([np.interp(grid, worked, curve) for curve in curves])
    return grid, scipy.interpolate.Akima1DInterpolator(worked, curves, axis=1, method="makima")(
        grid
    )


def _soft_minima(grid: Floats, curves: Floats, softness: Sequence[float]) -> list[_SoftMinimum]:
    """Weigh each grid point by ``exp(-excess loss / temperature)``, for each ``softness``.

    The temperature is that many standard errors of the differences among the points that carry
    the weight. At one, for a parabola with a noisy tilt, the weights spread as its minimum does.
    """
    mean = curves.mean(axis=0)
    excess, noise = mean - mean.min(), curves - mean
    # A plateau is one model over and over. Counting points by how fast the curves change there
    # keeps its length, which is an accident of the grid, from dragging the minimum toward it.
    speed = (
        scipy.ndimage.gaussian_filter1d(np.linalg.norm(np.gradient(curves, axis=1), axis=0), 3)
        + _TIE
    )
    novelty = np.minimum(speed / speed[excess < _TIE].min(), 1)
    share = (1 / len(curves) + _SHARED_VARIANCE) / max(len(curves) - 1, 1)
    weights = np.tile(novelty / novelty.sum(), (len(softness), 1))
    for _ in range(12):
        differences = noise - (weights @ noise.T)[:, :, None]
        variances = share * np.einsum("sij,sij->sj", differences, differences)
        temperatures = softness * np.sqrt((variances * weights).sum(axis=1)) + _TIE
        weights = novelty * np.exp(-excess / temperatures[:, None])
        weights /= weights.sum(axis=1, keepdims=True)
    scatter = _SCATTER if len(curves) > 1 else _LONE_CURVE_SCATTER
    return [_SoftMinimum(grid, each, scatter) for each in weights]


def _weigh_slopes(minima: Sequence[_SoftMinimum], sizes: Floats) -> Floats:
    """Return the plausibility of each of `_SLOPES`, summed over the heights of its lines."""
    grids = np.array([minimum.grid for minimum in minima])
    heights = np.linspace(grids.min() - _MARGIN, grids.max() + _MARGIN, 2 * _GRID_POINTS)
    step = heights[1] - heights[0]
    offsets = np.log(sizes) - np.log(sizes).mean()
    total = np.zeros((len(_SLOPES), len(heights)))
    for offset, (grid, weights, scatter) in zip(offsets, minima, strict=True):
        # A sharp minimum on a narrow grid may fall between two heights: give it to the nearest.
        extended = np.interp(heights, grid, weights)
        nearest = np.rint((grid - heights[0]) / step).astype(np.intp)
        np.maximum.at(extended, nearest, weights)
        blurred = scipy.ndimage.gaussian_filter1d(extended, max(scatter / step, 1), mode="nearest")
        # The floor keeps one freak size from ruling a line out.
        log_weight = np.log(blurred + 1e-6 * blurred.max())
        total += np.interp(heights + _SLOPES[:, None] * offset, heights, log_weight)
    return np.asarray(np.exp(total - total.max()).sum(axis=1))


def _shrink(evidence: Floats, flexible: int) -> float:
    """Return the posterior mean slope, held between zero and what the evidence alone gives."""
    prior = sum(
        probability / deviation * np.exp(-0.5 * ((_SLOPES - side * mean) / deviation) ** 2)
        for probability, mean, deviation in _PRIOR
        for side in ([flexible] if flexible else [-1, 1])
    )
    alone, shrunk = (np.average(_SLOPES, weights=w) for w in (evidence, evidence * prior))
    return float(np.clip(shrunk, min(alone, 0), max(alone, 0)))


def _central_interval(mass: Floats) -> tuple[float, float]:
    below = (np.cumsum(mass) - mass / 2) / mass.sum()
    low, high = np.interp([(1 - _LEVEL) / 2, (1 + _LEVEL) / 2], below, _SLOPES)
    return float(low), float(high)
