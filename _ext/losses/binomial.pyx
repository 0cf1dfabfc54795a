"""The log loss of two classes. y is 0 or 1, and eta the log odds of 1."""

from libc.math cimport fabs

cimport simd
from regscale._ext.loss cimport Derivatives, LossKernel, Rows, store


cdef inline Derivatives binomial(double eta, double y) noexcept nogil:
    """log(1 + exp(z)), where z is the log odds of the class that did not occur."""
    cdef double sign = 1 - 2 * y, z = sign * eta
    cdef double odds = simd.exp(-fabs(z)), total = 1 + odds, likelier = 1 / total
    # The last term restores what rounding took from a total near one.
    cdef double log_total = simd.log(total) + (odds - (total - 1)) * likelier
    return Derivatives(
        (z if z > 0 else 0) + log_total,
        sign * likelier * (1 if z > 0 else odds),
        odds * likelier * likelier,
    )


cdef simd.loop derive(Rows rows) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.count):
        store(&rows, i, binomial(rows.eta[i], rows.y[i]))


cdef class BinomialKernel(LossKernel):
    cdef void derive(self, Rows rows) noexcept nogil:
        derive(rows)
