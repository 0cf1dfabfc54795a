"""Moments of a sparse matrix, summed straight into dense arrays."""

from libc.stdint cimport int32_t, int64_t

ctypedef fused index:
    int32_t
    int64_t


def add_scatter(
    const double[::1] values,
    const index[::1] columns,
    const Py_ssize_t[::1] starts,
    const double[::1] y,
    const double[::1] weights,
    double[:, ::1] scatter,
):
    """Add Z' diag(weights) Z to the upper triangle of scatter, where Z = [X, y, 1].

    X is in CSR form. The columns of each row must be rising.
    """
    cdef Py_ssize_t p = scatter.shape[0] - 2, i, j, a, b
    cdef double weighted
    with nogil:
        for i in range(y.shape[0]):
            for a in range(starts[i], starts[i + 1]):
                j, weighted = columns[a], weights[i] * values[a]
                for b in range(a, starts[i + 1]):
                    scatter[j, columns[b]] += weighted * values[b]
                scatter[j, p] += weighted * y[i]
                scatter[j, p + 1] += weighted
            scatter[p, p] += weights[i] * y[i] * y[i]
            scatter[p, p + 1] += weights[i] * y[i]


def column_sums(
    const double[::1] values,
    const index[::1] places,
    const Py_ssize_t[::1] starts,
    bint by_rows,
    const double[::1] weights,
    double[::1] first,
    double[::1] second,
):
    """Add the weighted sums of a CSR or CSC matrix to first, and of its squares to second."""
    cdef Py_ssize_t line, entry, i, j
    with nogil:
        for line in range(starts.shape[0] - 1):
            for entry in range(starts[line], starts[line + 1]):
                i = line if by_rows else places[entry]
                j = places[entry] if by_rows else line
                first[j] += weights[i] * values[entry]
                second[j] += weights[i] * (values[entry] * values[entry])
