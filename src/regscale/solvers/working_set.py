"""Solve runs of penalties on a few columns, then check each run against them all in one product.

A column's *pressure* is its correlation with the residual over its L1 weight. A column outside
the working set is rightly zero while its pressure is at most l1.
"""

import numpy as np

from regscale.data.types import Floats, Indices
from regscale.solvers.descent import descend, feasible_start
from regscale.solvers.designs import Design
from regscale.solvers.options import Fit, FitOptions

_LONGEST_RUN = 24
_SHORTEST_RUN = 4
_FEWEST_NEWCOMERS = 96
_GROWTH = 0.75
_MARGIN = 0.85  # a column is taken in when its pressure is expected to reach this fraction of l1
_STEEPEST_STEP = 0.5  # a longer step in l1 is bridged, which keeps the support small on the way
_MOST_BRIDGES = 20


class WorkingSetPath:
    """The state of one path. Every solution before ``done`` is final."""

    def __init__(self, design: Design, options: FitOptions, start: Floats | None) -> None:
        self.design, self.options = design, options
        self.weights = options.penalty_weights(design.variance)
        self.usable = design.curvature > 0
        self.penalised = self.usable & (self.weights[0] > 0)
        self.inverse_weight = np.divide(
            1, self.weights[0], out=np.zeros(len(self.usable)), where=self.penalised
        )
        self.coef = feasible_start(start, design.curvature, options.positive)
        self.members = np.flatnonzero((self.usable & ~self.penalised) | (self.coef != 0))
        residuals = design.y[None]
        if len(self.members):
            design.load(self.members, np.arange(len(self.members)))
            residuals = design.residuals(self.coef[None, self.members])
        self.hardness = 0.0
        # The last pressures measured, signed; the l1 they belong to; and their slope in l1.
        self.pressure = self._pressures(residuals)[0]
        self.level = self.entry = float(self._outward(self.pressure).max(initial=0))
        self.slope = np.zeros(len(self.usable))
        self.overdue = np.zeros(len(self.usable))  # pressure over l1, in solutions that failed

    def solve(self, l1: Floats, l2: Floats) -> Fit:
        """Solve every pair of penalties, strongest first."""
        design = self.design
        fit = Fit(
            np.zeros((len(l1), len(self.usable))),
            np.full(len(l1), design.target_mean),
            np.zeros(len(l1)),
            np.ones(len(l1), dtype=bool),
            np.zeros(len(l1), dtype=np.intp),
        )
        l1, l2, places = _bridge(l1, l2, self.entry)
        done = tried = 0
        while done < len(l1) and self.usable.any():
            length, score = self._plan(l1[done:], tried - done)
            tried = done + length
            done += self._advance(l1[done:tried], l2[done:tried], score, fit, places[done:tried])
        return fit

    def _plan(self, l1: Floats, failed: int) -> tuple[int, Floats]:
        """Choose the longest run whose likely newcomers fit, and score the columns for it."""
        if l1[0] == 0:
            return min(len(l1), _LONGEST_RUN), np.where(self.usable, np.inf, 0)
        l1 = l1[l1 > 0]
        length = min(len(l1), _LONGEST_RUN)
        idle = self.coef == 0
        while True:
            last = l1[length - 1]
            expected = self._outward(self.pressure + (last - self.level) * self.slope) / last
            score = np.maximum(expected, self.overdue)
            crowded = np.count_nonzero(idle & (score > _MARGIN)) > self._room()
            if not crowded or length <= _SHORTEST_RUN:
                return length, score
            length = max(length * 2 // 3, _SHORTEST_RUN)

    def _room(self) -> int:
        return _FEWEST_NEWCOMERS + int(_GROWTH * np.count_nonzero(self.coef))

    def _admit(self, score: Floats, stalled: bool) -> Indices:
        """Bring in the best-scoring outsiders, and return the slots that they took."""
        outside = np.ones(len(score), dtype=bool)
        outside[self.members] = False
        newcomers = np.flatnonzero(outside & (score > _MARGIN))
        room = self._room()
        if len(newcomers) > room and np.isfinite(score).all():
            # Columns that have already spoilt a solution come first.
            rank = np.where(self.overdue > 1, self.overdue + score.max(), score)[newcomers]
            newcomers = np.sort(newcomers[np.argpartition(-rank, room)[:room]])
        elif len(self.members) + len(newcomers) == 0:
            newcomers = np.flatnonzero(self.usable)[:1]
        members = self.members
        idle = (self.coef[members] == 0) & (score[members] < _MARGIN) & self.penalised[members]
        # Without progress nobody leaves, so the set grows and the loop must end.
        vacant = np.flatnonzero(idle & (not stalled))[: len(newcomers)]
        members[vacant] = newcomers[: len(vacant)]
        self.members = np.concatenate([members, newcomers[len(vacant) :]])
        return np.concatenate([vacant, np.arange(len(members), len(self.members))])

    stalled = False

    def _advance(self, l1: Floats, l2: Floats, score: Floats, fit: Fit, places: Indices) -> int:
        """Solve one run, store the solutions that hold for every column, and count them."""
        design, options = self.design, self.options
        slots = self._admit(score, self.stalled)
        members = self.members
        run = descend(
            design.load(members, slots),
            l1,
            l2,
            (self.weights[0][members], self.weights[1][members]),
            self.coef[members],
            options,
            design.largest_factor,
            self.hardness,
        )
        self.hardness = run.hardness
        gaps, clear = run.gaps, np.ones(len(l1), dtype=bool)
        if len(members) < np.count_nonzero(self.usable):
            pressures = self._pressures(design.residuals(run.coefs))
            self._learn_trend(pressures, l1)
            outward = self._outward(pressures)
            outward[:, members] = 0
            # Shrinking the dual point by this factor makes it feasible for the outsiders too.
            # The dual is concave and is zero at zero, so it keeps at least that share of its value.
            shrink = l1 / np.maximum(outward.max(axis=1), l1)
            gaps = shrink * gaps + (1 - shrink) * run.objectives
            clear = shrink == 1
        converged = gaps <= run.allowed
        final = converged | clear
        count = len(l1) if final.all() else int(np.argmin(final))
        self.overdue = np.zeros(len(self.usable))
        if count < len(l1):
            self.overdue = (outward[count:] / l1[count:, None]).max(axis=0)
        self.stalled = count == 0
        self.coef[members] = run.coefs[min(count, len(l1) - 1)]
        keep = np.flatnonzero(places[:count] >= 0)
        rows = places[keep]
        fit.coefs[rows[:, None], members] = run.coefs[keep]
        fit.intercepts[rows] -= run.coefs[keep] @ design.mean[members]
        fit.gaps[rows], fit.converged[rows] = gaps[keep], converged[keep]
        fit.iterations[rows] = run.iterations[keep]
        return count

    def _learn_trend(self, pressures: Floats, l1: Floats) -> None:
        earlier = max(len(l1) - 4, 0)
        pressure, level = (
            (pressures[earlier], l1[earlier]) if len(l1) > 1 else (self.pressure, self.level)
        )
        if level > l1[-1]:
            self.slope = (pressures[-1] - pressure) / (l1[-1] - level)
        self.pressure, self.level = pressures[-1].copy(), l1[-1]

    def _pressures(self, residuals: Floats) -> Floats:
        correlations = self.design.correlations(residuals)
        correlations *= self.inverse_weight
        return correlations

    def _outward(self, pressures: Floats) -> Floats:
        """Keep the part of each pressure that could move a coefficient off zero."""
        return np.maximum(pressures, 0) if self.options.positive else np.abs(pressures)


def _bridge(l1: Floats, l2: Floats, entry: float) -> tuple[Floats, Floats, Indices]:
    """Insert penalties into long steps. Returns each one's place in the given list, or -1."""
    above = np.minimum(np.append(entry, l1[:-1]), entry)
    long_steps = np.flatnonzero((l1 > 0) & (l1 < _STEEPEST_STEP * above))
    places = np.arange(len(l1))
    for t in long_steps[::-1]:
        count = min(int((np.log(l1[t]) - np.log(above[t])) / np.log(_STEEPEST_STEP)), _MOST_BRIDGES)
        bridges = np.geomspace(above[t], l1[t], count + 2)[1:-1]
        l1 = np.insert(l1, t, bridges)
        l2 = np.insert(l2, t, np.full(count, l2[t]))
        places = np.insert(places, t, np.full(count, -1))
    return l1, l2, places
