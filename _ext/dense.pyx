"""Passes over a dense matrix as the user gave it: float32 or float64, with any strides."""

from cython cimport floating
from libc.math cimport fabs

cimport blas

import numpy as np


cdef extern from "prefetch.h" nogil:
    void prefetch(const void*)


cdef enum:
    LINE = 8  # doubles in a cache line
    STREAMS = 8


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


cdef inline void fetch(const floating* start, Py_ssize_t count) noexcept nogil:
    """Ask for a short stretch of memory, which the processor would not see coming."""
    cdef Py_ssize_t line
    for line in range(count * <Py_ssize_t>sizeof(floating) // 64 + 1):
        prefetch(<const char*>start + 64 * line)


cdef void pack_rows(
    const floating[:, :] X,
    const Py_ssize_t[::1] rows,
    const double[::1] roots,
    const double[::1] shift,
    double[:, ::1] out,
) noexcept nogil:
    """Set out[i, j] = (X[rows[i], j] - shift[j]) * roots[i]."""
    cdef Py_ssize_t i, j, row, count = rows.shape[0], p = X.shape[1]
    cdef double root
    for i in range(count):
        row, root = rows[i], roots[i]
        if X.strides[1] == sizeof(floating):
            fetch(&X[rows[min(i + 2, count - 1)], 0], min(p, 256))
            for j in range(p):
                out[i, j] = ((&X[row, 0])[j] - shift[j]) * root
        else:
            for j in range(p):
                out[i, j] = (X[row, j] - shift[j]) * root


cdef inline void pack_line(
    const floating* x, double centre, const double* roots, double* out
) noexcept nogil:
    cdef double[LINE] values  # all are read before any is written, so the loops vectorise
    cdef Py_ssize_t i
    for i in range(LINE):
        values[i] = (x[i] - centre) * roots[i]
    for i in range(LINE):
        out[i] = values[i]


cdef void pack_columns(
    const floating[:, :] X,
    const Py_ssize_t[::1] rows,
    const double[::1] roots,
    const double[::1] shift,
    double[:, ::1] out,
) noexcept nogil:
    """Set out[j, i] = (X[rows[i], j] - shift[j]) * roots[i]."""
    cdef Py_ssize_t i, j, group, line, grouped = 0
    cdef Py_ssize_t first = rows[0], count = rows.shape[0], p = X.shape[1]
    cdef bint adjacent = X.strides[0] == sizeof(floating)
    cdef double centre
    for i in range(count):
        adjacent &= rows[i] == first + i
    if adjacent:
        # One column's stretch is too short to read at full speed, so several advance together.
        grouped = p - p % STREAMS
        for group in range(grouped // STREAMS):
            for line in range(count // LINE):
                for j in range(group * STREAMS, (group + 1) * STREAMS):
                    prefetch(&X[first + line * LINE, min(j + STREAMS, p - 1)])
                    pack_line(
                        &X[first + line * LINE, j], shift[j], &roots[line * LINE],
                        &out[j, line * LINE],
                    )
    for j in range(p):
        centre = shift[j]
        for i in range(count - count % LINE if j < grouped else 0, count):
            prefetch(&X[rows[i], min(j + 1, p - 1)])
            out[j, i] = (X[rows[i], j] - centre) * roots[i]


def add_scatter(
    const floating[:, :] X,
    const double[::1] y,
    const Py_ssize_t[::1] rows,
    const double[::1] roots,
    const double[::1] shift,
    Py_ssize_t height,
    double[:, ::1] scatter,
):
    """Add Z'Z to the upper triangle of scatter, where Z = roots * [(X, y)[rows] - shift, 1].

    Z is built `height` rows at a time, in X's own order, so X is read once and never copied whole.
    """
    cdef Py_ssize_t p = blas.checked(X.shape[1] + 2) - 2, start = 0, stop, i
    cdef bint across = by_rows(X)
    cdef double[:, ::1] Z = np.empty((height, p + 2) if across else (p + 2, height + LINE))
    cdef double target
    with nogil:
        while start < rows.shape[0]:
            stop = min(start + height, rows.shape[0])
            if across:
                pack_rows(X, rows[start:stop], roots[start:stop], shift, Z)
            else:
                pack_columns(X, rows[start:stop], roots[start:stop], shift, Z)
            for i in range(start, stop):
                target = (y[rows[i]] - shift[p]) * roots[i]
                if across:
                    Z[i - start, p], Z[i - start, p + 1] = target, roots[i]
                else:
                    Z[p, i - start], Z[p + 1, i - start] = target, roots[i]
            blas.add_gram(not across, p + 2, stop - start, &Z[0, 0], Z.shape[1], &scatter[0, 0])
            start = stop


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


def centre_scatter(const double[:, ::1] sums, double[:, ::1] covariance):
    """Turn what add_scatter summed, with weights that total one, into a symmetric covariance."""
    cdef Py_ssize_t size = covariance.shape[0], i, j
    with nogil:
        for i in range(size):
            for j in range(i, size):
                covariance[i, j] = sums[i, j] - sums[i, size] * sums[j, size]
                covariance[j, i] = covariance[i, j]
