"""Half the gamma deviance, with a log link. The target is log y."""

cimport simd
from regscale._ext.loss cimport Derivatives, LossKernel, Rows, store


cdef inline Derivatives gamma(double eta, double log_y) noexcept nogil:
    cdef double ratio = simd.exp(log_y - eta)  # of y to its mean
    return Derivatives(ratio - 1 - (log_y - eta), 1 - ratio, ratio)


cdef simd.loop derive(Rows rows) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.count):
        store(&rows, i, gamma(rows.eta[i], rows.y[i]))


cdef class GammaKernel(LossKernel):
    cdef void derive(self, Rows rows) noexcept nogil:
        derive(rows)
