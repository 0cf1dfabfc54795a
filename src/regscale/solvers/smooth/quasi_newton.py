"""Preconditioned L-BFGS along a path of L2 penalties, with a duality gap found in float64."""

from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import daxpy

from regscale.data.dataset import Dataset
from regscale.data.types import Floats
from regscale.losses import Loss
from regscale.solvers.designs import Design
from regscale.solvers.options import Fit, FitOptions
from regscale.solvers.smooth.costs import Budget
from regscale.solvers.smooth.objective import MeanLoss, Measured
from regscale.solvers.smooth.preconditioner import Preconditioner

_MEMORY = 10
_STEPS_FOR_AN_ITERATION = 10  # max_iter counts Newton steps, which do the work of about so many
_SUFFICIENT_DECREASE = 1e-4
_MOST_CUTS, _MOST_STEPS = 8, 3000


class _Pair(NamedTuple):
    """A step, and the change that it made in the loss's gradient. It serves every penalty."""

    step: Floats
    change: Floats


class QuasiNewton:
    """Minimises the mean loss plus ``l2 Σ weight w² / 2``, for positive weights and l2."""

    def __init__(
        self,
        data: Dataset,
        design: Design,
        loss: Loss,
        options: FitOptions,
        budget: Budget,
        step_tol: float,
    ) -> None:
        self._loss, self._design, self._options = MeanLoss(data, design, loss), design, options
        weight = options.penalty.weights(design.variance)[1]
        self._preconditioner, self._weight = (
            Preconditioner(design, weight, budget.sampled_rows),
            np.append(weight, 0),
        )
        self._dual_weight = np.append((design.curvature > 0) / weight, 0)
        self._step_tol, self._may_be_single = step_tol, self._loss.single
        self._budget, self._has_overshot = 2 * budget.passes, False
        self._pairs, self.passes = deque[_Pair](maxlen=_MEMORY), 0

    def path(self, l2: Floats, coef: Floats, level: Floats) -> Fit | None:
        """Solve from a coefficient and a fit at the mean row, or give up past the budget."""
        point = np.vstack([np.atleast_2d(coef).T, np.atleast_1d(level)])
        points, figures = [], []
        measured = self._measure(point)
        for strength in l2:
            if (found := self._minimise(point, measured, strength)) is None:
                return None
            point, measured, *rest = found
            points.append(point.T.reshape(*coef.shape[:-1], -1))
            figures.append(rest)
        solutions, (gaps, steps) = np.array(points), np.transpose(figures)
        coefs, converged = solutions[..., :-1].copy(), np.ones(len(l2), dtype=bool)
        intercepts = solutions[..., -1] - coefs @ self._design.mean
        return Fit(coefs, intercepts, gaps, converged, steps.astype(np.intp), separated=~converged)

    def _measure(self, point: Floats) -> Measured:
        self.passes += 1
        return self._loss(point)

    def _minimise(
        self, point: Floats, measured: Measured, l2: float
    ) -> tuple[Floats, Measured, float, int] | None:
        loss, stiffness, tol = self._loss, l2 * self._weight[:, None], self._options.tol
        pairs = deque((_with_penalty(pair, stiffness) for pair in self._pairs), _MEMORY)
        loss.single, is_exact = self._may_be_single, not loss.single
        for steps in range(_MOST_STEPS):
            pull = stiffness * point
            gradient, objective = (
                measured.gradient + pull,
                measured.value + np.vdot(pull, point) / 2,
            )
            direction = self._direction(gradient, pairs, measured.curvature, l2)
            # The intercepts' part is twice their Newton decrement, as in the Newton loop.
            gap = np.einsum("jk,jk,j->", gradient, gradient, self._dual_weight) / (2 * l2)
            gap += 2 * np.sum(gradient[-1] ** 2 / (measured.curvature + 1e-300))
            is_solved = gap <= tol * objective and self._is_short(direction, point)
            if is_solved and is_exact:
                return point, measured, float(gap), steps
            if (
                self.passes >= self._budget
                or steps >= _STEPS_FOR_AN_ITERATION * self._options.max_iter
            ):
                return None
            moved = None
            if not is_solved:
                loss.single &= gap > 4 * tol * objective  # or the next point may well be the last
                moved = self._search(point, direction, gradient, objective, stiffness)
            if moved is None and is_exact:
                return None
            if moved is None:  # float32 has done what it can
                loss.single, is_exact = False, True
                measured = self._measure(point)
                continue
            pair = _Pair(moved[0] - point, moved[1].gradient - measured.gradient)
            if np.vdot(*pair) > 0:
                self._pairs.append(pair)
                pairs.append(_with_penalty(pair, stiffness))
            (point, measured), is_exact = moved, not loss.single
        return None

    def _direction(
        self,
        gradient: Floats,
        pairs: deque[tuple[Floats, Floats, float]],
        curvature: Floats,
        l2: float,
    ) -> Floats:
        """Multiply minus the gradient by the inverse Hessian: Nocedal's two loops."""
        left, shares = -gradient.ravel(), []
        for step, change, product in reversed(pairs):
            shares.append(step @ left / product)
            daxpy(change, left, a=-shares[-1])
        found = self._preconditioner.solve(left.reshape(gradient.shape), curvature, l2).ravel()
        if pairs and self._has_overshot:  # scale the guess to the curvature of the last step
            _, change, product = pairs[-1]
            guess = self._preconditioner.solve(change.reshape(gradient.shape), curvature, l2)
            found *= product / np.vdot(change, guess)
        for (step, change, product), share in zip(pairs, shares[::-1], strict=True):
            daxpy(step, found, a=share - change @ found / product)
        return found.reshape(gradient.shape)

    def _search(
        self,
        point: Floats,
        direction: Floats,
        gradient: Floats,
        objective: float,
        stiffness: Floats,
    ) -> tuple[Floats, Measured] | None:
        """Cut the step back until it lowers the objective, or its slope shows that it does."""
        slope, length = np.vdot(gradient, direction), 1.0
        for _ in range(_MOST_CUTS if slope < 0 else 0):
            trial = point + length * direction
            measured, pull = self._measure(trial), stiffness * trial
            change = measured.value + np.vdot(pull, trial) / 2 - objective
            end_slope = np.vdot(measured.gradient, direction) + np.vdot(pull, direction)
            if change <= _SUFFICIENT_DECREASE * length * slope or (
                np.isfinite(change) and end_slope <= 0
            ):
                return trial, measured
            share = slope / (slope - end_slope) if np.isfinite(change + end_slope) else 0.0
            length *= np.clip(share, 0.05, 0.7)
            self._has_overshot = True
        return None

    def _is_short(self, direction: Floats, point: Floats) -> bool:
        """Say whether a step is small beside the coefficients, in their units and their norms'."""
        moves, sizes = np.abs(direction[:-1]).max(axis=1), np.abs(point[:-1]).max(axis=1)
        scales = 1.0, self._design.norms
        return all((moves * s).max() <= self._step_tol * (sizes * s).max() for s in scales)


def _with_penalty(pair: _Pair, stiffness: Floats) -> tuple[Floats, Floats, float]:
    step, change = pair.step.ravel(), (pair.change + stiffness * pair.step).ravel()
    return step, change, float(step @ change)
