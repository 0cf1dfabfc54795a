"""Passes over a dense matrix as the user gave it: float32 or float64, with any strides."""

from cython cimport floating
from libc.math cimport fabs, sqrt
from libc.string cimport memset

cimport blas
cimport level2
cimport simd
from reductions cimport add_weighted_powers

import numpy as np


cdef inline bint by_rows(const floating[:, :] X) noexcept nogil:
    """Whether walking along a row is the cheaper direction."""
    return X.shape[1] > 1 and fabs(X.strides[1]) <= fabs(X.strides[0])


def gather(
    const floating[:, :] X,
    const Py_ssize_t[::1] rows,
    const Py_ssize_t[::1] columns,
    const double[::1] shift,
    const double[::1] scale,
    double[:, :] out,
):
    """Set out[i, j] = (X[rows[i], columns[j]] - shift[j]) * scale[i]."""
    cdef Py_ssize_t i, j, row, column
    with nogil:
        if by_rows(X):
            for i in range(rows.shape[0]):
                row = rows[i]
                for j in range(columns.shape[0]):
                    out[i, j] = (X[row, columns[j]] - shift[j]) * scale[i]
        else:
            for j in range(columns.shape[0]):
                column = columns[j]
                for i in range(rows.shape[0]):
                    out[i, j] = (X[rows[i], column] - shift[j]) * scale[i]


def column_sums(
    const floating[:, :] X,
    const double[::1] weights,
    const double[::1] shift,
    double[::1] first,
    double[::1] second,
):
    """Add the weighted sums of X - shift to first, and of its squares to second."""
    cdef Py_ssize_t n = X.shape[0], p = X.shape[1], i, j
    cdef double weight, a, b, a1, a2, b1, b2
    with nogil:
        if by_rows(X):
            for i in range(n):
                weight = weights[i]
                for j in range(p):
                    a = X[i, j] - shift[j]
                    first[j] += weight * a
                    second[j] += weight * a * a
        else:
            for j in range(p):
                if floating is double:
                    if X.strides[0] == sizeof(double):
                        add_weighted_powers(
                            n, &weights[0], &X[0, j], shift[j], &first[j], &second[j]
                        )
                        continue
                # Two chains of additions, so that neither waits on the other.
                a1 = a2 = b1 = b2 = 0
                for i in range(0, n - 1, 2):
                    a, b = X[i, j] - shift[j], X[i + 1, j] - shift[j]
                    a1 += weights[i] * a
                    b1 += weights[i + 1] * b
                    a2 += weights[i] * a * a
                    b2 += weights[i + 1] * b * b
                if n % 2:
                    a = X[n - 1, j] - shift[j]
                    a1 += weights[n - 1] * a
                    a2 += weights[n - 1] * a * a
                first[j] += a1 + b1
                second[j] += a2 + b2


include "dense/moments.pxi"
include "dense/scatters.pxi"
