"""Passes over a dense matrix as the user gave it: float32 or float64, with any strides."""

from cython cimport floating
from libc.math cimport fabs

cimport blas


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


def add_scatter(
    const floating[:, :] X,
    const double[::1] y,
    const Py_ssize_t[::1] rows,
    const double[::1] root_weights,
    const double[::1] shift,
    double[::1] buffer,
    double[:, ::1] scatter,
):
    """Add Z'Z to the upper triangle of scatter, where Z = root_weights * [(X, y)[rows] - shift, 1].

    Z is built a buffer at a time, in X's own order, so X is read once and never copied whole.
    """
    cdef Py_ssize_t p = X.shape[1], width = p + 2, height = buffer.shape[0] // width
    cdef Py_ssize_t start = 0, count, i, j, row
    cdef double root, centre
    with nogil:
        while start < rows.shape[0]:
            count = min(height, rows.shape[0] - start)
            if by_rows(X):
                for i in range(count):
                    row, root = rows[start + i], root_weights[start + i]
                    for j in range(p):
                        buffer[i * width + j] = (X[row, j] - shift[j]) * root
                    buffer[i * width + p] = (y[row] - shift[p]) * root
                    buffer[i * width + p + 1] = root
                blas.add_gram(False, width, count, &buffer[0], width, &scatter[0, 0])
            else:
                for j in range(p):
                    centre = shift[j]
                    for i in range(count):
                        buffer[j * count + i] = (
                            (X[rows[start + i], j] - centre) * root_weights[start + i]
                        )
                for i in range(count):
                    root = root_weights[start + i]
                    buffer[p * count + i] = (y[rows[start + i]] - shift[p]) * root
                    buffer[(p + 1) * count + i] = root
                blas.add_gram(True, width, count, &buffer[0], count, &scatter[0, 0])
            start += count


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
