"""Passes over a dense matrix as the user gave it: float32 or float64, with any strides."""

from cython cimport floating
from libc.math cimport sqrt
from libc.stdlib cimport llabs
from libc.string cimport memcpy, memset

cimport blas
cimport level2
cimport narrow_gram
cimport simd
from reductions cimport add_weighted_powers

import numpy as np


cdef enum:
    LINE = 8  # doubles in a cache line


cdef inline bint by_rows(const floating[:, :] X) noexcept nogil:
    """Whether walking along a row is the cheaper direction."""
    return X.shape[1] > 1 and llabs(X.strides[1]) <= llabs(X.strides[0])


def gather(
    const floating[:, :] X,
    const Py_ssize_t[::1] columns,
    const double[::1] shift,
    const double[::1] scale,
    double[:, ::1] out,
):
    """Set out[j, i] = (X[i, columns[j]] - shift[j]) * scale[i]."""
    cdef Py_ssize_t n = X.shape[0], band, i, j
    with nogil:
        if X.strides[0] == sizeof(floating):
            for j in range(columns.shape[0]):
                scale_column(n, &X[0, columns[j]], shift[j], &scale[0], &out[j, 0])
        else:
            for band in range((n + LINE - 1) // LINE):
                for j in range(columns.shape[0]):
                    for i in range(band * LINE, min((band + 1) * LINE, n)):
                        out[j, i] = (X[i, columns[j]] - shift[j]) * scale[i]


cdef simd.loop scale_column(
    Py_ssize_t size, const floating* x, double shift, const double* scale, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = (x[i] - shift) * scale[i]


cdef simd.loop add_row_powers(
    Py_ssize_t size, double weight, const floating* x, const double* shift, double* first,
    double* second,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double value
    for j in range(size):
        value = x[j] - shift[j]
        first[j] += weight * value
        second[j] += weight * value * value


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
        if by_rows(X) and X.strides[1] == sizeof(floating):
            for i in range(n):
                add_row_powers(p, weights[i], &X[i, 0], &shift[0], &first[0], &second[0])
        elif by_rows(X):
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


include "dense/packing.pxi"
include "dense/moments.pxi"
include "dense/scatters.pxi"
