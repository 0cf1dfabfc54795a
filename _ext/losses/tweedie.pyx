"""Half the Tweedie deviance for a power between 1 and 2, with a log link.

The target's second row is the part that does not depend on eta.
"""

cimport simd
from regscale._ext.loss cimport Derivatives, LossKernel, Rows, store


cdef inline Derivatives tweedie(double eta, double y, double constant, double power) noexcept nogil:
    cdef double rising = simd.exp((2 - power) * eta), falling = y * simd.exp((1 - power) * eta)
    return Derivatives(
        rising * (1 / (2 - power)) + falling * (1 / (power - 1)) + constant,
        rising - falling,
        (2 - power) * rising + (power - 1) * falling,
    )


cdef simd.loop derive(Rows rows, double power) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.count):
        store(&rows, i, tweedie(rows.eta[i], rows.y[i], rows.y[rows.stride + i], power))


cdef class TweedieKernel(LossKernel):
    cdef double power

    def __init__(self, target, double power):
        super().__init__(target)
        self.power = power

    cdef void derive(self, Rows rows) noexcept nogil:
        derive(rows, self.power)
