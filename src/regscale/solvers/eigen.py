"""Eigenvalues of a symmetric matrix, by the fastest method that converges."""

from scipy.linalg import LinAlgError, eigh

from regscale.data.types import Floats


def symmetric_eigen(matrix: Floats) -> tuple[Floats, Floats]:
    """Return the rising eigenvalues, and the eigenvectors as columns."""
    try:
        values, vectors = eigh(matrix, driver="evd", check_finite=False)
    except LinAlgError:
        # Divide and conquer now and then fails on tightly clustered eigenvalues. QR does not.
        values, vectors = eigh(matrix, driver="ev", check_finite=False)
    return values, vectors
