"""Guess which columns will enter over the next few penalties. A wrong guess costs only time.

A column stays at zero while its correlation with the residual, over its L1 weight, is at most l1.
The strong rule bounds how fast that can change. Here its slope is measured instead, since between
changes of support it is about linear in l1.
"""

import numpy as np

from regscale.data.types import Floats, Indices
from regscale.penalties import Penalty

_CONFIDENCE = 2.0  # standard errors by which a guess is raised
_LEAST_ALLOWANCE, _MOST_ALLOWANCE = 0.01, 0.3
_TREND_STEPS = 4


class Screen:
    """Extrapolates the correlations of the last run, and knows how well that has been working.

    Correlations have the axes (column, output). ``inverse_weight`` is zero for unpenalised columns.
    """

    def __init__(self, correlations: Floats, penalty: Penalty, inverse_weight: Floats) -> None:
        self._penalty, self._inverse_weight = penalty, inverse_weight
        self._last, self._slope = correlations.copy(), np.zeros(correlations.shape)
        self._level = self.entry = float(self._entry_levels(correlations).max(initial=0))
        self.has_trend = False
        self._error = 0.1  # of a guess over l1, for each e-fold of l1
        self._violations: Floats | None = None  # entry level over l1, in solutions that failed

    def _entry_levels(self, correlations: Floats) -> Floats:
        """Return the l1 at which each column would enter. Axes before the outputs' are kept."""
        return self._penalty.entry_levels(correlations, self._inverse_weight)

    def scores(self, l1: float) -> Floats:
        """Score each column for a run that ends at ``l1``. Those above 1 may enter."""
        distance = max(np.log(self._level / l1), 0) if self._level > 0 else 0
        scores = self._guess(l1)
        if self._violations is not None:
            np.maximum(scores, self._violations, out=scores)
        scores += min(_LEAST_ALLOWANCE + _CONFIDENCE * self._error * distance, _MOST_ALLOWANCE)
        return scores

    def entering(self, l1: float) -> int:
        """Guess how many columns will have entered by ``l1``."""
        return int(np.count_nonzero(self._guess(l1) >= 1))

    def _guess(self, l1: float) -> Floats:
        return self._entry_levels(self._last / l1 + (1 - self._level / l1) * self._slope)

    def learn(self, correlations: Floats, l1: Floats, accepted: int) -> None:
        """Take in a run's correlations, as (column, penalty, output), and how many held."""
        self._violations = None
        if accepted < len(l1):
            levels = self._entry_levels(correlations[:, accepted:])
            self._violations = (levels / l1[accepted:]).max(axis=1)

        def measured(t: int) -> tuple[Floats, float]:
            return (self._last, self._level) if t < 0 else (correlations[:, t].copy(), float(l1[t]))

        end = len(l1) - 1
        (first, high), (middle, level), (last, low) = (
            measured(end - back * _TREND_STEPS) for back in (2, 1, 0)
        )
        if level > low > 0:
            self._slope, self.has_trend = (middle - last) / (level - low), True
            if high > level:
                miss = self._entry_levels(np.abs((first - middle) / (high - level) - self._slope))
                spread = np.sqrt(miss @ miss / len(miss)) * (level - low) / low
                self._error = float(spread / np.log(level / low))
        self._last, self._level = last, low

    def best(self, candidates: Indices, scores: Floats, count: int) -> Indices:
        """Keep ``count`` candidates, first those that have already violated a KKT condition."""
        rank = scores[candidates]
        if self._violations is not None:
            violations = self._violations[candidates]
            rank = np.where(violations > 1, violations + rank.max(), rank)
        return np.sort(candidates[np.argpartition(-rank, count)[:count]])
