"""Second moments of a CSR matrix, summed straight into a dense array."""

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

    The columns of each row must be rising.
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
