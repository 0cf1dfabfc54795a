"""Solve runs of penalties on a few columns, then check each run against them all in one product."""

import numpy as np

from regscale._ext.screening import greatest_pressures
from regscale.data.types import Floats, Indices
from regscale.solvers.options import Fit, FitOptions
from regscale.solvers.quadratic.descent import Run, descend, feasible_start
from regscale.solvers.quadratic.designs import Design
from regscale.solvers.quadratic.screening import Outlook

_RUN_LENGTHS = (8, 16, 24, 32)  # whole panels of the product that checks a run
_FEWEST_NEWCOMERS = 48
_STEEPEST_STEP = 0.5  # a longer step in l1 is bridged, which keeps the support small on the way
_MOST_BRIDGES = 20


class WorkingSetPath:
    """The state of one path: the working columns, their coefficients, and who may join next."""

    def __init__(self, design: Design, options: FitOptions, start: Floats | None) -> None:
        self.design, self.options = design, options
        self.weights = options.penalty.weights(design.variance)
        self.usable = design.curvature > 0
        self.penalised = self.usable & (self.weights[0] > 0)
        self.inverse_weight = self.penalised / np.where(self.penalised, self.weights[0], 1)
        start = feasible_start(start, design.curvature, options.penalty.positive)
        self.members = np.flatnonzero((self.usable & ~self.penalised) | (start != 0))
        self.coef = start[self.members]
        residual = design.y[None]
        if len(self.members):
            design.load(self.members, np.arange(len(self.members)))
            residual = design.residuals(self.coef[None])
        pressure = design.correlations(residual)[:, 0] * self.inverse_weight
        self.outlook = Outlook(pressure, options.penalty.positive)
        self.hardness = 0.0
        self.stalled = False  # whether the last run gave no solution

    def solve(self, l1: Floats, l2: Floats) -> Fit | None:
        """Solve every pair of penalties, strongest first.

        Gives up, with ``None``, on seeing that the whole Gram matrix would be cheaper.
        """
        fit = Fit(
            _zeros(len(l1), len(self.usable)),
            np.full(len(l1), self.design.target_mean),
            np.zeros(len(l1)),
            np.ones(len(l1), dtype=bool),
            np.zeros(len(l1), dtype=np.intp),
        )
        l1, l2, places = _bridge(l1, l2, self.outlook.entry)
        done = 0
        while done < len(l1) and self.usable.any():
            if self._gram_is_cheaper(l1[done:]):
                return None
            length, slots = self._plan(l1[done:])
            part = slice(done, done + length)
            run = self._descend(slots, l1[part], l2[part])
            gaps = self._check(run, l1[part])
            self._store(fit, run, gaps, places[done : done + len(gaps)])
            self.coef = run.coefs[min(len(gaps), length - 1)]
            self.stalled = len(gaps) == 0
            done += len(gaps)
        return fit

    def _gram_is_cheaper(self, l1: Floats) -> bool:
        if not self.design.may_form_gram or not (self.outlook.has_trend or l1[-1] == 0):
            return False
        final = self.outlook.entering(l1[-1]) if l1[-1] > 0 else len(self.usable)
        return self.design.rows_cost(len(self.members), final, len(l1)) > len(self.usable) / 2

    def _plan(self, l1: Floats) -> tuple[int, Indices]:
        """Choose the longest run whose likely newcomers fit, and admit them."""
        outside = self.usable.copy()
        outside[self.members] = False
        if l1[0] == 0:
            return len(l1), self._admit(np.flatnonzero(outside), np.empty(0, dtype=np.intp))
        support = int(np.count_nonzero(self.coef))
        room = self.design.spare_columns(len(self.members))
        if not self.outlook.has_trend:
            room = min(room, _FEWEST_NEWCOMERS)
        lengths = sorted({min(length, int(np.count_nonzero(l1))) for length in _RUN_LENGTHS})
        for trial in lengths:
            trial_scores = self.outlook.scores(l1[trial - 1])
            likely = np.flatnonzero(outside & (trial_scores > 1))
            if trial > lengths[0] and len(likely) > room:
                break
            length, scores, newcomers = trial, trial_scores, likely
        limit = max(room, _FEWEST_NEWCOMERS) + support // 2
        if len(newcomers) > limit:
            newcomers = self.outlook.best(newcomers, scores, limit)
        elif len(newcomers) + len(self.members) == 0:
            newcomers = np.flatnonzero(self.usable)[:1]
        idle = (self.coef == 0) & (scores[self.members] < 1) & self.penalised[self.members]
        # Without progress nobody leaves, so the set grows and the loop must end.
        return length, self._admit(newcomers, np.flatnonzero(idle & (not self.stalled)))

    def _admit(self, newcomers: Indices, vacant: Indices) -> Indices:
        """Put the newcomers in vacant slots, then in new ones. Returns the slots, rising."""
        members, coef, size = self.members, self.coef, len(self.members)
        values = np.zeros(len(newcomers))
        if size > len(vacant) > len(newcomers) + size // 4:
            # So many slots would stay idle that it pays to move the last members down.
            size -= len(vacant) - len(newcomers)
            moved = np.setdiff1d(np.arange(size, len(members)), vacant, assume_unique=True)
            newcomers, values = np.append(newcomers, members[moved]), np.append(values, coef[moved])
        vacant = vacant[vacant < size][: len(newcomers)]
        added = len(newcomers) - len(vacant)
        slots = np.concatenate([vacant, np.arange(size, size + added)])
        self.members = np.concatenate([members[:size], newcomers[:added]])
        self.coef = np.concatenate([coef[:size], values[:added]])
        self.members[slots], self.coef[slots] = newcomers, values
        return slots

    def _descend(self, slots: Indices, l1: Floats, l2: Floats) -> Run:
        design, members = self.design, self.members
        weights = self.weights[0][members], self.weights[1][members]
        storage = design.load(members, slots)
        run = descend(
            storage, l1, l2, weights, self.coef, self.options, design.largest_factor, self.hardness
        )
        self.hardness = run.hardness
        return run

    def _check(self, run: Run, l1: Floats) -> Floats:
        """Return the full problem's gaps, up to the first solution that outsiders spoil."""
        if len(self.members) == np.count_nonzero(self.usable):
            return run.gaps
        correlations = self.design.correlations(self.design.residuals(run.coefs))
        outsiders = self.inverse_weight.copy()
        outsiders[self.members] = 0
        greatest = greatest_pressures(correlations, outsiders, self.options.penalty.positive)[
            : len(l1)
        ]
        # Shrinking the dual point by this factor makes it feasible for the outsiders too. The
        # dual is concave and is zero at zero, so it keeps at least that share of its value.
        shrink = l1 / np.maximum(greatest, l1)
        gaps = shrink * run.gaps + (1 - shrink) * run.objectives
        spoilt = np.flatnonzero((shrink < 1) & (gaps > run.allowed))
        accepted = int(spoilt[0]) if len(spoilt) else len(l1)
        self.outlook.learn(correlations, self.inverse_weight, l1, accepted)
        return gaps[:accepted]

    def _store(self, fit: Fit, run: Run, gaps: Floats, places: Indices) -> None:
        keep = np.flatnonzero(places >= 0)
        rows, coefs = places[keep], run.coefs[keep]
        used = np.flatnonzero(coefs.any(axis=0))
        fit.coefs[rows[:, None], self.members[used]] = coefs[:, used]
        fit.intercepts[rows] -= coefs @ self.design.mean[self.members]
        fit.gaps[rows], fit.converged[rows] = gaps[keep], gaps[keep] <= run.allowed[keep]
        fit.iterations[rows] = run.iterations[keep]


def _zeros(height: int, width: int) -> Floats:
    """Allocate the result: filled, so that it gets huge pages, unless it is vast and best lazy."""
    return np.full((height, width), 0.0) if height * width < 2**22 else np.zeros((height, width))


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
