"""Guess which columns will enter over the next few penalties. A wrong guess costs only time.

A column's *pressure* is its correlation with the residual over its L1 weight. It stays at zero
while that is at most l1, and between changes of support it is linear in l1.
"""

import numpy as np

from regscale.data.types import Floats, Indices

_CONFIDENCE = 2.0  # standard errors by which a guessed pressure is raised
_LEAST_ALLOWANCE, _MOST_ALLOWANCE = 0.01, 0.3
_TREND_STEPS = 4


class Outlook:
    """Extrapolates the pressures of the last run, and knows how well that has been working."""

    def __init__(self, pressure: Floats, positive: bool) -> None:
        self._positive = positive
        self._pressure, self._slope = pressure, np.zeros(len(pressure))
        self._level = self.entry = float(self._outward(pressure).max(initial=0))
        self.has_trend = False
        self._error = 0.1  # of a guessed pressure over l1, for each e-fold of l1
        self.overdue: Floats | None = None  # pressure over l1 in the solutions that were refused

    def scores(self, l1: float) -> Floats:
        """Score each column for a run that ends at ``l1``. Those above 1 may enter."""
        distance = max(np.log(self._level / l1), 0) if self._level > 0 else 0
        scores = self._guess(l1)
        if self.overdue is not None:
            np.maximum(scores, self.overdue, out=scores)
        scores += min(_LEAST_ALLOWANCE + _CONFIDENCE * self._error * distance, _MOST_ALLOWANCE)
        return scores

    def entering(self, l1: float) -> int:
        """Guess how many columns will have entered by ``l1``."""
        return int(np.count_nonzero(self._guess(l1) >= 1))

    def _guess(self, l1: float) -> Floats:
        return self._outward(self._pressure / l1 + (1 - self._level / l1) * self._slope)

    def learn(
        self, correlations: Floats, inverse_weight: Floats, l1: Floats, accepted: int
    ) -> None:
        """Take in the correlations of a run, which have a column for each l1."""
        self.overdue = None
        if accepted < len(l1):
            refused = self._outward(correlations[:, accepted : len(l1)] / l1[accepted:])
            self.overdue = refused.max(axis=1) * inverse_weight

        def measured(t: int) -> tuple[Floats, float]:
            if t < 0:
                return self._pressure, self._level
            return correlations[:, t] * inverse_weight, float(l1[t])

        last = len(l1) - 1
        (first, high), (middle, level), (pressure, low) = (
            measured(last - back * _TREND_STEPS) for back in (2, 1, 0)
        )
        if level > low > 0:
            self._slope, self.has_trend = (middle - pressure) / (level - low), True
            if high > level:
                miss = (first - middle) / (high - level) - self._slope
                spread = np.sqrt(miss @ miss / len(miss)) * (level - low) / low
                self._error = float(spread / np.log(level / low))
        self._pressure, self._level = pressure, low

    def _outward(self, pressure: Floats) -> Floats:
        """Keep the part of each pressure that could move a coefficient off zero."""
        return np.maximum(pressure, 0) if self._positive else np.abs(pressure)

    def best(self, candidates: Indices, scores: Floats, count: int) -> Indices:
        """Keep ``count`` candidates, first those that have already spoilt a solution."""
        rank = scores[candidates]
        if self.overdue is not None:
            overdue = self.overdue[candidates]
            rank = np.where(overdue > 1, overdue + rank.max(), rank)
        return np.sort(candidates[np.argpartition(-rank, count)[:count]])
