"""Lasso and elastic-net solutions, by whichever route the shape of the data makes cheapest."""

import numpy as np

from regscale._ext.descent import GramStorage
from regscale.data.dataset import Dataset
from regscale.data.moments import SPARSE_PRODUCT_COST, Moments
from regscale.data.types import Floats
from regscale.runtime.threads import single_threaded_blas
from regscale.solvers.base import Scales
from regscale.solvers.designs import Design, design_of
from regscale.solvers.options import Fit, FitOptions, null_options
from regscale.solvers.quadratic.descent import LeastSquaresSubproblem, descend, start_descent
from regscale.solvers.working_set import WorkingSetPath, feasible_start

_SMALL_GRAM = 128  # columns whose Gram matrix costs less than the working-set bookkeeping


def solve_elastic_net(
    data: Dataset | Moments | Design,
    l1: Floats,
    l2: Floats,
    options: FitOptions,
    start: Floats | None = None,
) -> Fit:
    """Minimise ``RSS / (2n) + l1 |w|₁ + l2 |w|² / 2`` for each pair, strongest first.

    ``start`` is a guess at the first solution.
    """
    l1, l2 = (np.ascontiguousarray(penalty, dtype=np.float64) for penalty in (l1, l2))
    if isinstance(data, Dataset):
        fit_intercept = options.fit_intercept
        data = Moments.of(data) if gram_pays(data, len(l1)) else design_of(data, fit_intercept)
    if isinstance(data, Design):
        # NumPy and SciPy each bring a BLAS, whose threads fight when short calls alternate.
        with single_threaded_blas():
            fit = WorkingSetPath(LeastSquaresSubproblem(data, options), options, start).solve(
                l1, l2
            )
        if fit is not None:
            return fit
        data = Moments.of(data.data)
    return _solve_moments(data, l1, l2, options, start)


def gram_pays(data: Dataset, n_penalties: int) -> bool:
    """Estimate whether the whole Gram matrix is cheaper than working from the rows.

    Costs count multiply-adds of a matrix product.
    """
    n, p = data.X.shape
    if p > max(n, _SMALL_GRAM):
        return False
    if not data.is_sparse:
        # From the rows, each penalty is checked about twice, and each run of them reads X at
        # the price of some twenty such checks.
        return bool(p / 2 <= 100 + 3 * n_penalties)
    entries = data.X.nnz
    gram = min(n * p**2 / 2, SPARSE_PRODUCT_COST * entries**2 / n) + 25 * n_penalties * p**2
    return bool(
        p**2 <= max(entries, _SMALL_GRAM**2) and gram <= 1e7 + 200 * (n_penalties + 5) * entries
    )


def scales_of(data: Moments | Design, options: FitOptions) -> Scales:
    """Return the scales of rows that have been measured."""
    if isinstance(data, Design):
        return Scales(data.variance, data.curvature, data.target_square)
    return Scales.of(data, options.fit_intercept)


def entry_penalty(data: Moments | Design, options: FitOptions) -> float:
    """Return the smallest l1 at which every penalised coefficient is zero."""
    variance, curvature, target_square, _ = scales_of(data, options)
    weight = options.penalty.weights(variance)[0]
    penalised = weight > 0
    if not penalised.any():
        return 0.0
    coef = np.zeros(len(weight))
    ceiling = np.max(np.sqrt(curvature[penalised]) / weight[penalised]) * np.sqrt(target_square)
    if not penalised.all() or options.penalty.excludes_zero:
        coef = solve_elastic_net(
            data, np.array([2 * ceiling + 1]), np.zeros(1), null_options(options, weight)
        ).coefs[0]
    if isinstance(data, Design):
        residuals = data.y - data.dot(coef) if coef.any() else data.y
        minus_gradient = data.minus_gradient(residuals[None])[:, :1] * (curvature > 0)[:, None]
    else:
        second = data.second_moments(centred=options.fit_intercept)
        minus_gradient = (second[-1, :-1] - second[:-1, :-1] @ coef)[:, None]
    entry = options.penalty.dual_norm(minus_gradient, variance)
    return entry if entry > 1e-14 * ceiling else 0.0


def _solve_moments(
    moments: Moments, l1: Floats, l2: Floats, options: FitOptions, start: Floats | None
) -> Fit:
    variance, curvature, target_square, _ = scales_of(moments, options)
    second = np.ascontiguousarray(moments.second_moments(centred=options.fit_intercept))
    descent = start_descent(
        GramStorage(second, second[-1, :-1], target_square),
        options.penalty.weights(variance),
        slice(None),
        feasible_start(start, curvature, options.penalty),
        options,
        largest_factor=moments.n_columns,
    )
    run = descend(descent, l1, l2)
    if options.fit_intercept:
        run.fit.intercepts[:] = moments.mean[-1] - run.fit.coefs @ moments.mean[:-1]
    return run.fit
