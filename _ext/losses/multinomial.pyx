"""The log loss of a softmax. y is the number of the class, and each class has an output."""

cimport simd
from regscale._ext.loss cimport LossKernel, Rows


cdef simd.loop derive(Rows rows, Py_ssize_t classes) noexcept nogil:
    cdef Py_ssize_t i, k, at
    cdef double chance, label
    # Until they are due, two of the results hold each row's largest eta and its sum.
    cdef double* largest = rows.gradient
    cdef double* total = rows.curvature
    for i in range(rows.count):
        largest[i], total[i], rows.value[i] = rows.eta[i], 0, 0
    for k in range(1, classes):
        at = k * rows.stride
        for i in range(rows.count):
            largest[i] = rows.eta[at + i] if rows.eta[at + i] > largest[i] else largest[i]
    for k in range(classes):
        at, label = k * rows.stride, k
        for i in range(rows.count):
            rows.coupling[at + i] = simd.exp(rows.eta[at + i] - largest[i])
            total[i] += rows.coupling[at + i]
        for i in range(rows.count):
            rows.value[i] += (1.0 if rows.y[i] == label else 0.0) * (largest[i] - rows.eta[at + i])
    for i in range(rows.count):
        rows.value[i] += simd.log(total[i])
    for k in range(classes):
        at = k * rows.stride
        for i in range(rows.count):
            rows.coupling[at + i] /= total[i]
    for k in range(classes):
        at, label = k * rows.stride, k
        for i in range(rows.count):
            chance = rows.coupling[at + i]
            rows.gradient[at + i] = chance - (1.0 if rows.y[i] == label else 0.0)
            rows.curvature[at + i] = chance * (1 - chance)


cdef class MultinomialKernel(LossKernel):
    cdef void derive(self, Rows rows) noexcept nogil:
        derive(rows, self.outputs)
