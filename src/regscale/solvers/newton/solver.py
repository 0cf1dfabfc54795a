"""The solver for losses that need each row."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from regscale._ext.descent import coefficient_tol
from regscale.data.base import refuse_summary
from regscale.data.dataset import Dataset
from regscale.data.moments import Moments
from regscale.data.types import Floats
from regscale.runtime.threads import single_threaded_blas
from regscale.solvers.base import Scales, Solver
from regscale.solvers.cosines import Cosines
from regscale.solvers.designs import Design, design_of
from regscale.solvers.newton.rotation import Rotation, may_rotate, rotation_pays
from regscale.solvers.newton.subproblem import NewtonSubproblem
from regscale.solvers.options import Fit, Start, concatenate, null_options
from regscale.solvers.quadratic.routes import gram_pays
from regscale.solvers.ridge.orthogonal import root_of_moments
from regscale.solvers.signal import has_spare_rows, least_squares_fits_better, working_moments
from regscale.solvers.smooth.costs import quasi_newton_budget
from regscale.solvers.smooth.quasi_newton import QuasiNewton
from regscale.solvers.working_set import WorkingSetPath, feasible_start

_NULL_TOL = 1e-12
_LEAST_PIVOT = 1e-9  # below this, a Hessian's rounding decides where the coefficients go
# A column that keeps more of its variance apart from the others enters about as if it were alone.
_COLLINEAR_PIVOT = 0.05
_FINE_GRID = 90  # penalties
_SMALL_JOB = 200_000  # entries of X times penalties, for which another step costs next to nothing


class _NullFit(NamedTuple):
    """The fit of the intercept and the unpenalised columns alone."""

    fit: Fit
    subproblem: NewtonSubproblem  # at that fit
    residuals: Floats
    curvature: float


class NewtonSolver(Solver):
    """Proximal Newton steps inside a working set."""

    @cached_property
    def _rows(self) -> Dataset:
        """The rows, with half of one more for each outcome that never occurs among them."""
        data = self.data
        if not isinstance(data, Dataset):
            refuse_summary(f"the {self.loss.label} loss needs each row's residual")
        missing = self.loss.missing_outcomes(data)
        return _with_mean_rows(data, missing) if missing.size else data

    @cached_property
    def _design(self) -> Design:
        return design_of(self._rows, self.options.fit_intercept)

    @cached_property
    def _null(self) -> _NullFit:
        design, zero = self._design, np.zeros(1)
        subproblem = NewtonSubproblem(self._rows, design, self.loss, self.options)
        subproblem.tolerances = _NULL_TOL, _NULL_TOL
        weight = subproblem.weights[0]
        subproblem.options = null_options(self.options, weight)
        nearest = self.options.penalty.clamp(np.zeros(self.data.n_columns))
        free = np.flatnonzero(((weight == 0) | (nearest != 0)) & (design.curvature > 0))
        coefs = np.tile(nearest, (1, *subproblem.outputs, 1))
        with single_threaded_blas():
            run = subproblem.solve(free, free, coefs[0][..., free], zero, zero, checked=True)
        subproblem.resume(run, 0)
        subproblem.options = self.options
        subproblem.release()  # the paths that copy it must not share a buffer
        coefs[..., free] = run.fit.coefs
        fit = replace(run.fit, coefs=coefs, intercepts=run.fit.intercepts - coefs @ design.mean)
        return _NullFit(
            fit, subproblem, subproblem.residuals(run), subproblem.findings["curvature"]
        )

    @cached_property
    def scales(self) -> Scales:
        """The sizes that set the range of the penalty."""
        design, null = self._design, self._null
        square = float(np.sum(null.residuals**2) / len(null.residuals))
        # A residual's loss has unit curvature, however few rows are within its scale.
        curvature = 1.0 if self.loss.is_of_residuals else null.curvature
        return Scales(design.variance, design.curvature, square, curvature)

    @cached_property
    def _minus_gradient(self) -> Floats:
        residuals = self._null.residuals
        return self._design.minus_gradient(residuals)[:, : len(residuals)].copy()

    @cached_property
    def entry_penalty(self) -> float:
        """The smallest l1 at which every penalised coefficient is zero."""
        penalty, (variance, mean_square, residual_square, _) = self.options.penalty, self.scales
        usable = (mean_square > 0)[:, None]
        entry = penalty.dual_norm(self._minus_gradient * usable, variance)
        ceiling = penalty.dual_norm(np.sqrt(mean_square * residual_square)[:, None], variance)
        return entry if entry > 1e-14 * ceiling else 0.0

    def solve(self, l1: Floats, l2: Floats, start: Start | None = None) -> Fit:
        """Minimise the mean loss plus ``l1 |w|₁ + l2 |w|² / 2`` for each pair, strongest first."""
        null, with_l1, parts = self._null.fit, int(np.count_nonzero(l1)), []
        # The null fit is kept wherever it is a solution: an estimated scale may allow others.
        at_null = int(np.count_nonzero(l1[:with_l1] >= self.entry_penalty)) if with_l1 else 0
        if at_null:
            parts.append(null.take(np.zeros(at_null, dtype=np.intp)))
        with single_threaded_blas():
            if at_null < with_l1:
                parts.append(self._descend(l1[at_null:with_l1], l2[at_null:with_l1], start)[0])
            if with_l1 < len(l1):
                parts.append(self._solve_smooth(l2[with_l1:], start))
        fit = concatenate(parts)
        separated = np.logical_or(np.asarray(fit.separated), np.asarray(null.separated))
        intercepts = fit.intercepts
        if intercepts.ndim == 2:  # only their differences matter
            intercepts = intercepts - intercepts.mean(axis=1, keepdims=True)
        intercepts = intercepts if self.loss.has_intercept else np.zeros(len(l1))
        return replace(fit, intercepts=intercepts, separated=separated)

    def leaves_signal(self, alpha: float) -> bool:
        """Say whether least squares finds more than chance would in the gradient at ``alpha``."""
        if not self.may_hide_signal:
            return False
        rows, design, fit = self._rows, self._design, self.fit(np.array([alpha]))
        coefs = np.atleast_2d(fit.coefs[0])
        eta = (design.predict(coefs.T) + (fit.intercepts[0] + coefs @ design.mean)).T
        scale = None if fit.scales is None else fit.scales[0]
        outputs = working_moments(self.loss, rows, eta, self.scales.curvature, scale)
        return any(
            least_squares_fits_better(moments, coef, self.options, int(np.count_nonzero(coef)))
            for moments, coef in zip(outputs, coefs, strict=True)
        )

    @cached_property
    def may_hide_signal(self) -> bool:
        """Whether some column nearly repeats others. That costs far less to learn than a fit."""
        rows = self._rows
        if not (has_spare_rows(*rows.X.shape) and gram_pays(rows, self.n_solutions)):
            return False
        return root_of_moments(Moments.of(rows), self.options.fit_intercept)[1] < _COLLINEAR_PIVOT

    def _solve_smooth(self, l2: Floats, start: Start | None) -> Fit:
        """Without an L1 term, orthogonal columns can stand for wide or collinear ones."""
        design = self._design
        if fit := self._by_quasi_newton(l2, start):
            return fit
        if not may_rotate(design, self.options):
            return self._descend(np.zeros(len(l2)), l2, start)[0]
        if not rotation_pays(design, len(l2)):
            fit, least_pivot = self._descend(np.zeros(len(l2)), l2, start)
            if least_pivot > _LEAST_PIVOT or np.any(fit.separated):
                return fit
        rotation = Rotation(design, self.options)
        solver = NewtonSolver(
            replace(self._rows, X=rotation.X), self.loss, rotation.options, len(l2)
        )
        return rotation.undo(solver._descend(np.zeros(len(l2)), l2, None)[0])

    def _by_quasi_newton(self, l2: Floats, start: Start | None) -> Fit | None:
        """Try where it looks cheaper, for about as long as Newton's method would take.

        Its gap needs an L2 penalty on every column, no bounds, and a loss with a fixed scale.
        """
        design, options, null = self._design, self.options, self._null
        weight, kernel = null.subproblem.weights[1], null.subproblem.kernel
        is_smooth = l2[-1] > 0 and weight.all() and options.penalty.bounds is None
        if not (is_smooth and design.curvature.any()) or kernel.estimates_scale:
            return None
        stiffness = l2[-1] * weight / (null.curvature or 1)
        if not (budget := quasi_newton_budget(design, stiffness, kernel.outputs, len(l2))):
            return None
        coef, level = null.fit.coefs[0], null.fit.intercepts[0]
        if start is not None:
            coef = feasible_start(start.coef, design.curvature, options.penalty)
            coef = coef - coef.mean(axis=0) if coef.ndim > 1 else coef
            if start.intercept is not None and options.fit_intercept:
                level = start.intercept + start.coef @ design.mean
        solver = QuasiNewton(
            self._rows, design, self.loss, options, budget, self._step_tol(len(l2))
        )
        fit = solver.path(l2, coef, level)
        scales = null.fit.scales
        return fit and replace(fit, scales=None if scales is None else scales.repeat(len(l2)))

    def _step_tol(self, n_penalties: int, factor: float = 1.0) -> float:
        """Return how short the next step must be, beside the coefficients, for a fit to end."""
        tol = self.options.tol
        is_small = n_penalties * self._rows.X.size < _SMALL_JOB
        return max(min(factor * coefficient_tol(tol), tol / 10 if is_small else np.inf), _NULL_TOL)

    def _descend(self, l1: Floats, l2: Floats, start: Start | None) -> tuple[Fit, float]:
        """Return the fit, and the least relative pivot of its last Hessian."""
        design, tol, null = self._design, self.options.tol, self._null
        subproblem, coef = copy(null.subproblem), null.fit.coefs[0]
        if null.fit.scales is not None:
            subproblem.kernel.scale = null.fit.scales[0]
        # A coarse grid leaves the Hessian further behind, so its steps understate the error more.
        fineness = min(max(len(l1) / _FINE_GRID, 0.1), 1)
        subproblem.tolerances = tol, self._step_tol(len(l1), fineness)
        if start is not None:
            coef = feasible_start(start.coef, design.curvature, self.options.penalty)
            if start.intercept is not None and self.options.fit_intercept:
                subproblem.level = start.intercept + coef @ design.mean
        known = None
        if l1[0] == 0:  # every column enters, whatever its gradient
            nothing = np.zeros((len(design.norms), len(null.residuals)))
            known = Cosines.of_minus_gradient(nothing, null.residuals, design.norms)
        elif start is None:
            known = Cosines.of_minus_gradient(self._minus_gradient, null.residuals, design.norms)
        fit = WorkingSetPath(subproblem, self.options, coef, known).solve(l1, l2)
        assert fit is not None
        return fit, subproblem.findings["least_pivot"]


def _with_mean_rows(data: Dataset, y: Floats) -> Dataset:
    """Append a row at the mean for each of ``y``, with half the mean weight."""
    shares, count = data.shares(), len(y)
    means = np.tile(shares @ data.X, (count, 1))
    X = sparse.vstack([data.X, means], "csr") if data.is_sparse else np.vstack([data.X, means])
    weights = np.append(shares, np.full(count, 0.5 / np.count_nonzero(shares)))
    offset = data.offset
    if offset is not None:
        offset = np.append(offset, np.repeat((offset @ shares)[..., None], count, -1), axis=-1)
    return replace(data, X=X, y=np.append(data.y, y), weights=weights, offset=offset)
