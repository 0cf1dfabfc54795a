"""Lasso and elastic-net solutions, by whichever route the shape of the data makes cheapest."""

import numpy as np

from regscale._ext.descent import GramStorage
from regscale.data.dataset import Dataset
from regscale.data.moments import SPARSE_PRODUCT_COST, Moments
from regscale.data.types import Floats
from regscale.runtime.threads import single_threaded_blas
from regscale.solvers.options import Fit, FitOptions
from regscale.solvers.quadratic.descent import descend, feasible_start
from regscale.solvers.quadratic.designs import Design, design_of
from regscale.solvers.quadratic.working_set import WorkingSetPath

_SMALL_GRAM = 128  # columns whose Gram matrix costs less than the working-set bookkeeping


def solve_elastic_net(
    data: Dataset | Moments | Design,
    l1: Floats,
    l2: Floats,
    options: FitOptions,
    start: Floats | None = None,
) -> Fit:
    """Minimise ``RSS / (2n) + l1 |w|₁ + l2 |w|² / 2`` for each pair, strongest first.

    ``start`` is a guess at the first solution. ``data`` may be what `prepare` returned.
    """
    l1, l2 = (np.ascontiguousarray(penalty, dtype=np.float64) for penalty in (l1, l2))
    if isinstance(data, Dataset):
        data = prepare(data, len(l1), options)
    if isinstance(data, Design):
        # NumPy and SciPy each bring a BLAS, whose threads fight when short calls alternate.
        with single_threaded_blas():
            fit = WorkingSetPath(data, options, start).solve(l1, l2)
        if fit is not None:
            return fit
        data = Moments.of(data.data)
    return _solve_moments(data, l1, l2, options, start)


def prepare(data: Dataset, n_penalties: int, options: FitOptions) -> Moments | Design:
    """Make the one pass over the rows that comes before any descent."""
    if gram_pays(data, n_penalties):
        return Moments.of(data)
    return design_of(data, options.fit_intercept)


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


def spreads(data: Moments | Design, options: FitOptions) -> tuple[Floats, Floats, float]:
    """Return each column's variance and mean square about the fitted offset, and the same of y."""
    if isinstance(data, Design):
        return data.variance, data.curvature, data.target_square
    variance = data.scatter.diagonal() / data.weight
    square = variance if options.fit_intercept else variance + data.mean**2
    return variance[:-1], square[:-1], float(square[-1])


def entry_penalty(data: Moments | Design, options: FitOptions) -> float:
    """Return the smallest l1 at which every penalised coefficient is zero."""
    variance, curvature, target_square = spreads(data, options)
    weight = options.penalty_weights(variance)[0]
    penalised = weight > 0
    if not penalised.any():
        return 0.0
    coef = np.zeros(len(weight))
    ceiling = np.max(np.sqrt(curvature[penalised]) / weight[penalised]) * np.sqrt(target_square)
    if not penalised.all():
        coef = solve_elastic_net(data, np.array([2 * ceiling + 1]), np.zeros(1), options).coefs[0]
    if isinstance(data, Design):
        entry = WorkingSetPath(data, options, coef).outlook.entry
    else:
        second = data.second_moments(centred=options.fit_intercept)
        pressure = (second[-1, :-1] - second[:-1, :-1] @ coef)[penalised] / weight[penalised]
        entry = float(np.max(pressure if options.positive else np.abs(pressure), initial=0))
    return entry if entry > 1e-14 * ceiling else 0.0


def _solve_moments(
    moments: Moments, l1: Floats, l2: Floats, options: FitOptions, start: Floats | None
) -> Fit:
    variance, curvature, target_square = spreads(moments, options)
    second = np.ascontiguousarray(moments.second_moments(centred=options.fit_intercept))
    run = descend(
        GramStorage(second, second[-1, :-1], target_square),
        l1,
        l2,
        options.penalty_weights(variance),
        feasible_start(start, curvature, options.positive),
        options,
        largest_factor=moments.n_columns,
    )
    intercepts = np.zeros(len(l1))
    if options.fit_intercept:
        intercepts = moments.mean[-1] - run.coefs @ moments.mean[:-1]
    return Fit(run.coefs, intercepts, run.gaps, run.gaps <= run.allowed, run.iterations)
