"""Ridge by LSMR, for sparse matrices too large for either Gram matrix."""

import numpy as np
import scipy  # whose subpackages load on first use

from regscale.data.types import Floats
from regscale.runtime.threads import poll
from regscale.solvers.centred import CentredRows
from regscale.solvers.options import Fit

_TOLERANCE = 1e-13
_OUT_OF_ITERATIONS = 7


def solve_iteratively(
    design: CentredRows, target: Floats, factor: Floats, l2: Floats, max_iter: int
) -> Fit:
    """Solve for one centred, weighted target, with warm starts. The intercepts are left at zero."""
    coefs = np.zeros((len(l2), len(factor)))
    gaps, converged = np.zeros(len(l2)), np.ones(len(l2), dtype=bool)
    iterations = np.zeros(len(l2), dtype=np.intp)
    right = np.append(target, np.zeros(len(factor)))
    for i, penalty in enumerate(l2):
        ridge = penalty * factor
        # Columns of equal norm converge fastest. Without a penalty the scale also decides which
        # norm is minimal, so it must be the penalty's.
        squares = design.curvature + ridge if penalty > 0 else _limit_weights(factor)
        scale = np.where(squares > 0, squares, 1.0) ** -0.5
        start = coefs[i - 1] / scale if i and penalty > 0 else None
        operator = _with_virtual_rows(design, np.sqrt(ridge), scale)
        solution, status, iterations[i], *_ = scipy.sparse.linalg.lsmr(
            operator, right, atol=_TOLERANCE, btol=_TOLERANCE, conlim=0, maxiter=max_iter, x0=start
        )
        coefs[i], converged[i] = scale * solution, status != _OUT_OF_ITERATIONS
        gradient = design.transpose_dot(design.dot(coefs[i]) - target) + ridge * coefs[i]
        curvature = np.where(ridge > 0, ridge, design.curvature)
        gaps[i] = np.sum(gradient[curvature > 0] ** 2 / curvature[curvature > 0]) / 2
    return Fit(coefs, np.zeros(len(l2)), gaps, converged, iterations)


def _limit_weights(factor: Floats) -> Floats:
    """Stand in for the factors of unpenalised columns with a value far below the others."""
    return np.where(factor > 0, factor, 1e-8 * factor.min(where=factor > 0, initial=1.0))


def _with_virtual_rows(
    design: CentredRows, virtual: Floats, scale: Floats
) -> "scipy.sparse.linalg.LinearOperator":
    n, p = design.data.n_rows, design.data.n_columns

    def forward(solution: Floats) -> Floats:
        poll()
        coefs = scale * solution
        return np.append(design.dot(coefs), virtual * coefs)

    def backward(residual: Floats) -> Floats:
        return scale * (design.transpose_dot(residual[:n]) + virtual * residual[n:])

    return scipy.sparse.linalg.LinearOperator((n + p, p), forward, backward, dtype=np.float64)
