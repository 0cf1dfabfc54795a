"""Huber regression: the mean of ``r² / 2`` within delta and ``delta (|r| - delta / 2)`` beyond.

The penalty is ``l1 |w|₁ + l2 |w|² / 2``, as everywhere. With ``delta=None`` each solution has its
own delta: 1.345 times the MAD scale of its own residuals about zero.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from regscale.data.centring import column_statistics
from regscale.data.dataset import Dataset
from regscale.data.types import Floats
from regscale.penalties import Penalty
from regscale.runtime.threads import single_threaded_blas
from regscale.solvers.centred import CentredRows
from regscale.solvers.huber_models import FixedWeights, GramModel, RowModel, _Fixed
from regscale.solvers.huber_newton import Newton, Problem
from regscale.solvers.medians import centre_and_spread
from regscale.solvers.options import Fit, FitOptions
from regscale.solvers.quadratic.routes import gram_pays

# 95% efficiency under normal noise, whose median absolute value is ndtri(0.75) deviations.
_DELTA_PER_MEDIAN = 1.345 / float(ndtri(0.75))
# Where most rows fit exactly the scale is zero. Delta stops at this fraction of y's spread.
_LEAST_DELTA = 1e-8
_STAGE = 8.0  # delta falls by at most this factor at a time
_STAGE_TOL = 1e-3
_TIGHTEST_TOL = 1e-12


@single_threaded_blas()  # the steps alternate between NumPy's BLAS and SciPy's
def solve_huber(
    data: Dataset, l1: Floats, l2: Floats, options: FitOptions, delta: float | None
) -> Fit:
    """Solve each pair of penalties, strongest first."""
    column_statistics(data)
    # Starting from the null fit makes it the solution wherever it is one: delta may have several.
    coef, intercept, _ = _null_fit(data, options, delta)
    newton = _start(data, options, len(l1), coef, intercept)
    least = _LEAST_DELTA * centre_and_spread(data, options.fit_intercept)[1]
    rows = []
    for lasso, ridge in zip(l1, l2, strict=True):
        used = _solve(newton, lasso, ridge, delta, least)
        rows.append(
            (newton.coef, newton.intercept, newton.gap, newton.converged, newton.steps, used)
        )
    return Fit(*map(np.array, zip(*rows, strict=True)))


def huber_working_data(data: Dataset, options: FitOptions, delta: float | None) -> Dataset:
    """Replace y by the null fit's clipped residuals, so that the lasso's alpha_max is Huber's."""
    return replace(data, y=_null_fit(data, options, delta)[2])


def _null_fit(
    data: Dataset, options: FitOptions, delta: float | None
) -> tuple[Floats, float, Floats]:
    """Fit the intercept and the unpenalised columns alone; also return the clipped residuals."""
    column_statistics(data)
    coef = np.zeros(data.n_columns)
    free = np.flatnonzero([] if options.penalty.factor is None else options.penalty.factor == 0)
    columns = data.X[:, free] if free.size else np.zeros((data.n_rows, 1))
    plain = FitOptions(
        options.fit_intercept, Penalty(positive=options.penalty.positive), tol=_TIGHTEST_TOL
    )
    centre, spread = centre_and_spread(data, options.fit_intercept)
    newton = _start(replace(data, X=columns), plain, 1, np.zeros(columns.shape[1]), centre)
    used = _solve(newton, 0.0, 0.0, delta, _LEAST_DELTA * spread)
    coef[free] = newton.coef[: free.size]
    return coef, newton.intercept, newton.residuals.clip(-used, used)


def _start(
    data: Dataset, options: FitOptions, n_penalties: int, coef: Floats, intercept: float
) -> Newton:
    design = CentredRows(data, column_statistics(data), options.fit_intercept)
    fixed = FixedWeights(
        options.fit_intercept,
        penalty=_Fixed(
            positive=options.penalty.positive, fixed=options.penalty.weights(design.variance)
        ),
        tol=max(options.tol, _TIGHTEST_TOL),
        max_iter=options.max_iter,
        weights=options.penalty.weights(design.variance),
    )
    # Every Newton step is a solve of its own, so the Gram matrix is reused many times.
    model = (GramModel if gram_pays(data, 100 + 10 * n_penalties) else RowModel)(design)
    return Newton(model, fixed, coef, intercept)


def _solve(newton: Newton, l1: float, l2: float, delta: float | None, least: float) -> float:
    """Move ``newton`` to the solution for one penalty, and return its delta."""
    newton.steps = 0
    if delta is None:
        return _settle(newton, l1, l2, least)
    # Newton's method needs rows within delta, so a tiny one is approached in stages. The loss is
    # then proportional to delta, and the penalty is scaled to match.
    stage = newton.spread
    while stage > _STAGE * delta:
        newton.minimise(Problem(l1 * stage / delta, l2 * stage / delta, stage), _STAGE_TOL)
        stage /= _STAGE
    newton.minimise(Problem(l1, l2, delta), newton.options.tol)
    return delta


def _settle(newton: Newton, l1: float, l2: float, least: float) -> float:
    """Find a delta that the residuals of its own solution reproduce."""
    tol = newton.options.tol

    def estimate() -> float:
        return max(_DELTA_PER_MEDIAN * newton.spread, least)

    # With many rows the scale hardly depends on delta, and can be re-estimated after every step.
    moves = [np.inf] * 2
    while newton.steps < newton.options.max_iter - 1:
        delta = estimate()
        newton.step(Problem(l1, l2, delta), tol)
        moves.append(abs(np.log(estimate() / delta)))
        if moves[-1] <= tol and newton.converged:
            return delta
        if not moves[-1] < moves[-3] / 4:
            break

    # Otherwise re-estimation creeps or oscillates, so bracket the fixed point.
    @cache
    def drift(log_delta: float) -> float:
        newton.minimise(Problem(l1, l2, np.exp(log_delta)), tol)
        move = float(np.log(estimate()) - log_delta)
        return move if abs(move) > tol and newton.steps < newton.options.max_iter else 0.0

    near = far = float(np.log(estimate()))
    stride = 2 * drift(near)
    while drift(near) * drift(far) > 0:
        stride = np.clip(stride, -np.log(_STAGE), np.log(_STAGE))
        near, far, stride = far, max(far + stride, np.log(least)), 3 * stride
    root = far if drift(far) == 0 else brentq(drift, near, far, xtol=tol, disp=False)
    newton.minimise(Problem(l1, l2, np.exp(root)), tol)
    return float(np.exp(root))
