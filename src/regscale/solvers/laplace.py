"""Least absolute deviations, ``mean |r| + l1 |w|₁``, as a linear programme for HiGHS.

HiGHS gets the dual, which has one constraint for each column where the primal has one for each row:
maximise ``yᵀu`` subject to ``|u_i| ≤ share_i``, ``Σ u_i = 0`` and ``|x_jᵀu| ≤ l1``. The
coefficients are its multipliers.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from regscale.data.centring import column_statistics, shift_full_columns
from regscale.data.dataset import Dataset
from regscale.data.types import Floats
from regscale.solvers.medians import centre_and_spread
from regscale.solvers.options import FitOptions

# HiGHS takes a cost of 1e20 for infinite, and loses the other rows well before that. Moving an
# outlier in to here changes nothing while it stays on the same side of the fit.
_FARTHEST = 1e9


def solve_laplace(data: Dataset, l1: float, options: FitOptions) -> tuple[Floats, float]:
    """Return the coefficients and the intercept."""
    statistics, shares = column_statistics(data), data.shares()
    X, shift = data.X, np.zeros(data.n_columns)
    if options.fit_intercept and data.is_sparse:
        X, shift = shift_full_columns(X, shares)
    elif options.fit_intercept:
        X, shift = X - statistics.mean, statistics.mean
    # HiGHS's tolerances are absolute, so everything is scaled to about one.
    norms = np.sqrt(statistics.variance + (statistics.mean - shift) ** 2)
    norms[norms == 0] = 1
    centre, spread = centre_and_spread(data, options.fit_intercept)
    columns = sparse.csc_array(X) @ sparse.diags_array(1 / norms)
    ones = np.full((data.n_rows, 1), float(options.fit_intercept))
    limits = data.n_rows * l1 * options.penalty.weights(statistics.variance)[0] / norms
    design = sparse.hstack([columns, ones], format="csc")
    target = (data.y - centre) / spread
    for pulled in (target.clip(-_FARTHEST, _FARTHEST), target):
        solution = _solve_dual(
            design, pulled, data.n_rows * shares, limits, options.penalty.positive
        )
        if (np.abs(design @ solution)[pulled != target] < _FARTHEST / 2).all():
            break
    coef = spread * solution[:-1] / norms
    return coef, float(centre + spread * solution[-1] * options.fit_intercept - shift @ coef)


def _solve_dual(
    design: sparse.csc_array, target: Floats, weights: Floats, limits: Floats, positive: bool
) -> Floats:
    """Return the coefficients of ``design``, whose last column is the intercept's."""
    p = len(limits)
    lower = np.full(p, -np.inf) if positive else -limits
    result = linprog(
        np.append(-target, np.zeros(p)),
        A_eq=sparse.hstack([design.T, -sparse.eye_array(p + 1, p)]),
        b_eq=np.zeros(p + 1),
        bounds=np.column_stack([np.append(-weights, lower), np.append(weights, limits)]),
        method="highs-ipm",
        options={"presolve": False},  # which takes longer than the solve on dense rows
    )
    if not result.success:
        raise RuntimeError(f"HiGHS could not solve the linear programme: {result.message}")
    solution = np.asarray(0.0 - result.eqlin.marginals)
    if positive:
        solution[:-1] = np.maximum(solution[:-1], 0)
    return solution
