"""What adding, dropping or swapping one column would do to a least-squares fit.

Columns and y have unit norm, or are zero. With S the support, G the Gram matrix and G_SS = L L',
column j has the residual variance d_j = G_jj - |L⁻¹ G_Sj|², the residual covariance c_j with y, and
the coefficients B_j = G_SS⁻¹ G_Sj. Adding it lowers the residual sum by c_j² / d_j.

Dropping member i gives one direction back to every residual. Along it, column j has the component
t = B_ij / sqrt((G_SS⁻¹)_ii) and y has z, so a swap gains (c_j + t z)² / (d_j + t²) - z².

Each support is factored afresh. That costs little beside its Gram rows, and no error builds up.
"""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy
from scipy.linalg cimport cython_blas, cython_lapack

import numpy as np

cimport blas
cimport level2

cdef enum:
    BLOCK = 256  # columns at a time, which stay in cache


def regress(
    const double[:, ::1] rows,
    const Py_ssize_t[::1] slots,
    const Py_ssize_t[::1] support,
    const double[::1] cross,
):
    """Return L' (in row order), L⁻¹ G_Sy, the coefficients and the variance inflation factors.

    rows[slots[i]] is the Gram row of support[i]. Columns that cannot be factored give None.
    """
    cdef int k = <int>support.shape[0], stride = max(k, 1), info = 0
    cdef Py_ssize_t i, j
    factor_array, vectors = np.zeros((stride, stride)), np.empty((3, stride))
    cdef double[:, ::1] factor = factor_array, inverse, out = vectors
    for i in range(k):
        out[0, i] = cross[support[i]]
        for j in range(i, k):
            factor[i, j] = rows[slots[i], support[j]]
    if not blas.cholesky(k, &factor[0, 0], stride):
        return None
    inverse = factor_array.copy()
    with nogil:
        cython_lapack.dtrtri(b"L", b"N", &k, &inverse[0, 0], &stride, &info)
        level2.solve_forward(k, &factor[0, 0], stride, &out[0, 0])
        for i in range(k):
            out[1, i] = out[0, i]
            out[2, i] = blas.dot(k - i, &inverse[i, i], &inverse[i, i])
        level2.solve_backward(k, &factor[0, 0], stride, &out[1, 0])
    return factor_array, vectors[0, :k], vectors[1, :k], vectors[2, :k]


def gains(
    const double[:, ::1] rows,
    const Py_ssize_t[::1] slots,
    const double[::1] diagonal,
    const double[::1] cross,
    const double[:, ::1] factor,
    const double[::1] projection,
    const double[::1] coef,
    const double[::1] inflation,
    Py_ssize_t fixed,
    double least_variance,
):
    """Return each column's gain if added, its best gain if swapped in, and the place that it takes.

    The first `fixed` members never leave. A move that would leave a column with less than about
    least_variance of its own gains -inf.
    """
    cdef Py_ssize_t k = slots.shape[0], p = diagonal.shape[0], start = 0, width, i, j
    added_array, swapped_array = np.empty(p), np.full(p, -INFINITY)
    places_array = np.zeros(p, dtype=np.intp)
    cdef double[::1] added = added_array, swapped = swapped_array
    cdef Py_ssize_t[::1] places = places_array
    cdef double[:, ::1] block = np.empty((max(k, 1), BLOCK))
    cdef double d[BLOCK]
    cdef double c[BLOCK]
    cdef double least[BLOCK]
    cdef double* row
    cdef double scale, t, z, variance
    with nogil:
        while start < p:
            width = min(p - start, BLOCK)
            for j in range(width):
                d[j], c[j], least[j] = diagonal[start + j], cross[start + j], least_variance
            for i in range(k):
                memcpy(&block[i, 0], &rows[slots[i], start], width * sizeof(double))
            divide(True, width, k, &factor[0, 0], &block[0, 0])
            for i in range(k):
                row, z = &block[i, 0], projection[i]
                for j in range(width):
                    d[j] -= row[j] * row[j]
                    c[j] -= row[j] * z
            divide(False, width, k, &factor[0, 0], &block[0, 0])
            # The rounding error of d_j grows with the coefficients that cancel in it.
            for i in range(k):
                row = &block[i, 0]
                for j in range(width):
                    least[j] += least_variance * row[j] * row[j]
            for j in range(width):
                added[start + j] = c[j] * c[j] / d[j] if d[j] > least[j] else -INFINITY
            for i in range(fixed, k):
                row, scale = &block[i, 0], 1 / sqrt(inflation[i])
                z = coef[i] * scale
                for j in range(width):
                    t = row[j] * scale
                    variance = d[j] + t * t
                    t = c[j] + t * z
                    if t * t > (swapped[start + j] + z * z) * variance and variance > least[j]:
                        swapped[start + j], places[start + j] = t * t / variance - z * z, i
            start += BLOCK
    return added_array, swapped_array, places_array


cdef inline void divide(
    bint transposed, Py_ssize_t height, Py_ssize_t size, const double* lower, double* block
) noexcept nogil:
    """Multiply a column-major block on the right by L⁻¹, or by its transpose."""
    cdef int m = <int>height, n = <int>size, stride = BLOCK
    cdef double one = 1
    cdef char* trans = b"T" if transposed else b"N"
    if size:
        cython_blas.dtrsm(b"R", b"L", trans, b"N", &m, &n, &one, <double*>lower, &n, block, &stride)
