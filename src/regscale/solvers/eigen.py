"""Eigenvalues and singular values, by the fastest method that converges."""

from scipy.linalg import LinAlgError, eigh, svd

from regscale.data.types import Floats


def symmetric_eigen(matrix: Floats) -> tuple[Floats, Floats]:
    """Return the rising eigenvalues, and the eigenvectors as columns."""
    # SciPy 1.13.0 gives divide and conquer too little workspace for a 1 x 1 matrix.
    driver = "evd" if len(matrix) > 1 else "ev"
    try:
        values, vectors = eigh(matrix, driver=driver, check_finite=False)
    except LinAlgError:
        # Divide and conquer now and then fails on tightly clustered eigenvalues. QR does not.
        values, vectors = eigh(matrix, driver="ev", check_finite=False)
    return values, vectors


def thin_svd(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """Return U, the falling singular values, and Vᵀ. The fallback is that of `symmetric_eigen`."""
    options = {"full_matrices": False, "check_finite": False}
    try:
        left, values, right = svd(matrix, lapack_driver="gesdd", **options)
    except LinAlgError:
        left, values, right = svd(matrix, lapack_driver="gesvd", **options)
    return left, values, right
