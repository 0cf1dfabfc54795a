"""Ridge by orthogonal factorisations, which do not square the condition number."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular, svd

from regscale.data.moments import Moments
from regscale.data.types import Floats
from regscale.solvers.centred import CentredRows
from regscale.solvers.eigen import thin_svd
from regscale.solvers.ridge.gram import CONDITION_LIMIT, combine

_EPS = float(np.finfo(np.float64).eps)
# An ordinary SVD loses as many digits as the columns' norms differ by. Jacobi's is slower.
_GRADED = 1e4


@dataclass(frozen=True, eq=False)
class Root:
    """A least-squares problem ``|targets - matrix w|²`` with the data's Gram matrix and solutions.

    ``noise`` bounds the norm of each column's rounding error: a smaller singular value is zero.
    """

    matrix: Floats
    targets: Floats
    noise: Floats


def root_of_rows(design: CentredRows, targets: Floats) -> Root:
    """Compress tall rows to a triangle by QR, a block at a time. Wide rows stay as they are."""
    n, p = design.data.n_rows, design.data.n_columns
    noise = rounding_noise(design)
    if n <= p:
        return Root(design.without_intercept(design.rows(slice(None))), targets, noise)
    # With the intercept's column first, QR also removes the rounding error of large means.
    first = int(design.fit_intercept)
    triangle = np.empty((0, first + p + targets.shape[1]))
    for part, block in design.blocks(least_rows=8 * p):
        rows = np.hstack([design.roots[part, None][:, :first], block, targets[part]])
        triangle = triangle_of(np.vstack([triangle, rows]))
    return Root(triangle[first:, first : first + p], triangle[first:, first + p :], noise)


def triangle_of(matrix: Floats) -> Floats:
    """Return the R of a QR factorisation, without its rows of zeros."""
    return np.asarray(qr(matrix, mode="raw", check_finite=False)[1])


def root_of_moments(moments: Moments, fit_intercept: bool) -> tuple[Root, float]:
    """Factor the covariance by pivoted Cholesky. Also return the smallest relative pivot kept."""
    p = moments.n_columns
    covariance = moments.second_moments(centred=True)
    variance = covariance.diagonal()[:p]
    scale = np.sqrt(np.where(variance > 0, variance, 1.0))
    correlation = covariance[:p, :p] / np.outer(scale, scale)
    upper, pivots, rank, _ = lapack.dpstrf(correlation, tol=16 * (p + 16) * _EPS)
    upper, order = np.triu(upper[:rank]), pivots - 1
    root = np.zeros((rank + 1, p + 1))
    root[:rank, order] = upper * scale[order]
    if rank:
        cross = (covariance[:p, p] / scale)[order[:rank]]
        root[:rank, p] = solve_triangular(upper[:, :rank], cross, trans="T")
    if not fit_intercept:
        root[rank] = moments.mean
    noise = _rounding(moments.mean[:p], variance, moments.n_rows)
    return Root(root[:, :p], root[:, p:], noise), float(upper.diagonal().min(initial=1.0) ** 2)


def rounding_noise(design: CentredRows) -> Floats:
    """Return the `Root.noise` of some rows."""
    return _rounding(design.mean, design.curvature, design.data.n_rows)


def _rounding(mean: Floats, variance: Floats, n_rows: int) -> Floats:
    """Bound each column's error from storing its values, and from summing over the rows."""
    noise = _EPS * (np.abs(mean) + (32 + np.sqrt(n_rows)) * np.sqrt(variance))
    return np.asarray(np.where(noise > 0, noise, 1.0))


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Directions that the matrix maps to orthonormal vectors, and that ridge shrinks one by one.

    The solution is ``basis @ (projections / (1 + l2 * costs))``; unpenalised directions cost 0.
    """

    basis: Floats
    costs: Floats
    projections: Floats

    def solve(self, l2: Floats) -> Floats:
        """Return the coefficients as (l2, target, column). At zero they are ridge's limit."""
        with np.errstate(over="ignore"):
            return combine(self.basis, 1 / (1 + np.outer(l2, self.costs)), self.projections)


def decompose(root: Root, factor: Floats) -> Spectrum:
    """Take the SVD of the penalised columns, after projecting out the unpenalised ones."""
    used = root.matrix.any(axis=0)
    free, held = used & (factor == 0), used & (factor > 0)
    free_left, values, right = _truncated_svd(root.matrix[:, free], root.noise[free])
    free_basis = right / values
    scale = factor[held] ** -0.5
    overlap = free_left.T @ root.matrix[:, held]
    remainder = (root.matrix[:, held] - free_left @ overlap) * scale
    left, values, right = _truncated_svd(remainder, root.noise[held] * scale)
    count = free_left.shape[1]
    basis = np.zeros((len(factor), count + len(values)))
    basis[free, :count] = free_basis
    basis[held, count:] = scale[:, None] * right / values
    basis[free, count:] = -free_basis @ (overlap @ basis[held, count:])
    explained = free_left.T @ root.targets
    projections = np.vstack([explained, left.T @ (root.targets - free_left @ explained)])
    return Spectrum(basis, np.append(np.zeros(count), values**-2), projections)


def _truncated_svd(matrix: Floats, noise: Floats) -> tuple[Floats, Floats, Floats]:
    """Return U, s and V without the directions that rounding could explain."""
    rows, columns = matrix.shape
    span = np.empty((rows, 0))
    if matrix.size:
        # The rank is judged in units of each column's noise, so a small column is not lost.
        scaled = matrix / noise
        square = triangle_of(scaled.T).T if columns > rows else scaled
        left, values, _ = thin_svd(square)
        span = left[:, values > np.sqrt(columns)]
    if span.size == 0:
        return span, np.empty(0), np.empty((columns, 0))
    tall = matrix.T @ span
    norms = np.linalg.norm(tall, axis=1)
    if norms.max() <= _GRADED * norms.min():
        right, values, left = thin_svd(tall)
        return span @ left.T, values, right
    # joba=2 pivots both rows and columns; jobr=0 and jobp=0 leave tiny values alone.
    values, right, left, work, _, failed = lapack.dgejsv(tall, joba=2, jobr=0, jobp=0)
    if failed:
        raise np.linalg.LinAlgError("the SVD of X did not converge")
    return span @ left, values * (work[0] / work[1]), right


def solve_by_virtual_rows(root: Root, ridge: Floats) -> Floats | None:
    """Append the rows ``diag(√ridge)`` with targets of zero, and solve by QR.

    Returns (target, column), or None where the columns are so dependent that it takes an SVD.
    """
    p, k = len(ridge), root.targets.shape[1]
    stacked = np.block([[root.matrix, root.targets], [np.diag(np.sqrt(ridge)), np.zeros((p, k))]])
    norms = np.linalg.norm(stacked, axis=0)
    norms[norms == 0] = 1
    triangle = triangle_of(stacked / norms)
    spread = svd(triangle[:p, :p], compute_uv=False)
    residual = np.linalg.norm(triangle[p:, p:], axis=0).max()
    # The error of least squares grows as κ + κ² times the relative residual.
    if not spread[0] * (spread[-1] + spread[0] * residual) < CONDITION_LIMIT * spread[-1] ** 2:
        return None
    solution = solve_triangular(triangle[:p, :p], triangle[:p, p:])
    return np.asarray(solution.T * norms[p:, None] / norms[:p])
