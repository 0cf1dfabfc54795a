"""Half the squared error."""

cimport simd
from regscale._ext.loss cimport Derivatives, LossKernel, Rows, store


cdef inline Derivatives squared(double eta, double y) noexcept nogil:
    return Derivatives((eta - y) * (eta - y) / 2, eta - y, 1)


cdef simd.loop derive(Rows rows) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.count):
        store(&rows, i, squared(rows.eta[i], rows.y[i]))


cdef class SquaredKernel(LossKernel):
    def __init__(self, y):
        super().__init__(y)
        self.unit = 0

    cdef void derive(self, Rows rows) noexcept nogil:
        derive(rows)
