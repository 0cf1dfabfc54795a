"""Guess which columns will enter over the next few penalties. A wrong guess costs only time.

A column stays at zero while its correlation with the residual, over its L1 weight, is at most l1.
The strong rule bounds how fast that can change. Here its slope is measured instead, since between
changes of support it is about linear in l1.
"""

from math import log, sqrt

import numpy as np

from regscale._ext.screening import EntryLevels
from regscale.data.types import Floats, Indices
from regscale.solvers.cosines import Cosines

_CONFIDENCE = 2.0  # standard errors by which a guess is raised
_LEAST_ALLOWANCE, _MOST_ALLOWANCE = 0.01, 0.3
_TREND_STEPS = 4
_NONE: Indices = np.empty(0, dtype=np.intp)


class Screen:
    """Extrapolates the correlations of the last run, and knows how well that has been working."""

    def __init__(self, start: Cosines, levels: EntryLevels) -> None:
        self._levels, self._outputs = levels, len(start.lengths)
        self.entry = float(levels.of_sum(start.values, start.lengths).max(initial=0))
        # The residuals at the last three penalties that were measured, the newest last.
        self._cosines = np.tile(start.values[:, : levels.size], (3, 1, 1))
        self._lengths, self._l1 = np.tile(start.lengths, (3, 1)), [self.entry] * 3
        self.has_trend = False
        self._error = 0.1  # of a guess over l1, for each e-fold of l1
        self._violators, self._violations = _NONE, np.empty(0)  # in solutions that failed

    def scores(self, l1: float) -> Floats:
        """Score each column for a run that ends at ``l1``. Those above 1 may enter."""
        distance = log(max(self._l1[2] / l1, 1))
        scores = self._guess(l1)
        if len(self._violators):
            scores[self._violators] = np.maximum(scores[self._violators], self._violations)
        scores += min(_LEAST_ALLOWANCE + _CONFIDENCE * self._error * distance, _MOST_ALLOWANCE)
        return scores

    def entering(self, l1: float) -> int:
        """Guess how many columns will have entered by ``l1``."""
        return int(np.count_nonzero(self._guess(l1) >= 1))

    def _guess(self, l1: float) -> Floats:
        _, middle, last = self._l1
        beyond = (last - l1) / (middle - last) if self.has_trend else 0.0
        return self._levels_of_sum(-beyond / l1, (1 + beyond) / l1)

    def _levels_of_sum(self, *factors: float) -> Floats:
        """Return the entry levels of the last few residuals, each times its factor."""
        weights = self._lengths[-len(factors) :] * np.array(factors)[:, None]
        cosines = self._cosines[-len(factors) :].reshape(weights.size, -1)
        return self._levels.of_sum(cosines, weights.ravel())

    def doubtful(self, cosines: Cosines, l1: Floats) -> Floats:
        """Bound each column's entry level over l1, in a run. Only those above 1 can violate."""
        factors = cosines.lengths / l1.repeat(self._outputs)
        return self._levels.highest(cosines.values, factors, cosines.margin)

    def learn(self, cosines: Cosines, l1: Floats, violators: Indices, violations: Floats) -> None:
        """Take in a run, and some columns' entry levels over l1 in its solutions that failed."""
        self._violators, self._violations = violators, violations
        places = range(len(l1) - 1, -1, -_TREND_STEPS)[:3][::-1]
        kept, outputs = 3 - len(places), self._outputs
        if kept:
            self._cosines[:kept] = self._cosines[2]
            self._lengths[:kept], self._l1[:kept] = self._lengths[2], self._l1[2:] * kept
        for slot, place in enumerate(places, kept):
            rows = slice(place * outputs, (place + 1) * outputs)
            self._cosines[slot] = cosines.values[rows, : self._levels.size]
            self._lengths[slot], self._l1[slot] = cosines.lengths[rows], float(l1[place])
        first, middle, last = self._l1
        self.has_trend = middle > last > 0
        if self.has_trend and first > middle:
            bend = (middle - last) / (first - middle)
            miss = self._levels_of_sum(bend / last, -(1 + bend) / last, 1 / last)
            self._error = sqrt(miss @ miss / len(miss)) / log(middle / last)

    def best(self, candidates: Indices, scores: Floats, count: int) -> Indices:
        """Keep ``count`` candidates, first those that have already violated a KKT condition."""
        rank = scores.copy()
        sure = self._violations > 1
        rank[self._violators[sure]] = self._violations[sure] + scores[candidates].max()
        return np.sort(candidates[np.argpartition(-rank[candidates], count)[:count]])
