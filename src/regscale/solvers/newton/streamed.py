"""Proximal Newton steps on rows past memory: every penalty and fold takes one in each pass."""

from collections.abc import Sequence
from functools import cached_property
from math import prod

import numpy as np

from regscale._ext.descent import coefficient_tol
from regscale.data.stream import RowStream
from regscale.data.types import Floats, Indices
from regscale.losses import Loss
from regscale.solvers.base import Scales, Solver
from regscale.solvers.newton.iterate import Iterate
from regscale.solvers.newton.passes import Pass
from regscale.solvers.options import Fit, FitOptions, Start

MOST_VARIABLES = 2048  # each task holds Hessians of this side
_MOST_ANCHORS, _HESSIAN_ENTRIES = 8, 2**23
_MOST_PASSES = 100
_NULL_TOL, _NULL_STEP_TOL = 1e-12, 1e-8
_ENDLESS = 1e150  # an l1 that no column overcomes


class StreamedSolver(Solver):
    """Gradients are exact. Each fit's Hessian is interpolated between those of a few anchors."""

    def __init__(self, stream: RowStream, loss: Loss, options: FitOptions) -> None:
        super().__init__(stream, loss, options, 1)  # type: ignore[arg-type]
        self.stream, self.outputs = stream, loss.outputs(stream.outcomes)
        p, count = stream.n_columns, prod(self.outputs)
        if count * p > MOST_VARIABLES:
            raise ValueError(
                f"rows past memory allow {MOST_VARIABLES:,} coefficients, and this fit has "
                f"{count * p:,}; drop columns, or bring X into memory"
            )
        self._mean = stream.mean * options.fit_intercept
        self._mean_square = stream.variance + (stream.mean - self._mean) ** 2
        self._n_anchors = min(max(_HESSIAN_ENTRIES // (count * p) ** 2, 1), _MOST_ANCHORS)
        folds = range(stream.n_folds if stream.n_folds > 1 else 0)
        self._training = {fold: stream.training(fold) for fold in [None, *folds]}
        self._start = np.zeros((count, p + 1))
        self._start[:, -1] = loss.null_intercept(stream.outcomes) * options.fit_intercept

    @cached_property
    def _null(self) -> tuple[Floats, float, float]:
        """The correlations at the fit of the unpenalised part, and its two sizes for `Scales`."""
        (null,) = self._iterates(None, np.array([_ENDLESS]), np.zeros(1))
        sums, correlations, hessians = self._converge([null], _NULL_TOL, _NULL_STEP_TOL)
        self._start = null.point
        curvature = float(hessians[0].diagonal().reshape(null.point.shape)[:, -1].mean())
        # Pearson's statistic is about the gradient's mean square over the curvature.
        return correlations[0, :, :-1].T, sums[0, 1] * curvature / len(null.point), curvature

    @cached_property
    def scales(self) -> Scales:
        """The sizes that set the range of the penalty."""
        return Scales(self.stream.variance, self._mean_square, *self._null[1:])

    @cached_property
    def entry_penalty(self) -> float:
        """The smallest l1 at which every penalised coefficient is zero."""
        correlations = self._null[0] * (self._mean_square > 0)[:, None]
        return self.options.penalty.dual_norm(correlations, self.stream.variance)

    def solve(self, l1: Floats, l2: Floats, start: Start | None = None) -> Fit:
        """Minimise the mean loss plus ``l1 |w|₁ + l2 |w|² / 2`` for each pair."""
        return self._fit([self._iterates(None, l1, l2)])[0]

    def fit_folds(self, alphas: Floats) -> list[Fit]:
        """Fit the rows outside each fold, all in the same passes."""
        strengths, folds = self.options.penalty.strengths, range(self.stream.n_folds)
        return self._fit(
            [self._iterates(k, *strengths(alphas, self._training[k][0])) for k in folds]
        )

    def _iterates(self, fold: int | None, l1: Floats, l2: Floats) -> list[Iterate]:
        shared = self._start, np.sqrt(self._mean_square), self._training[fold][1], self.options
        return [Iterate(fold, pair, *shared) for pair in zip(l1, l2, strict=True)]

    def _fit(self, paths: Sequence[Sequence[Iterate]]) -> list[Fit]:
        tol = self.options.tol
        self._converge([one for path in paths for one in path], tol, coefficient_tol(tol))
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

    def _converge(self, active: list[Iterate], tol: float, step_tol: float) -> list[Floats]:
        """Make passes until every fit has converged. Returns what the last one measured."""
        for _ in range(min(self.options.max_iter + 1, _MOST_PASSES)):
            anchors = self._anchors(active)
            measured = sums, correlations, hessians = self._measure(active, anchors)
            accepted = np.array([one.judge(sums[t, 0]) for t, one in enumerate(active)])
            # A trial that overshot says nothing of the curvature that its neighbours meet.
            if (sound := accepted[anchors]).any():
                known, levels = hessians[sound], [active[t].level for t in anchors[sound]]
            for t in np.flatnonzero(accepted):
                place = np.interp(active[t].level, levels, np.arange(len(levels)))
                below, above = known[int(place)], known[int(np.ceil(place))]
                hessian = below + place % 1 * (above - below)
                active[t].step(sums[t], correlations[t], hessian, tol, step_tol)
            active = [one for one in active if not one.converged]
            if not active:
                break
        return measured

    def _anchors(self, active: Sequence[Iterate]) -> Indices:
        """Choose fits evenly by their penalties, from the weakest."""
        ranked = np.unique([one.level for one in active], return_index=True)[1]
        places = np.linspace(0, len(ranked) - 1, self._n_anchors).round().astype(np.intp)
        return np.asarray(ranked[np.unique(places)])

    def _measure(self, active: Sequence[Iterate], anchors: Indices) -> list[Floats]:
        """Return each fit's mean sums and correlations, and the anchors' Hessians."""
        # Fits at one point, as all are at first, are measured once.
        distinct = {(one.fold, id(one.trial)): one for one in active}
        numbers = {key: number for number, key in enumerate(distinct)}
        places = np.array([numbers[one.fold, id(one.trial)] for one in active])
        measured, repeated = np.unique(places[anchors], return_inverse=True)
        points = np.array([one.trial for one in distinct.values()])
        held_out = np.array([-1 if fold is None else fold for fold, _ in distinct])
        sums, gradients, hessians = self.stream.total(
            Pass(self.loss, self._mean, points, held_out, measured)
        )
        weights = np.array([self._training[one.fold][0] for one in active])
        return [
            sums[places] / weights[:, None],
            -gradients[places] / weights[:, None, None],
            hessians[repeated] / self.stream.weight,
        ]
