"""Solve runs of penalties on a few columns, then check each run against them all in one product."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from regscale._ext.screening import EntryLevels
from regscale.data.types import Floats, Indices, Mask
from regscale.solvers.cosines import Cosines
from regscale.solvers.designs import Design
from regscale.solvers.options import Fit, FitOptions, concatenate
from regscale.solvers.screening import Screen

_RUN_LENGTHS = (8, 16, 24, 32)  # whole panels of the product that checks a run
_FEWEST_NEWCOMERS = 48
_STEEPEST_STEP = 0.5  # a longer step in l1 is bridged, which keeps the support small on the way
_MOST_BRIDGES = 20
_NONE: Indices = np.empty(0, dtype=np.intp)
_ROUNDING = 1e-9  # of a correlation, relative to l1


@dataclass(frozen=True, eq=False)
class Run:
    """Solutions for a run of penalties, on some columns."""

    fit: Fit  # its intercepts are at the mean row
    objectives: Floats
    allowed: Floats  # the largest gaps that count as converged


class Subproblem(ABC):
    """The problem of one loss, restricted to the working set."""

    design: Design
    outputs: tuple[int, ...] = ()  # the shape of one intercept
    longest_run: int = _RUN_LENGTHS[-1]
    largest_set: float = np.inf  # beyond this many columns, it would rather have them all

    @abstractmethod
    def first_residuals(self, members: Indices, coef: Floats) -> Floats:
        """Return minus the gradient at the start, scaled as the design's rows, for each output."""

    @abstractmethod
    def solve(
        self, members: Indices, slots: Indices, coef: Floats, l1: Floats, l2: Floats, checked: bool
    ) -> Run:
        """Solve from ``coef``. Only the members at ``slots`` differ from the last call's.

        A run that is ``checked`` will be asked for its residuals.
        """

    @abstractmethod
    def residuals(self, run: Run) -> Floats:
        """Return the residuals of the last run, with a row for each penalty and output."""

    def resume(self, run: Run, place: int) -> None:  # noqa: B027
        """Go on from one of the last run's solutions."""

    def spare_columns(self, size: int) -> int:
        """Count the newcomers to a set of ``size`` that cost as much as one more run would."""
        return self.design.spare_columns(size)

    def longest_full_run(self, coef: Floats) -> float:
        """Count the penalties of an L1 path that one run on all the columns may take."""
        return np.inf

    def yields_to_gram(self, size: int, screen: Screen, l1: Floats) -> bool:
        """Say whether the whole Gram matrix would finish the path at less cost."""
        return False


class WorkingSetPath:
    """The state of one path: the working columns, their coefficients, and who may join next."""

    def __init__(
        self,
        subproblem: Subproblem,
        options: FitOptions,
        start: Floats | None,
        cosines: Cosines | None = None,
    ) -> None:
        """``cosines`` are those at the start, if they are known."""
        self.subproblem, self.penalty = subproblem, options.penalty
        self.design = design = subproblem.design
        weight = options.penalty.weights(design.variance)[0]
        self.usable = design.curvature > 0
        self.n_usable = int(np.count_nonzero(self.usable))
        self.penalised = self.usable & (weight > 0)
        self.inverse_weight = self.penalised / np.where(self.penalised, weight, 1)
        start = np.zeros((*subproblem.outputs, len(weight))) if start is None else start
        start = feasible_start(start, design.curvature, options.penalty.positive)
        self.members = np.flatnonzero((self.usable & ~self.penalised) | _in_use(start))
        self.members = self._whole_blocks(self.members)
        self.coef = start[..., self.members]
        self._first_cosines = cosines
        self.stalled = False  # whether the last run gave no solution

    def solve(self, l1: Floats, l2: Floats) -> Fit | None:
        """Solve every pair of penalties, strongest first.

        Gives up, with ``None``, on seeing that the whole Gram matrix would be cheaper.
        """
        coefs = _zeros((len(l1), *self.subproblem.outputs, len(self.usable)))
        self.screen = self._first_screen(int(np.count_nonzero(l1)))
        l1, l2, places = _bridge(l1, l2, self.screen.entry)
        parts, done = [], 0
        while done < len(l1):
            if self.subproblem.yields_to_gram(len(self.members), self.screen, l1[done:]):
                return None
            length, slots = self._plan(l1[done:])
            if (order := self.design.best_order(self.members)) is not None:
                self.members, self.coef = self.members[order], self.coef[..., order]
                slots = np.arange(len(order), dtype=np.intp)
            part = slice(done, done + length)
            checked = len(self.members) < self.n_usable
            run = self.subproblem.solve(self.members, slots, self.coef, l1[part], l2[part], checked)
            gaps = self._check(run, l1[part]) if checked else run.fit.gaps
            parts.append(self._store(coefs, run, gaps, places[done : done + len(gaps)]))
            self.coef = run.fit.coefs[min(len(gaps), length - 1)]
            self.subproblem.resume(run, min(len(gaps), length - 1))
            self.stalled = len(gaps) == 0
            done += len(gaps)
        return replace(concatenate(parts), coefs=coefs)

    def _first_screen(self, n_penalties: int) -> Screen:
        design, outputs, cosines = self.design, prod(self.subproblem.outputs), self._first_cosines
        if self.subproblem.largest_set > 0:
            design.expect(n_penalties * outputs)
        if cosines is None:
            cosines = design.cosines(self.subproblem.first_residuals(self.members, self.coef))
        reach, blocks = design.norms * self.inverse_weight, self.penalty.block_labels(slice(None))
        return Screen(cosines, EntryLevels(reach, blocks, outputs, self.penalty.positive))

    def _plan(self, l1: Floats) -> tuple[int, Indices]:
        """Choose the longest run whose likely newcomers fit, and admit them."""
        outside = self.usable.copy()
        outside[self.members] = False
        if l1[0] == 0 or len(self.members) >= min(self.n_usable, self.subproblem.largest_set):
            return self._take_all(l1, outside)
        used = _in_use(self.coef)
        room = self.subproblem.spare_columns(len(self.members))
        if not self.screen.has_trend:
            room = min(room, _FEWEST_NEWCOMERS)
        most = min(self.subproblem.longest_run, int(np.count_nonzero(l1)))
        lengths = sorted({min(length, most) for length in _RUN_LENGTHS})
        for trial in lengths:
            trial_scores = self.screen.scores(l1[trial - 1])
            likely = np.flatnonzero(outside & (trial_scores > 1))
            if trial > lengths[0] and len(likely) > room:
                break
            length, scores, newcomers = trial, trial_scores, likely
        limit = max(room, _FEWEST_NEWCOMERS) + int(np.count_nonzero(used)) // 2
        if len(newcomers) > limit:
            newcomers = self.screen.best(newcomers, scores, limit)
        elif len(newcomers) + len(self.members) == 0:
            newcomers = np.flatnonzero(self.usable)[:1]
        newcomers = self._whole_blocks(newcomers)
        newcomers = newcomers[outside[newcomers]]
        if (companions := self.penalty.companions(self.members[used])) is not None:
            used = companions[self.members]
        idle = ~used & (scores[self.members] < 1) & self.penalised[self.members]
        # Without progress nobody leaves, so the set grows and the loop must end.
        vacant = np.flatnonzero(idle & (not self.stalled))
        if len(self.members) + max(len(newcomers) - len(vacant), 0) > self.subproblem.largest_set:
            return self._take_all(l1, outside)
        return length, self._admit(newcomers, vacant)

    def _take_all(self, l1: Floats, outside: Mask) -> tuple[int, Indices]:
        length = min(len(l1), self.subproblem.longest_full_run(self.coef)) if l1[0] else len(l1)
        return int(length), self._admit(np.flatnonzero(outside), _NONE)

    def _whole_blocks(self, columns: Indices) -> Indices:
        companions = self.penalty.companions(columns)
        return columns if companions is None else np.flatnonzero(companions & self.usable)

    def _admit(self, newcomers: Indices, vacant: Indices) -> Indices:
        """Put the newcomers in vacant slots, then in new ones. Returns the slots, rising."""
        members, coef, size = self.members, self.coef, len(self.members)
        values = np.zeros((*coef.shape[:-1], len(newcomers)))
        if size > len(vacant) > len(newcomers) + size // 4:
            # So many slots would stay idle that it pays to move the last members down.
            size -= len(vacant) - len(newcomers)
            moved = np.setdiff1d(
                np.arange(size, len(members), dtype=np.intp), vacant, assume_unique=True
            )
            newcomers = np.append(newcomers, members[moved])
            values = np.append(values, coef[..., moved], axis=-1)
        vacant = vacant[vacant < size][: len(newcomers)]
        added = len(newcomers) - len(vacant)
        slots = np.concatenate([vacant, np.arange(size, size + added, dtype=np.intp)])
        self.members = np.concatenate([members[:size], newcomers[:added]])
        self.coef = np.concatenate([coef[..., :size], values[..., :added]], axis=-1)
        self.members[slots], self.coef[..., slots] = newcomers, values
        return slots

    def _check(self, run: Run, l1: Floats) -> Floats:
        """Return the full problem's gaps, up to the first solution that another column violates."""
        residuals = self.subproblem.residuals(run)
        cosines = self.design.cosines(residuals)
        bounds = self.screen.doubtful(cosines, l1)
        bounds[self.members] = 0
        # Only some of an idle block's columns may have given up their slots.
        doubtful = self._whole_blocks((bounds > 1).nonzero()[0])
        if len(doubtful) == 0:
            self.screen.learn(cosines, l1, _NONE, np.empty(0))
            return run.fit.gaps
        exact = self.design.correlations_of(doubtful, residuals).reshape(len(doubtful), len(l1), -1)
        levels = self.penalty.entry_levels(exact, self.inverse_weight[doubtful], doubtful)
        # Shrinking the dual point by this factor makes it feasible for the outsiders too. The
        # dual is concave and is zero at zero, so it keeps at least that share of its value.
        shrink = l1 / np.maximum(levels.max(axis=0), l1)
        gaps = shrink * run.fit.gaps + (1 - shrink) * run.objectives
        failed = np.flatnonzero((shrink < 1 - _ROUNDING) | ((shrink < 1) & (gaps > run.allowed)))
        accepted = int(failed[0]) if len(failed) else len(l1)
        self.screen.learn(cosines, l1, doubtful, (levels / l1)[:, accepted:].max(axis=1, initial=0))
        return np.asarray(gaps[:accepted])

    def _store(self, coefs: Floats, run: Run, gaps: Floats, places: Indices) -> Fit:
        """Write the solutions that were asked for into ``coefs``, and return the rest of them."""
        keep = np.flatnonzero(places >= 0)
        fit = run.fit.take(keep)
        if len(keep):
            used, first = np.flatnonzero(_in_use(fit.coefs)), places[keep[0]]
            coefs[first : first + len(keep), ..., self.members[used]] = fit.coefs[..., used]
        intercepts = fit.intercepts - fit.coefs @ self.design.mean[self.members]
        converged = gaps[keep] <= run.allowed[keep]
        return replace(
            fit, coefs=np.empty(0), intercepts=intercepts, gaps=gaps[keep], converged=converged
        )


def feasible_start(start: Floats, curvature: Floats, positive: bool) -> Floats:
    """Put a zero wherever a column is empty or a sign is not allowed."""
    return np.where((curvature > 0) & ((start > 0) | (not positive)), start, 0.0)


def _in_use(coefs: Floats) -> Mask:
    return np.asarray(coefs.any(axis=tuple(range(coefs.ndim - 1))))


def _zeros(shape: tuple[int, ...]) -> Floats:
    """Allocate the result: filled, so that it gets huge pages, unless it is vast and best lazy."""
    return np.full(shape, 0.0) if prod(shape) < 2**22 else np.zeros(shape)


def _bridge(l1: Floats, l2: Floats, entry: float) -> tuple[Floats, Floats, Indices]:
    """Insert penalties into long steps. Returns each one's place in the given list, or -1."""
    above = np.minimum(np.append(entry, l1[:-1]), entry)
    long_steps = np.flatnonzero((l1 > 0) & (l1 < _STEEPEST_STEP * above))
    places = np.arange(len(l1), dtype=np.intp)
    for t in long_steps[::-1]:
        count = min(int((np.log(l1[t]) - np.log(above[t])) / np.log(_STEEPEST_STEP)), _MOST_BRIDGES)
        bridges = np.geomspace(above[t], l1[t], count + 2)[1:-1]
        l1 = np.insert(l1, t, bridges)
        l2 = np.insert(l2, t, np.full(count, l2[t]))
        places = np.insert(places, t, np.full(count, -1))
    return l1, l2, places
