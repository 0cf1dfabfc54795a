"""Least absolute deviations, ``mean |r| + l1 |w|₁``, as a linear programme for HiGHS.

HiGHS gets the dual, which has one constraint for each column where the primal has one for each row:
maximise ``yᵀu`` subject to ``|u_i| ≤ share_i``, ``Σ u_i = 0`` and ``|x_jᵀu| ≤ l1``. The
coefficients are its multipliers.
"""

from contextlib import suppress
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from regscale.data.centring import CANCELLATION_LIMIT, column_statistics
from regscale.data.dataset import Dataset
from regscale.data.medians import weighted_median
from regscale.data.types import Floats
from regscale.runtime.warnings import warn_unconverged
from regscale.solvers.options import FitOptions

# HiGHS takes a cost of 1e20 for infinite, and loses the other rows well before that. Moving an
# outlier in to here changes nothing while it stays on the same side of the fit.
_FARTHEST = 1e9
# A row with a larger entry is scaled down, and its weight up. HiGHS drops entries below 1e-9, so
# it then sees all of a row whose entries span the digits of float64.
_LARGEST_ENTRY, _WIDEST_SPAN = 1e7, 1e15
_TAME = 100  # a standard deviation up to this many median deviations still suits most rows
_ROUNDING = 64 * np.finfo(np.float64).eps


def solve_laplace(data: Dataset, l1: float, options: FitOptions) -> tuple[Floats, float]:
    """Return the coefficients and the intercept."""
    statistics = column_statistics(data)
    limits = l1 * options.penalty.weights(statistics.variance)[0]
    kept = np.flatnonzero(data.shares())
    shares = data.shares()[kept]
    table = sparse.hstack([sparse.csr_array(data.X), data.y[:, None]], format="csr")[kept].tocsc()
    # HiGHS's tolerances are absolute, so each column of (X, y) is scaled to about one: by medians
    # for y and for the columns whose mean and variance follow a few huge rows.
    centres, spreads = _medians_and_spreads(table, shares, options.fit_intercept)
    centred = (statistics.mean**2 > CANCELLATION_LIMIT * statistics.variance) | (not data.is_sparse)
    means = statistics.mean * centred * options.fit_intercept
    norms = np.sqrt(statistics.variance + (statistics.mean - means) ** 2)
    tame = np.flatnonzero((norms > 0) & (norms < _TAME * spreads[:-1]))
    centres[tame], spreads[tame] = means[tame], norms[tame]
    table = table - sparse.csc_array(np.ones((len(kept), 1))) @ sparse.csc_array(centres[None])
    largest = np.append(abs(table[:, :-1]).max(axis=0).toarray(), 0)
    if (largest <= _WIDEST_SPAN * spreads).all():
        solution = _solve_scaled(table, spreads, shares, limits, options)
    else:
        # Either the large values or the small ones will be lost. Keep the better of the two fits.
        fits = []
        for scales in (spreads, np.maximum(largest, spreads)):
            with suppress(RuntimeError):
                fits.append(_solve_scaled(table, scales, shares, limits, options))
        cause = (
            f"column {np.argmax(largest / spreads)} of X has a value over {_WIDEST_SPAN:g} times "
            "its typical spread"
        )
        if not fits:
            raise ValueError(f"{cause}, which is too wide a range to fit; mend or drop that row")
        warn_unconverged(f"{cause}, so the fit may not be the best; mend or drop that row")
        solution = min(fits, key=lambda fit: _objective(table, shares, limits, fit))
    coef = solution[:-1]
    return coef, float(centres[-1] + solution[-1] * options.fit_intercept - centres[:-1] @ coef)


def _medians_and_spreads(table: sparse.csc_array, shares: Floats, centred: bool) -> Floats:
    """Return each column's median (or zero), and its median non-zero distance from that (or 1)."""
    found = np.empty((2, table.shape[1]))
    for j, (start, stop) in enumerate(pairwise(table.indptr)):
        values, weights = table.data[start:stop], shares[table.indices[start:stop]]
        if len(values) < len(shares):
            values, weights = np.append(values, 0), np.append(weights, max(1 - weights.sum(), 0))
        centre = weighted_median(values, weights) if centred else 0.0
        moved = values != centre
        distances = np.abs(values[moved] - centre)
        found[:, j] = centre, weighted_median(distances, weights[moved]) if moved.any() else 1
    return found


def _objective(table: sparse.csc_array, shares: Floats, limits: Floats, solution: Floats) -> float:
    """Leave out of each residual what rounding could explain, which in a huge row is a lot."""
    direction = np.append(solution[:-1], -1)
    residuals = np.abs(table @ direction + solution[-1]) - _ROUNDING * (abs(table) @ abs(direction))
    return float(shares @ residuals.clip(0) + limits @ np.abs(solution[:-1]))


def _solve_scaled(
    table: sparse.csc_array, scales: Floats, shares: Floats, limits: Floats, options: FitOptions
) -> Floats:
    """Solve with the columns of (X, y) divided by ``scales``. The intercept comes last."""
    n = len(shares)
    scaled = table @ sparse.diags_array(1 / scales)
    ones = np.full((n, 1), float(options.fit_intercept))
    design = sparse.hstack([scaled[:, :-1], ones], format="csr")
    sizes = np.maximum(abs(design).max(axis=1).toarray().ravel() / _LARGEST_ENTRY, 1)
    design = sparse.diags_array(1 / sizes) @ design
    target = scaled[:, -1:].toarray().ravel() / sizes
    weights, limits = n * shares * sizes, n * limits / scales[:-1]
    for pulled in (target.clip(-_FARTHEST, _FARTHEST), target):
        solution = _solve_dual(design, pulled, weights, limits, options.penalty.positive)
        if (np.abs(design @ solution)[pulled != target] < _FARTHEST / 2).all():
            break
    return np.asarray(scales[-1] * solution / np.append(scales[:-1], 1))


def _solve_dual(
    design: sparse.csr_array, target: Floats, weights: Floats, limits: Floats, positive: bool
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
