"""Risk against alpha at one training size, and how it carries over to other sizes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regscale.data.types import Floats
from regscale.penalties import Penalty

TINY = 1e-300  # stands for a risk of zero, in logarithms and ratios
_STEPS_PER_DECADE = 80


@dataclass(frozen=True, eq=False)
class RiskCurve:
    """Risk above the floor, with a row for each draw and a column for each falling alpha."""

    size: float
    alphas: Floats
    excess: Floats

    @cached_property
    def best(self) -> int:
        """The place of the least expected risk."""
        return int(np.argmin(self.excess.mean(axis=0)))

    @property
    def alpha(self) -> float:
        """The best alpha."""
        return float(self.alphas[self.best])

    @property
    def least(self) -> Floats:
        """Each draw's excess risk at the best alpha."""
        return self.excess[:, self.best]

    def at(self, alphas: Floats) -> Floats:
        """Interpolate in logarithms. Below the grid, a rising curve goes on rising."""
        if len(self.alphas) == 1:
            return np.repeat(self.excess, len(alphas), axis=1)
        return np.asarray(np.exp(self.log_at(alphas)))

    def log_at(self, alphas: Floats) -> Floats:
        """Return the logarithm of `at`, for a curve of two alphas or more."""
        knots, logs, rise = self._logarithms
        points = -np.log(np.maximum(alphas, TINY))
        places = np.interp(points, knots, np.arange(len(knots)))
        left = np.minimum(places.astype(np.intp), len(knots) - 2)
        low, high = logs.take(left, axis=1), logs.take(left + 1, axis=1)
        beyond = np.clip(points - knots[-1], 0, np.log(100)) / max(knots[-1] - knots[-2], TINY)
        return np.asarray(low + (places - left) * (high - low) + rise * beyond)

    @cached_property
    def _logarithms(self) -> tuple[Floats, Floats, Floats]:
        """Of one over alpha, of the excess, and of the mean's rise in the last step."""
        rise = np.diff(np.log(self.excess[:, -2:].mean(axis=0) + TINY)).clip(0)
        return -np.log(np.maximum(self.alphas, TINY)), np.log(self.excess + TINY), rise


def fine_grid(top: float, bottom: float) -> Floats:
    """Return falling alphas close enough to read a minimum from."""
    return np.geomspace(top, bottom, int(_STEPS_PER_DECADE * np.log10(top / bottom) + 1e-6) + 2)


def interpolate(below: RiskCurve, above: RiskCurve, size: float, power: float | None) -> RiskCurve:
    """Interpolate the log excess risk in the log size, at a fixed ``alpha / size**power``.

    At the penalty's `size_exponent`, theory has the excess fall as a power of the size. With None,
    the two curves share their alphas and the result keeps them.
    """
    share = np.log(size / below.size) / np.log(above.size / below.size)
    if power is None:
        alphas, low, high = below.alphas, np.log(below.excess + TINY), np.log(above.excess + TINY)
    else:
        shifts = [(size / each.size) ** power for each in (below, above)]
        known = np.concatenate([below.alphas * shifts[0], above.alphas * shifts[1]])
        alphas = fine_grid(known.max(), known.min())
        low, high = below.log_at(alphas / shifts[0]), above.log_at(alphas / shifts[1])
    return RiskCurve(size, alphas, np.exp(low + share * (high - low)))


def extrapolate(
    curve: RiskCurve, size: float, least: Floats, penalty: Penalty, power: float, alphas: Floats
) -> RiskCurve:
    """Move a curve to a size at which its least excess is ``least``, and read it at ``alphas``.

    Its valley follows ``size**power``, and deepens or flattens with that excess. But the bias of
    too strong a penalty on each row does not fall with more rows.
    """
    ratio, depth = size / curve.size, least.mean() / (curve.least.mean() + TINY)

    def rise(values: Floats) -> Floats:
        return np.asarray(np.maximum(curve.at(values).mean(axis=0) - curve.least.mean(), 0))

    valley = depth * rise(alphas / ratio**power)
    same_strength = alphas / ratio**penalty.summed
    bias = rise(same_strength) * (same_strength > curve.alpha) * (ratio > 1)
    # Past the measured alphas the valley is flat, and the bias must still order them.
    return RiskCurve(size, alphas, least[:, None] + np.maximum(valley, bias) + 1e-9 * bias)
