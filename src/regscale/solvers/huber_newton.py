"""Damped proximal Newton steps on the Huber loss, for one delta at a time.

Rows within delta have curvature 1. The others have none, which would leave the model unbounded, so
they get ``damping * delta / |r|``: reweighted least squares at damping 1, Newton's method at 0.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from regscale.data.types import Floats
from regscale.runtime.threads import poll
from regscale.solvers.huber_models import FixedWeights, RowModel
from regscale.solvers.medians import weighted_median

_FIRST_DAMPING, _LEAST_DAMPING = 1e-2, 1e-10
_LEAST_CURVATURE = 1e-10
_FAR = 5.0  # in median absolute residuals
_SHORTEST_STEP = 1e-12
_ROUNDING, _PULL_ROUNDING = 1e-13, 1e-14
_LOOSEST_TOL = 1e-4
_DRIFT = 16.0
_PATIENCE, _MOST_STEPS = 4, 500


class Problem(NamedTuple):
    """The penalties and the loss's threshold."""

    l1: float
    l2: float
    delta: float


class Newton:
    """The current solution, which each call improves and leaves as the next one's start."""

    def __init__(
        self, model: RowModel, options: FixedWeights, coef: Floats, intercept: float
    ) -> None:
        self.model, self.design, self.shares = model, model.design, model.shares
        self.options = options
        self.coef = coef
        self.level = intercept + float(self.design.mean @ coef)  # the fit at the mean row
        self.gap, self.converged = np.inf, False
        self._norms = np.sqrt(self.design.curvature)
        self._peak = np.inf
        self._move_to(self.design.data.y)
        self._exact_fit = (_ROUNDING * self.spread) ** 2  # an objective that is all rounding
        self.damping = _FIRST_DAMPING
        self.steps = 0

    @property
    def intercept(self) -> float:
        """The fit at a row of zeros."""
        return self.level - float(self.design.mean @ self.coef)

    def _size(self, coef: Floats) -> float:
        """Bound the terms that a fitted value sums, and so its rounding."""
        return float(np.abs(coef) @ self._norms)

    def _move_to(self, residuals: Floats) -> None:
        """Keep the updated residuals, unless they carry the rounding of far larger coefficients."""
        size = self._size(self.coef)
        if self._peak > _DRIFT * size:
            residuals = self.design.data.y - self.level - self.design.predict(self.coef)
            self._peak, self.converged = 0.0, False
        self._peak = max(self._peak, size)
        self.residuals = residuals
        self.spread = weighted_median(np.abs(residuals), self.design.data.weights)

    def minimise(self, problem: Problem, tol: float) -> None:
        """Take steps until the gap is within ``tol``, or rounding or ``max_iter`` stops them."""
        idle, excess = 0, np.inf
        self.gap, self.converged = self._objective(problem, self.coef, self.residuals), False
        for _ in range(min(_MOST_STEPS, self.options.max_iter - self.steps)):
            before, (excess, gain, length) = excess, self.step(problem, tol)
            idle = idle + 1 if gain < _ROUNDING and excess > before / 2 else 0
            if self.converged or idle == _PATIENCE:
                break
            if length < 0.3:
                self.damping = min(10 * self.damping, 1.0)
            elif length > 0.9 and excess > before / 10:
                self.damping = max(self.damping / 10, _LEAST_DAMPING)
        if not self.converged and idle == _PATIENCE:
            self.converged = self._within_rounding(problem, tol)

    def _within_rounding(self, problem: Problem, tol: float) -> bool:
        """Judge a gap that no step lowers: a tiny objective is a difference of large numbers."""
        fit = float(np.linalg.norm(self.design.dot(self.coef))) + abs(self.level)
        objective = self._objective(problem, self.coef, self.residuals)
        of_residuals = _ROUNDING * fit * min(problem.delta, fit)
        of_model = min(_ROUNDING * fit**2, _LOOSEST_TOL * objective)
        return bool(self.gap <= max(tol * objective, of_residuals, of_model))

    def step(self, problem: Problem, tol: float) -> tuple[float, float, float]:
        """Take one step. Return the gap and the decrease, both relative, and the step's length.

        A gross outlier adds a huge constant to the objective, against which any gap looks small.
        So progress is also judged with the residuals pulled in to ``far``, which has the same
        solution.
        """
        poll()
        self.steps += 1
        far = max(2 * problem.delta, _FAR * self.spread)
        before = self._objective(problem, self.coef, self.residuals.clip(-far, far))
        before = max(before, self._exact_fit) or 1.0
        coef, shift, change, dual, model_gap = self._propose(problem, far, before, tol)
        residuals = self.residuals - change
        both = residuals, residuals.clip(-far, far)
        objectives = np.array([self._objective(problem, coef, one) for one in both])
        gaps = self._gaps(problem, coef, np.array(both), dual) + model_gap
        bounds = np.minimum(gaps, objectives)  # zero is a dual value too
        self.gap = bounds[0]
        self.converged = bool((bounds <= tol * objectives + self._exact_fit).all())
        length, gain = 1.0, 0.0
        if not self.converged:
            length, gain = self._search(problem, coef - self.coef, change)
        self.coef = coef if length == 1 else self.coef + length * (coef - self.coef)
        self.level += length * shift
        self._move_to(self.residuals - length * change)
        return gaps[1] / before, gain / before, length

    def _propose(
        self, problem: Problem, far: float, objective: float, tol: float
    ) -> tuple[Floats, float, Floats, Floats, float]:
        """Minimise the model: coefficients, changes of the level and of each fit, scores, gap."""
        delta, size = problem.delta, np.abs(self.residuals)
        outer = np.maximum(self.damping * delta / size.clip(delta, far), _LEAST_CURVATURE)
        self.model.reweight(np.where(size <= delta, 1.0, outer))
        score, curvature = self.residuals.clip(-delta, delta), self.model.curvature
        # The model's objective exceeds ours by a constant, which its tolerance must allow for.
        inflation = 1 + self.shares @ (score**2 / curvature) / objective
        options = replace(self.options, tol=min(tol, _LOOSEST_TOL) / (10 * inflation))
        fit = self.model.minimise(score, self.coef, problem.l1, problem.l2, options)
        change, shift = self.design.predict(fit.coefs[0] - self.coef), 0.0
        if options.fit_intercept:
            shift = float(self.shares @ (score - curvature * change) / (self.shares @ curvature))
            change += shift
        return fit.coefs[0], shift, change, score - curvature * change, fit.gaps[0]

    def _penalties(self, problem: Problem) -> tuple[Floats, Floats]:
        return problem.l1 * self.options.weights[0], problem.l2 * self.options.weights[1]

    def _objective(self, problem: Problem, coef: Floats, residuals: Floats) -> float:
        lasso, ridge = self._penalties(problem)
        score = residuals.clip(-problem.delta, problem.delta)
        loss = self.shares @ (score * (residuals - score / 2))
        return float(loss + lasso @ np.abs(coef) + ridge @ coef**2 / 2)

    def _gaps(self, problem: Problem, coef: Floats, residuals: Floats, dual: Floats) -> Floats:
        """Return the duality gap for each row of ``residuals``.

        The model's scores ``dual`` are orthogonal to the unpenalised columns, up to the model's own
        gap. They are shrunk until feasible; the gap is then a sum of Fenchel-Young terms.
        """
        lasso, ridge = self._penalties(problem)
        held, curved = (lasso > 0) | (ridge > 0), ridge > 0
        pull = np.zeros(len(coef))
        if held.any():
            pull = held * self.design.transpose_dot(self.design.roots * dual)
        outward = np.maximum(pull, 0) if self.options.penalty.positive else np.abs(pull)
        certain = outward - _PULL_ROUNDING * self._size(coef) * self._norms
        overshoot = (certain[held & ~curved] / lasso[held & ~curved]).max(initial=1)
        shrink = 1 / max(overshoot, np.abs(dual).max() / problem.delta)
        columns = lasso * np.abs(coef) + (ridge * coef / 2 - shrink * pull) * coef
        columns[curved] += np.maximum(shrink * outward - lasso, 0)[curved] ** 2 / (
            2 * ridge[curved]
        )
        score = residuals[0].clip(-problem.delta, problem.delta)
        slack = score - shrink * dual
        rows = (residuals - score + slack / 2) @ (self.shares * slack)
        return np.asarray(rows + np.abs(columns).sum())

    def _search(self, problem: Problem, direction: Floats, change: Floats) -> tuple[float, float]:
        """Return the best length up to one, and a bound on the decrease there."""
        lasso, ridge = self._penalties(problem)
        weighted, delta = self.shares * change, problem.delta

        def slope(length: float) -> float:
            coef = self.coef + length * direction
            score = (self.residuals - length * change).clip(-delta, delta)
            return float((lasso * np.sign(coef) + ridge * coef) @ direction - weighted @ score)

        # The ends are avoided because the L1 penalty has kinks there.
        low, high = _SHORTEST_STEP, 1 - 1e-3
        descent = -slope(low)
        if slope(high) <= 0:
            return 1.0, descent
        if descent <= 0:
            return 0.0, 0.0
        length = brentq(slope, low, high, xtol=low, rtol=1e-6, disp=False)
        return length, length * descent
