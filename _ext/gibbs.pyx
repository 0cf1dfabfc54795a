"""Gibbs passes for linear regression under a scale mixture of normals.

The model is y = X w + noise of variance v, where w[j] is normal with variance
variances[labels[j]]. The mixture's weights have a Dirichlet prior and are integrated out, which
leaves a Polya urn: a label is drawn in proportion to its prior count plus its present uses.
"""

import numpy as np

from libc.math cimport exp, fmax, sqrt

cimport blas

cdef enum:
    MAX_COMPONENTS = 64


cdef struct Mixture:
    Py_ssize_t size
    double counts[MAX_COMPONENTS]  # of the urn
    double shrinkage[MAX_COMPONENTS]  # posterior mean over least-squares estimate
    double evidence[MAX_COMPONENTS]  # marginal density of an estimate of zero
    double decay[MAX_COMPONENTS]  # how much faster than the widest component's that density falls


cdef inline void set_error_variance(
    Mixture* mixture, const double* variances, double error
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double widest = variances[mixture.size - 1] + error
    for k in range(mixture.size):
        mixture.shrinkage[k] = variances[k] / (variances[k] + error)
        mixture.evidence[k] = 1 / sqrt(variances[k] + error)
        mixture.decay[k] = (1 / (variances[k] + error) - 1 / widest) / 2


cdef inline Py_ssize_t draw_label(
    const Mixture* mixture, double estimate, double uniform
) noexcept nogil:
    """Draw a component given a coefficient's least-squares estimate, not the coefficient."""
    cdef double cumulative[MAX_COMPONENTS]
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(mixture.size):
        total += (
            mixture.counts[k] * mixture.evidence[k] * exp(-mixture.decay[k] * estimate * estimate)
        )
        cumulative[k] = total
    for k in range(mixture.size - 1):
        if uniform * total < cumulative[k]:
            return k
    return mixture.size - 1


def run_passes(
    const double[:, ::1] moments,
    double n,
    const double[::1] variances,
    double prior_count,
    double noise_floor,
    const double[:, ::1] uniforms,
    const double[:, ::1] normals,
    const double[::1] chi_squares,
    double[::1] w,
    Py_ssize_t[::1] labels,
):
    """Update w and labels in place, one pass for each row of random numbers; return the last v.

    moments are the covariances of (X, y), with columns of variance one. variances rise.
    A pass draws v, then each pair (labels[j], w[j]) given the rest.
    """
    cdef Py_ssize_t p = w.shape[0], step, j, k
    cdef const double* target = &moments[p, 0]
    cdef double noise = 1, residual, estimate, drawn
    cdef double[::1] gradient = np.empty(p)
    cdef Mixture mixture
    if variances.shape[0] > MAX_COMPONENTS:
        raise ValueError(f"variances must have at most {MAX_COMPONENTS} entries")
    with nogil:
        mixture.size = variances.shape[0]
        for k in range(mixture.size):
            mixture.counts[k] = prior_count
        for j in range(p):
            mixture.counts[labels[j]] += 1
            gradient[j] = target[j] - blas.dot(p, &moments[j, 0], &w[0])
        for step in range(chi_squares.shape[0]):
            residual = target[p] - blas.dot(p, &w[0], target) - blas.dot(p, &w[0], &gradient[0])
            noise = n * fmax(residual, noise_floor) / chi_squares[step]
            set_error_variance(&mixture, &variances[0], noise / n)
            for j in range(p):
                estimate = w[j] + gradient[j]
                mixture.counts[labels[j]] -= 1
                k = labels[j] = draw_label(&mixture, estimate, uniforms[step, j])
                mixture.counts[k] += 1
                drawn = (
                    mixture.shrinkage[k] * estimate
                    + sqrt(mixture.shrinkage[k] * noise / n) * normals[step, j]
                )
                blas.axpy(p, w[j] - drawn, &moments[j, 0], &gradient[0])
                w[j] = drawn
    return noise
