"""The log loss of two classes. y is the share of the second, and eta its log odds."""

from libc.math cimport fabs

cimport simd
from regscale._ext.loss cimport Derivatives, LossKernel, Rows, store


cdef inline Derivatives binomial(double eta, double y) noexcept nogil:
    """log(1 + exp(eta)) - y eta, from the side of the likelier class, where nothing cancels."""
    cdef double sign = 1 if eta > 0 else -1, missed = 1 - y if eta > 0 else y
    cdef double odds = simd.exp(-fabs(eta)), total = 1 + odds, likelier = 1 / total
    # The last term restores what rounding took from a total near one.
    cdef double log_total = simd.log(total) + (odds - (total - 1)) * likelier
    return Derivatives(
        missed * fabs(eta) + log_total,
        sign * (missed - odds * likelier),
        odds * likelier * likelier,
    )


cdef simd.loop derive(Rows rows) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.count):
        store(&rows, i, binomial(rows.eta[i], rows.y[i]))


cdef class BinomialKernel(LossKernel):
    cdef void derive(self, Rows rows) noexcept nogil:
        derive(rows)
