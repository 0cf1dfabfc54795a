"""Solve runs of penalties on a few columns, then check each run against them all in one product."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from regscale._ext.screening import LONGEST_RUN, EntryLevels, Membership, Screen, place_solutions
from regscale.data.types import Floats, Indices
from regscale.penalties import Penalty
from regscale.runtime import pages
from regscale.solvers.cosines import Cosines
from regscale.solvers.designs import Design
from regscale.solvers.options import Fit, FitOptions, concatenate

_STEEPEST_STEP = 0.5  # a longer step in l1 is bridged, which keeps the support small on the way
_MOST_BRIDGES = 20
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
    longest_run: int = LONGEST_RUN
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
        self.coef, needed = np.zeros((*subproblem.outputs, len(weight))), ~self.penalised
        if start is not None or self.penalty.excludes_zero:
            self.coef[:] = feasible_start(start, design.curvature, self.penalty)
            needed |= self.coef.reshape(-1, len(weight)).any(axis=0)
        self.members = self._whole_blocks((needed & self.usable).nonzero()[0])
        self._first_cosines = cosines

    def solve(self, l1: Floats, l2: Floats) -> Fit | None:
        """Solve every pair of penalties, strongest first.

        Gives up, with ``None``, on seeing that the whole Gram matrix would be cheaper.
        """
        outputs, p = prod(self.subproblem.outputs), len(self.usable)
        coefs = _zeros((len(l1), outputs, p))
        self._start_screening(int(np.count_nonzero(l1)))
        l1, l2, places = _bridge(l1, l2, self.screen.entry)
        fits, kept, done, stalled = [], [], 0, False
        while done < len(l1):
            if self.subproblem.yields_to_gram(len(self.members), self.screen, l1[done:]):
                return None
            length, slots = self._plan(l1[done:], stalled)
            part, members = slice(done, done + length), self.members
            checked = len(members) < self.n_usable
            start = self.coef.take(members, axis=-1)
            run = self.subproblem.solve(members, slots, start, l1[part], l2[part], checked)
            gaps, accepted = self._check(run, l1[part]) if checked else (run.fit.gaps, length)
            places_here = places[part].copy()
            places_here[accepted:] = -1
            solutions = run.fit.coefs.reshape(length, outputs, len(members))
            place_solutions(solutions, members, places_here, coefs)
            fits.append(self._without_coefs(run, gaps))
            kept.append(places_here >= 0)
            self.coef[..., members] = run.fit.coefs[min(accepted, length - 1)]
            self.subproblem.resume(run, min(accepted, length - 1))
            done, stalled = done + accepted, accepted == 0
        fit = concatenate(fits).take(np.concatenate(kept).nonzero()[0])
        if self.penalty.excludes_zero:  # a constant column is no member, and sits at its bound
            idle = self.penalty.clamp(np.zeros(1)) * ~self.usable
            coefs += idle
            fit = replace(fit, intercepts=fit.intercepts - idle @ self.design.mean)
        return replace(fit, coefs=coefs.reshape(len(coefs), *self.coef.shape))

    def _start_screening(self, n_penalties: int) -> None:
        design, outputs, cosines = self.design, prod(self.subproblem.outputs), self._first_cosines
        if self.subproblem.largest_set > 0:
            design.expect(n_penalties * outputs)
        if cosines is None:
            start = self.coef.take(self.members, axis=-1)
            cosines = design.cosines(self.subproblem.first_residuals(self.members, start))
        reach, blocks = design.norms * self.inverse_weight, self.penalty.block_labels(slice(None))
        levels = EntryLevels(reach, blocks, outputs, self.penalty.positive)
        self.screen = Screen(levels, cosines.values, cosines.lengths)
        self.membership = Membership(
            self.screen, self.coef.reshape(outputs, -1), self.usable, self.penalised, self.members
        )

    def _plan(self, l1: Floats, stalled: bool) -> tuple[int, Indices]:
        """Choose the members for the next run. Returns its length, and the slots that changed."""
        subproblem, size, planned = self.subproblem, len(self.members), None
        if l1[0] > 0 and size < min(self.n_usable, subproblem.largest_set):
            ahead = l1[: min(subproblem.longest_run, LONGEST_RUN, np.count_nonzero(l1))]
            room = subproblem.spare_columns(size)
            # After a run that solved nothing, no column is dropped, so that the loop ends.
            planned = self.membership.plan(ahead, room, subproblem.largest_set, not stalled)
        if planned is None:
            longest = subproblem.longest_full_run(self.coef) if l1[0] else np.inf
            planned = int(min(len(l1), longest)), self.membership.take_all()
        self.members = self.membership.members()
        if (order := self.design.best_order(self.members)) is None:
            return planned
        self.members = self.members[order]
        self.membership.arrange(self.members)
        return planned[0], np.arange(len(order), dtype=np.intp)

    def _whole_blocks(self, columns: Indices) -> Indices:
        companions = self.penalty.companions(columns)
        return columns if companions is None else np.flatnonzero(companions & self.usable)

    def _check(self, run: Run, l1: Floats) -> tuple[Floats, int]:
        """Return the full problem's gaps, and count the solutions before an outsider violates."""
        residuals = self.subproblem.residuals(run)
        cosines, lengths, margin = self.design.cosines(residuals)
        doubtful = self.membership.doubtful(cosines, lengths, margin, l1)
        if len(doubtful) == 0:
            self.screen.learn(cosines, lengths, l1)
            return run.fit.gaps, len(l1)
        # Only some of an idle block's columns may have given up their slots.
        doubtful = self._whole_blocks(doubtful)
        exact = self.design.minus_gradient_of(doubtful, residuals).reshape(
            len(doubtful), len(l1), -1
        )
        levels = self.penalty.entry_levels(exact, self.inverse_weight[doubtful], doubtful)
        # Shrinking the dual point by this factor makes it feasible for the outsiders too. The
        # dual is concave and is zero at zero, so it keeps at least that share of its value.
        shrink = l1 / np.maximum(levels.max(axis=0), l1)
        gaps = shrink * run.fit.gaps + (1 - shrink) * run.objectives
        failed = np.flatnonzero((shrink < 1 - _ROUNDING) | ((shrink < 1) & (gaps > run.allowed)))
        accepted = int(failed[0]) if len(failed) else len(l1)
        violations = (levels / l1)[:, accepted:].max(axis=1, initial=0)
        self.screen.learn(cosines, lengths, l1, doubtful, violations)
        return gaps, accepted

    def _without_coefs(self, run: Run, gaps: Floats) -> Fit:
        """Return the rest of a run's solutions, as those of the full problem."""
        fit = run.fit
        intercepts = fit.intercepts - fit.coefs @ self.design.mean[self.members]
        converged, nothing = gaps <= run.allowed, np.empty((len(gaps), 0))
        return Fit(nothing, intercepts, gaps, converged, fit.iterations, fit.scales, fit.separated)


def feasible_start(start: Floats | None, curvature: Floats, penalty: Penalty) -> Floats:
    """Put a zero wherever a column is empty, and keep within the bounds."""
    return penalty.clamp(np.where(curvature > 0, 0.0 if start is None else start, 0.0))


def _zeros(shape: tuple[int, ...]) -> Floats:
    """Allocate the result: filled, so that it gets huge pages, unless it is vast and best lazy."""
    if prod(shape) >= 2**22:
        return np.zeros(shape)
    zeros = pages.empty(shape)
    zeros.view(np.uint8).fill(0)  # bytes are filled by memset
    return zeros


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
