"""The inverses of ``G + l2 F`` for many l2 from one factorisation; F is diagonal.

Factor ``G + m F = RᵀR`` at a middle penalty m, and diagonalise ``R⁻ᵀ F R⁻¹ = V diag(μ) Vᵀ``. With
``B = R⁻¹ V``,

    (G + l2 F)⁻¹ = B diag(1 / (1 + (l2 - m) μ)) Bᵀ.

Unlike the eigenvectors of G itself, this is blind to the scales of the columns, as Cholesky's
method is, and F may hold zeros. It loses a factor of ``l2 / m``, or ``m / l2``, in accuracy.

Solutions alone need no eigenvectors. Reducing the same matrix to a tridiagonal T leaves one system
``I + (l2 - m) T`` for each l2, and fits in the array that holds R.
"""

import numpy as np
from scipy.linalg import blas, lapack, solveh_banded

from regscale.data.types import Floats, Indices
from regscale.runtime.threads import poll
from regscale.solvers.eigen import symmetric_eigen

# Rounding errors grow with the condition number; past this, fewer than seven digits are sure.
CONDITION_LIMIT = 1e9
_WIDEST_BAND = 1e12
_BLOCK_COLUMNS = 128


def bands(l2: Floats) -> list[Indices]:
    """Group the penalties that one factorisation can serve. Most paths are a single group."""
    groups, left = [], np.arange(len(l2), dtype=np.intp)
    while left.size:
        near = l2[left] >= l2[left].max() / _WIDEST_BAND
        groups.append(left[near])
        left = left[~near]
    return groups


def diagonalise(gram: Floats, factor: Floats, l2: Floats) -> tuple[Floats, Floats] | None:
    """Return B and one row of gains for each l2 of a band, or None if too ill-conditioned."""
    factored = _inverse_factor(gram, factor, l2)
    if factored is None:
        return None
    inverse, middle = factored
    if l2.min() == l2.max():
        return inverse, np.ones((len(l2), len(gram)))
    root = np.sqrt(middle * factor)[:, None] * inverse
    values, vectors = symmetric_eigen(root.T @ root)
    return inverse @ vectors, 1 / (1 + np.outer(l2 / middle - 1, values.clip(0, 1)))


def solve_band(gram: Floats, factor: Floats, right: Floats, l2: Floats) -> Floats | None:
    """Solve for each l2 and each column of ``right``: the result is (l2, column, unknown)."""
    if l2.min() == l2.max():
        factored = _cholesky(gram, l2[0] * factor)
        if factored is None:
            return None
        upper, scale = factored
        solution = lapack.dpotrs(upper, scale[:, None] * right)[0].T * scale
        return np.asarray(np.tile(solution, (len(l2), 1, 1)))
    if len(gram) <= _BLOCK_COLUMNS:  # one eigensolver is quicker than a call for each l2
        diagonal = diagonalise(gram, factor, l2)
        return None if diagonal is None else combine(*diagonal, diagonal[0].T @ right)
    found = _inverse_factor(gram, factor, l2)
    if found is None:
        return None
    inverse, middle = found
    solutions = _by_tridiagonal(inverse, middle * factor, right, l2 / middle - 1)
    return solutions.T.reshape(len(l2), right.shape[1], -1)


def _inverse_factor(gram: Floats, factor: Floats, l2: Floats) -> tuple[Floats, float] | None:
    """Return ``R⁻¹`` in column order and the middle penalty, or None if too ill-conditioned."""
    if _cholesky(gram, l2.min() * factor) is None:
        return None
    middle = np.sqrt(l2.min()) * np.sqrt(l2.max())
    factored = _cholesky(gram, middle * factor, check=False)
    if factored is None:
        return None
    inverse = lapack.dtrtri(factored[0], overwrite_c=True)[0]
    inverse *= factored[1][:, None]
    return inverse, middle


def _by_tridiagonal(work: Floats, ridge: Floats, right: Floats, shifts: Floats) -> Floats:
    """Return ``U (I + shift Uᵀ diag(ridge) U)⁻¹ Uᵀ right`` for each shift, side by side.

    ``work`` holds U in its upper triangle. The lower one takes the product, then its reflectors.
    """
    size, right = len(work), work.T @ right
    own_diagonal, diagonal = work.diagonal().copy(), np.empty(size)
    for start in range(0, size, _BLOCK_COLUMNS):
        poll()
        stop = start + _BLOCK_COLUMNS
        product = work[:stop, start:].T @ (ridge[:stop, None] * work[:stop, start:stop])
        work[start:, start:stop] += np.tril(product, -1)
        diagonal[start:stop] = product.diagonal()
    np.fill_diagonal(work, diagonal)
    work, diagonal, beside, tau, _ = lapack.dsytrd(work, 1, 64 * size, overwrite_a=True)
    np.fill_diagonal(work, own_diagonal)
    # SciPy has no ormtr. The reflectors are those of a QR factorisation that starts one row down.
    reflectors = work.ravel("F")[1 : 1 - size].reshape((size, size - 1), order="F")

    def rotate(values: Floats, transpose: str) -> Floats:
        room = 64 * (values.shape[1] + 65)
        values[1:] = lapack.dormqr("L", transpose, reflectors, tau, values[1:], room)[0]
        return values

    banded, right = np.array([np.append(0, beside), diagonal]), rotate(right, "T")
    solved = [solveh_banded(shift * banded + [[0], [1]], right) for shift in shifts]
    return np.asarray(blas.dtrmm(1.0, work, rotate(np.hstack(solved), "N")))


def combine(basis: Floats, gains: Floats, projections: Floats) -> Floats:
    """Return ``basis @ diag(gain) @ projections`` for each row of gains, transposed."""
    shape = len(gains), projections.shape[1]
    weights = (gains[:, None, :] * projections.T).reshape(shape[0] * shape[1], basis.shape[1])
    return np.asarray(weights @ basis.T).reshape(*shape, len(basis))


def _cholesky(gram: Floats, ridge: Floats, *, check: bool = True) -> tuple[Floats, Floats] | None:
    """Factor ``gram + diag(ridge)`` scaled to a unit diagonal; return the factor and the scale."""
    diagonal = gram.diagonal() + ridge
    if not diagonal.min() > 0:
        return None
    scale = diagonal**-0.5
    matrix = np.multiply(gram, scale, order="C")
    matrix *= scale[:, None]
    np.fill_diagonal(matrix, 1.0)
    norm = lapack.dlange("1", matrix.T)
    upper, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
    if failed or (check and not lapack.dpocon(upper, norm)[0] * CONDITION_LIMIT >= 1):
        return None
    return upper, scale
