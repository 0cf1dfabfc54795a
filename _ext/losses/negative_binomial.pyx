"""Half the negative binomial deviance, with a log link.

The target's second row is the part that does not depend on eta.
"""

cimport simd
from regscale._ext.loss cimport Derivatives, LossKernel, Rows, store


cdef inline Derivatives negative_binomial(
    double eta, double y, double constant, double dispersion
) noexcept nogil:
    cdef double mean = simd.exp(eta), total = 1 + dispersion * mean, inverse = 1 / total
    # The last term restores what rounding took from a total near one.
    cdef double log_total = simd.log(total) + (dispersion * mean - (total - 1)) * inverse
    return Derivatives(
        (y + 1 / dispersion) * log_total - y * eta + constant,
        (mean - y) * inverse,
        (1 + dispersion * y) * (mean * inverse) * inverse,
    )


cdef simd.loop derive(Rows rows, double dispersion) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.count):
        store(
            &rows, i, negative_binomial(rows.eta[i], rows.y[i], rows.y[rows.stride + i], dispersion)
        )


cdef class NegativeBinomialKernel(LossKernel):
    cdef double dispersion

    def __init__(self, target, double dispersion):
        super().__init__(target)
        self.dispersion = dispersion

    cdef void derive(self, Rows rows) noexcept nogil:
        derive(rows, self.dispersion)
