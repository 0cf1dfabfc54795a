"""The inverses of ``G + l2 F`` for many l2 from one factorisation; F is diagonal.

Factor ``G + m F = RᵀR`` at a middle penalty m, and diagonalise ``R⁻ᵀ F R⁻¹ = V diag(μ) Vᵀ``. With
``B = R⁻¹ V``,

    (G + l2 F)⁻¹ = B diag(1 / (1 + (l2 - m) μ)) Bᵀ.

Unlike the eigenvectors of G itself, this is blind to the scales of the columns, as Cholesky's
method is, and F may hold zeros. It loses a factor of ``l2 / m``, or ``m / l2``, in accuracy.
"""

import numpy as np
from scipy.linalg import lapack

from regscale.data.types import Floats, Indices
from regscale.solvers.eigen import symmetric_eigen

# Rounding errors grow with the condition number; past this, fewer than seven digits are sure.
CONDITION_LIMIT = 1e9
_WIDEST_BAND = 1e12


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
    lowest, middle = l2.min(), np.sqrt(l2.min()) * np.sqrt(l2.max())
    if _cholesky(gram, lowest * factor) is None:
        return None
    factored = _cholesky(gram, middle * factor, check=False)
    if factored is None:
        return None
    inverse = factored[1][:, None] * lapack.dtrtri(factored[0])[0]
    if lowest == l2.max():
        return inverse, np.ones((len(l2), len(gram)))
    root = np.sqrt(middle * factor)[:, None] * inverse
    values, vectors = symmetric_eigen(root.T @ root)
    return inverse @ vectors, 1 / (1 + np.outer(l2 / middle - 1, values.clip(0, 1)))


def solve_band(gram: Floats, factor: Floats, right: Floats, l2: Floats) -> Floats | None:
    """Solve for each l2 and each column of ``right``: the result is (l2, column, unknown)."""
    if len(l2) == 1:
        factored = _cholesky(gram, l2[0] * factor)
        if factored is None:
            return None
        upper, scale = factored
        return np.asarray(lapack.dpotrs(upper, scale[:, None] * right)[0].T * scale)[None]
    diagonal = diagonalise(gram, factor, l2)
    return None if diagonal is None else combine(*diagonal, diagonal[0].T @ right)


def combine(basis: Floats, gains: Floats, projections: Floats) -> Floats:
    """Return ``basis @ diag(gain) @ projections`` for each row of gains, transposed."""
    shape = len(gains), projections.shape[1]
    weights = (gains[:, None, :] * projections.T).reshape(shape[0] * shape[1], basis.shape[1])
    return (weights @ basis.T).reshape(*shape, len(basis))


def _cholesky(gram: Floats, ridge: Floats, *, check: bool = True) -> tuple[Floats, Floats] | None:
    """Factor ``gram + diag(ridge)`` scaled to a unit diagonal; return the factor and the scale."""
    diagonal = gram.diagonal() + ridge
    if not diagonal.min() > 0:
        return None
    scale = diagonal**-0.5
    matrix = gram * scale
    matrix *= scale[:, None]
    np.fill_diagonal(matrix, 1.0)
    norm = lapack.dlange("1", matrix.T)
    upper, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
    if failed or (check and not lapack.dpocon(upper, norm)[0] * CONDITION_LIMIT >= 1):
        return None
    return upper, scale
