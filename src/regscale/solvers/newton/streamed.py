"""Proximal Newton steps on rows past memory: every penalty and fold takes one in each pass."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import chain, compress
from math import ceil, floor, prod
from typing import NamedTuple

import numpy as np

from regscale._ext.descent import coefficient_tol
from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.stream import HeldOut, RowStream
from regscale.data.types import Floats, Indices, Mask
from regscale.losses import Loss
from regscale.solvers.base import Scales, Solver
from regscale.solvers.newton.iterate import Iterate, penalty_level
from regscale.solvers.newton.passes import Pass
from regscale.solvers.newton.solver import NewtonSolver
from regscale.solvers.options import Fit, FitOptions, Start
from regscale.solvers.signal import has_spare_rows, least_squares_fits_better, working_moments

MOST_VARIABLES = 2048  # each task holds Hessians of this side
_MOST_ANCHORS, _HESSIAN_ENTRIES = 8, 2**23
_MOST_PASSES = 100
# Splits share their Hessians for about as many passes as well-behaved rows need. The fits that
# are left have columns, such as rare levels, whose curvature differs from split to split.
_SHARED_PASSES = 6
_NULL_TOL, _NULL_STEP_TOL = 1e-12, 1e-8
_SAMPLE: HeldOut = (-1,)  # under which the solutions on a sample are kept
_ENDLESS = 1e150  # an l1 that no column overcomes


class _TrainingSet(NamedTuple):
    cells: Mask
    weight: float
    variance: Floats
    added: Dataset | None  # rows that stand in for the outcomes that it lacks


class StreamedSolver(Solver):
    """Gradients are exact. Each fit's Hessian is interpolated between those of a few anchors."""

    def __init__(self, stream: RowStream, loss: Loss, options: FitOptions) -> None:
        super().__init__(stream, loss, options, 1)  # type: ignore[arg-type]
        self.stream, self.outputs = stream, loss.outputs(stream.outcomes())
        p, count = stream.n_columns, prod(self.outputs)
        if count * p > MOST_VARIABLES:
            raise ValueError(
                f"rows past memory allow {MOST_VARIABLES:,} coefficients, and this fit has "
                f"{count * p:,}; drop columns, or bring X into memory"
            )
        self._mean = stream.mean * options.fit_intercept
        self._mean_square = stream.variance + (stream.mean - self._mean) ** 2
        self._n_anchors = max(_HESSIAN_ENTRIES // (count * p) ** 2, 1)
        self._training = cache(self._training_set)
        kind = loss, options.fit_intercept, type(options.penalty).__name__, options.penalty.l1_ratio
        self._solved = stream.solutions.setdefault(kind, {})
        self._start = np.zeros((count, p + 1))
        self._start[:, -1] = loss.null_intercept(stream.outcomes()) * options.fit_intercept

    @cached_property
    def _null(self) -> tuple[Floats, float, float]:
        """Minus the gradient at the fit of the unpenalised part, and its two sizes for `Scales`."""
        sizes = np.sqrt(self._mean_square), self.stream.variance
        null = Iterate((), (_ENDLESS, 0.0), self._start, *sizes, self.options)
        sums, minus_gradient, hessians = self._converge([null], _NULL_TOL, _NULL_STEP_TOL)
        self._remember([null])
        curvature = float(hessians[0].diagonal().reshape(null.point.shape)[:, -1].mean())
        # Pearson's statistic is about the gradient's mean square over the curvature.
        return minus_gradient[0, :, :-1].T, sums[0, 1] * curvature / len(null.point), curvature

    @cached_property
    def scales(self) -> Scales:
        """The sizes that set the range of the penalty."""
        return Scales(self.stream.variance, self._mean_square, *self._null[1:])

    @cached_property
    def entry_penalty(self) -> float:
        """The smallest l1 at which every penalised coefficient is zero."""
        minus_gradient = self._null[0] * (self._mean_square > 0)[:, None]
        return self.options.penalty.dual_norm(minus_gradient, self.stream.variance)

    def solve(self, l1: Floats, l2: Floats, start: Start | None = None) -> Fit:
        """Minimise the mean loss plus ``l1 |w|₁ + l2 |w|² / 2`` for each pair."""
        return self._fit([self._iterates((), l1, l2)])[0]

    def fit_splits(self, splits: Sequence[HeldOut], alphas: Floats) -> list[Fit]:
        """Fit the rows that each split leaves, all in the same passes, unless that is done."""
        paths = self._paths(splits, alphas)
        if not all(one.level in self._solved.get(one.held_out, {}) for p in paths for one in p):
            return self._fit(paths)
        for one in chain(*paths):
            one.converged = True
        return [self._as_fit(path) for path in paths]

    def step_splits(self, splits: Sequence[HeldOut], alphas: Floats) -> list[Fit]:
        """Do as `fit_splits` does, by one step from the solutions so far. No gap is found."""
        paths = self._paths(splits, alphas)
        self._converge([*chain(*paths)], 0.0, 0.0, most_passes=1)
        for one in chain(*paths):
            one.point = one.trial
        return [self._as_fit(path) for path in paths]

    def _paths(self, splits: Sequence[HeldOut], alphas: Floats) -> list[list[Iterate]]:
        strengths = self.options.penalty.strengths
        return [self._iterates(k, *strengths(alphas, self._training(k).weight)) for k in splits]

    def leaves_signal(self, alpha: float) -> bool:
        """Do as `NewtonSolver` does, but in one pass: a fold's fit stands for that of all rows."""
        stream, options = self.stream, self.options
        if not (has_spare_rows(stream.n_rows, stream.n_columns) and self._sample.may_hide_signal):
            return False
        l1, l2 = options.penalty.strengths(np.array(alpha), stream.weight)
        point = self._nearest((), penalty_level(float(l1), float(l2)))
        coefs, centre = point[:, :-1], np.append(stream.mean, 0)
        fit = coefs, point[:, -1] - coefs @ self._mean, self.scales.curvature
        sums, squares = stream.total(partial(_working_sums, self.loss, centre, *fit))
        for coef, shift, square in zip(coefs, sums / stream.weight, squares, strict=True):
            scatter = square - stream.weight * np.outer(shift, shift)
            moments = Moments(stream.n_rows, stream.weight, centre + shift, scatter)
            if least_squares_fits_better(moments, coef, options, used=0):
                return True
        return False

    def _training_set(self, held_out: HeldOut) -> _TrainingSet:
        """As `NewtonSolver` does, add half a row at the mean for each outcome that never occurs."""
        stream, added = self.stream, None
        (weight, mean, variance), outcomes = stream.training(held_out), stream.outcomes(held_out)
        if weight == 0:
            raise ValueError("a fold has no training rows with weight; use fewer folds")
        if (missing := self.loss.missing_outcomes(outcomes)).size:
            count, offset = len(missing), outcomes.offset
            if offset is not None:
                offset = np.repeat((offset @ outcomes.shares())[..., None], count, -1)
            weights = np.full(count, 0.5 * weight / stream.count(held_out))
            X = np.tile(mean, (count, 1))
            added = Dataset(X, missing, weights, offset, None, stream.classes)
        return _TrainingSet(~np.isin(np.arange(stream.n_cells), held_out), weight, variance, added)

    def _iterates(self, held_out: HeldOut, l1: Floats, l2: Floats) -> list[Iterate]:
        shared = np.sqrt(self._mean_square), self._training(held_out).variance, self.options
        pairs = list(zip(l1, l2, strict=True))
        known = {level for solved in self._solved.values() for level in solved}
        self._solve_sample([pair for pair in pairs if penalty_level(*pair) not in known])
        return [
            Iterate(held_out, pair, self._nearest(held_out, penalty_level(*pair)), *shared)
            for pair in pairs
        ]

    @cached_property
    def _sample(self) -> NewtonSolver:
        return NewtonSolver(self.stream.sample, self.loss, replace(self.options, tol=1e-3), 100)

    def _solve_sample(self, pairs: list[tuple[float, float]]) -> None:
        """Fit a sample, to start from. It supports no weaker a penalty than about one row's."""
        if not pairs:
            return
        solver, (l1, l2), n = self._sample, np.transpose(pairs).copy(), self.stream.sample.n_rows
        weakest = solver.grid(2)[-1] / (solver.data.weight if self.options.penalty.summed else 1)
        if l1.any():
            fit = solver.solve(np.maximum(l1, 0.2 * solver.entry_penalty / np.sqrt(n)), l2)
        else:
            fit = solver.solve(
                l1, np.maximum(l2, 1e3 * weakest * (not self.options.penalty.l1_ratio))
            )
        levels = (fit.intercepts + fit.coefs @ self._mean)[..., None]
        if self.outputs:  # only their differences matter, and steps keep them centred
            levels -= levels.mean(axis=1, keepdims=True)
        points = np.append(fit.coefs, levels, axis=-1).reshape(len(pairs), *self._start.shape)
        is_sound = fit.converged & ~np.asarray(fit.separated)
        for pair, point in compress(zip(pairs, points, strict=True), is_sound):
            self._solved.setdefault(_SAMPLE, {})[penalty_level(*pair)] = point

    def _nearest(self, held_out: HeldOut, level: float) -> Floats:
        """Return the solution so far whose penalty is nearest, of the same rows if it can be."""
        known = {at: point for solved in self._solved.values() for at, point in solved.items()}
        if not known:
            return self._start
        at = min(known, key=lambda at: abs(at - level))
        if at in self._solved.get(held_out, {}):
            return self._solved[held_out][at]
        # The mean of the folds' solutions is nearer to that of any other rows than each is.
        others = [own[at] for cells, own in self._solved.items() if at in own and cells != _SAMPLE]
        return np.mean(others, axis=0) if len(others) > 1 else (others or [known[at]])[0]

    def _remember(self, iterates: Sequence[Iterate]) -> None:
        for one in iterates:
            if one.converged and not one.separated:
                self._solved.setdefault(one.held_out, {})[one.level] = one.trial  # nearer still

    def _fit(self, paths: Sequence[Sequence[Iterate]]) -> list[Fit]:
        iterates, tol = [*chain(*paths)], self.options.tol
        self._converge(iterates, tol, coefficient_tol(tol))
        self._remember(iterates)
        return [self._as_fit(path) for path in paths]

    def _as_fit(self, path: Sequence[Iterate]) -> Fit:
        points = np.array([one.point for one in path]).reshape(len(path), *self.outputs, -1)
        coefs = points[..., :-1].copy()
        intercepts = points[..., -1] - coefs @ self._mean
        if self.outputs:
            intercepts -= intercepts.mean(axis=1, keepdims=True)
        return Fit(
            coefs,
            intercepts,
            np.array([one.gap if one.converged else one.objective for one in path]),
            np.array([one.converged for one in path]),
            np.array([one.steps for one in path], dtype=np.intp),
            separated=np.array([one.separated for one in path]),
        )

    def _converge(
        self, waiting: list[Iterate], tol: float, step_tol: float, most_passes: int = _MOST_PASSES
    ) -> list[Floats]:
        """Make passes until every fit has converged. Returns what the last one measured."""
        known: dict[HeldOut, dict[float, Floats]] = {}
        for done in range(min(self.options.max_iter + 1, most_passes)):
            splits = list(dict.fromkeys(one.held_out for one in waiting))
            shared = done < _SHARED_PASSES and len(splits) > 1
            if not shared:  # the splits for whose Hessians there is no room wait their turn
                splits = splits[: max(self._n_anchors // 2, 1)]
            active = [one for one in waiting if one.held_out in splits]
            groups = [() if shared else one.held_out for one in active]
            anchors = self._anchors(active, groups)
            measured = sums, minus_gradient, hessians = self._measure(active, anchors, shared)
            accepted = np.array([one.judge(sums[t, 0]) for t, one in enumerate(active)])
            # A trial that overshot says nothing of the curvature that its neighbours meet.
            fresh: dict[HeldOut, dict[float, Floats]] = {}
            for t, hessian in zip(anchors, hessians, strict=True):
                if accepted[t]:
                    fresh.setdefault(groups[t], {})[active[t].level] = hessian
            known = {group: known[group] for group in known if group in groups} | fresh
            for t in np.flatnonzero(accepted):
                if groups[t] in known:
                    hessian = _interpolate(known[groups[t]], active[t].level)
                    active[t].step(sums[t], minus_gradient[t], hessian, tol, step_tol)
            if not (waiting := [one for one in waiting if not one.converged]):
                break
        return measured

    def _anchors(self, active: Sequence[Iterate], groups: Sequence[HeldOut]) -> Indices:
        """Choose each group's fits evenly by their penalties, from the weakest."""
        levels, chosen = np.array([one.level for one in active]), []
        most = min(self._n_anchors // len(set(groups)), _MOST_ANCHORS)
        for group in dict.fromkeys(groups):
            own = np.flatnonzero([each == group for each in groups])
            ranked = own[np.unique(levels[own], return_index=True)[1]]
            places = np.linspace(0, len(ranked) - 1, min(1 + ceil(np.ptp(levels[own])), most))
            chosen.append(ranked[np.unique(places.round().astype(np.intp))])
        return np.concatenate(chosen)

    def _measure(self, active: Sequence[Iterate], anchors: Indices, shared: bool) -> list[Floats]:
        """Return each fit's mean sums and minus gradient, and the anchors' Hessians."""
        # Fits at one point, as all are at first, are measured once.
        distinct = {(one.held_out, id(one.trial)): one for one in active}
        numbers = {key: number for number, key in enumerate(distinct)}
        places = np.array([numbers[one.held_out, id(one.trial)] for one in active])
        measured, repeated = np.unique(places[anchors], return_inverse=True)
        points = np.array([one.trial for one in distinct.values()])
        sets = [self._training(held_out) for held_out, _ in distinct]
        cells, weights = np.array([s.cells for s in sets]), np.array([s.weight for s in sets])
        sums, gradients, hessians = self.stream.total(
            Pass(self.loss, self._mean, points, cells, measured, shared)
        )
        for t, added in enumerate(each.added for each in sets):
            if added is not None:
                is_anchor = np.flatnonzero(measured == t)
                own = Pass(self.loss, self._mean, points[[t]], np.array([[True]]), 0 * is_anchor)
                more = own(added, np.zeros(added.n_rows, dtype=np.intp))
                sums[t] += more[0][0]
                gradients[t] += more[1][0]
                hessians[is_anchor] += more[2]
                weights[t] += added.weight
        totals = self.stream.weight if shared else weights[measured, None, None]
        return [
            (sums / weights[:, None])[places],
            -(gradients / weights[:, None, None])[places],
            (hessians / totals)[repeated],
        ]


def _working_sums(
    loss: Loss,
    centre: Floats,
    coefs: Floats,
    intercepts: Floats,
    curvature: float,
    data: Dataset,
    cells: Indices,
) -> list[Floats]:
    """Return a chunk's `working_moments` as sums about ``centre``, which add up over chunks."""
    outputs = working_moments(loss, data, (data.X @ coefs.T + intercepts).T, curvature)
    shifts = np.array([moments.mean for moments in outputs]) - centre
    scatters = np.array([moments.scatter for moments in outputs])
    return [data.weight * shifts, scatters + data.weight * shifts[:, :, None] * shifts[:, None]]


def _interpolate(hessians: dict[float, Floats], level: float) -> Floats:
    """Blend the two of the Hessians, at rising levels, that lie on either side of a level."""
    place, known = np.interp(level, list(hessians), range(len(hessians))), [*hessians.values()]
    below, above = known[floor(place)], known[ceil(place)]
    return below if below is above else np.asarray(below + place % 1 * (above - below))
