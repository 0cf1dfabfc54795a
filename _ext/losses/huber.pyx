"""Huber's loss, whose scale is delta."""

from libc.math cimport fabs

cimport simd
from regscale._ext.loss cimport Derivatives, LossKernel, Rows, store

import numpy as np

include "median.pxi"

# 95% efficiency under normal noise, whose median absolute value is 0.6745 deviations.
cdef double DELTA_PER_MEDIAN = 1.345 / 0.6744897501960817


cdef inline Derivatives huber(double eta, double y, double delta) noexcept nogil:
    cdef double error = eta - y
    cdef double clipped = delta if error > delta else error
    clipped = -delta if clipped < -delta else clipped
    return Derivatives(clipped * (error - clipped / 2), clipped, 1.0 if clipped == error else 0.0)


cdef simd.loop derive(Rows rows, double delta) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.count):
        store(&rows, i, huber(rows.eta[i], rows.y[i], delta))


cdef class HuberKernel(LossKernel):
    """Starts at ``delta``, which is re-estimated if asked, but never to less than ``least``."""

    cdef const double[::1] weights
    cdef double[:, ::1] scratch
    cdef double median

    def __init__(self, y, weights, double delta, bint estimate, double least):
        super().__init__(y)
        self.weights, self.scratch = weights, np.empty((2, self.n_rows))
        self.scale, self.least_scale = delta, least
        self.estimates_scale, self.unit = estimate, 0

    cdef void derive(self, Rows rows) noexcept nogil:
        derive(rows, self.scale)

    cdef double natural_scale(self, const double* eta) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_rows):
            self.scratch[0, i], self.scratch[1, i] = fabs(eta[i] - self.y[i]), self.weights[i]
        self.median = weighted_median(
            self.n_rows, &self.scratch[0, 0], &self.scratch[1, 0], self.median
        )
        return max(DELTA_PER_MEDIAN * self.median, self.least_scale)
