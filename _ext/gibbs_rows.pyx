"""Gibbs passes over the columns of a weighted regression, under a scale mixture of normals.

Row i's residual is normal with precision precisions[i], and w[j] is normal with variance
variances[labels[j]]. Each group of columns has mixture weights of its own. They have a Dirichlet
prior and are integrated out, which leaves a Polya urn: a label is drawn in proportion to its prior
count plus its present uses in the group.
"""

import numpy as np

from libc.math cimport exp, sqrt

cimport blas

cdef enum:
    MAX_COMPONENTS = 64


cdef struct Evidence:
    double curvature  # the precision of one coefficient's least-squares estimate
    double score  # that estimate times its precision


cdef inline Py_ssize_t draw_label(
    Evidence seen, Py_ssize_t size, const double* variances, const double* counts, double uniform
) noexcept nogil:
    """Draw a component with the coefficient integrated out."""
    cdef double cumulative[MAX_COMPONENTS]
    cdef double total = 0, kept, half_square = seen.score * seen.score / 2
    cdef double widest = variances[size - 1] / (1 + variances[size - 1] * seen.curvature)
    cdef Py_ssize_t k
    for k in range(size):
        kept = 1 / (1 + variances[k] * seen.curvature)
        total += counts[k] * sqrt(kept) * exp(half_square * (variances[k] * kept - widest))
        cumulative[k] = total
    for k in range(size - 1):
        if uniform * total < cumulative[k]:
            return k
    return size - 1


def run_pass(
    const double[::1] values,
    const Py_ssize_t[::1] rows,
    const Py_ssize_t[::1] starts,
    const double[::1] precisions,
    const double[::1] variances,
    const Py_ssize_t[::1] groups,
    const double[::1] uniforms,
    const double[::1] normals,
    double[::1] residuals,
    double[::1] w,
    Py_ssize_t[::1] labels,
    double[:, ::1] counts,
):
    """Draw each pair (labels[j], w[j]) given the rest, and keep residuals and counts up to date.

    The columns are in CSC form, with sorted rows. A full column's rows are never read, so a dense
    matrix needs none. variances rise. counts is the urn of each group.
    """
    cdef Py_ssize_t n = residuals.shape[0], size = variances.shape[0], i, j, k, first, length
    cdef double[::1] weighted = np.empty(n)
    cdef double spread, drawn
    cdef Evidence seen
    if size > MAX_COMPONENTS:
        raise ValueError(f"variances must have at most {MAX_COMPONENTS} entries")
    with nogil:
        for j in range(w.shape[0]):
            first, length = starts[j], starts[j + 1] - starts[j]
            seen = Evidence(0, 0)
            if length == n:
                for i in range(n):
                    weighted[i] = precisions[i] * values[first + i]
                seen.curvature = blas.dot(n, &weighted[0], &values[first])
                seen.score = blas.dot(n, &weighted[0], &residuals[0])
            else:
                for i in range(first, first + length):
                    seen.curvature += precisions[rows[i]] * values[i] * values[i]
                    seen.score += precisions[rows[i]] * values[i] * residuals[rows[i]]
            seen.score += seen.curvature * w[j]

            counts[groups[j], labels[j]] -= 1
            k = draw_label(seen, size, &variances[0], &counts[groups[j], 0], uniforms[j])
            counts[groups[j], k] += 1
            spread = variances[k] / (1 + variances[k] * seen.curvature)
            drawn = spread * seen.score + sqrt(spread) * normals[j]

            if length == n:
                blas.axpy(n, w[j] - drawn, &values[first], &residuals[0])
            else:
                for i in range(first, first + length):
                    residuals[rows[i]] += (w[j] - drawn) * values[i]
            w[j], labels[j] = drawn, k
