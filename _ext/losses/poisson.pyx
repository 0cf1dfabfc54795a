"""Half the Poisson deviance, with a log link. The target's second row is log y, or 0 at y = 0."""

cimport simd
from regscale._ext.loss cimport Derivatives, LossKernel, Rows, store


cdef inline Derivatives poisson(double eta, double y, double log_y) noexcept nogil:
    cdef double mean = simd.exp(eta)
    return Derivatives(mean - y - y * (eta - log_y), mean - y, mean)


cdef simd.loop derive(Rows rows) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.count):
        store(&rows, i, poisson(rows.eta[i], rows.y[i], rows.y[rows.stride + i]))


cdef class PoissonKernel(LossKernel):
    cdef void derive(self, Rows rows) noexcept nogil:
        derive(rows)
