"""The interface of _ext/loss.pyx. It is here because Cython finds it by its module's name."""

cdef extern from *:
    # Nothing else points there. Without that promise, GCC leaves some losses unvectorised.
    ctypedef double* Output "double* __restrict"


cdef struct Derivatives:
    double value
    double gradient
    double curvature


# Some adjacent rows. With several outputs, each is `stride` entries after the last.
cdef struct Rows:
    Py_ssize_t count, stride
    const double* y
    const double* eta
    Output value  # one for each row, whatever the outputs
    Output gradient
    Output curvature  # the diagonal of the row's Hessian
    Output coupling  # c, where the Hessian between two outputs is -c[k] c[l]


cdef class LossKernel:
    cdef object target
    cdef const double* y
    cdef readonly Py_ssize_t n_rows, outputs
    cdef public double scale
    cdef readonly bint estimates_scale, spans_rows
    cdef readonly double least_scale, unit

    cdef void derive(self, Rows rows) noexcept nogil
    cdef double natural_scale(self, const double* eta) noexcept nogil


cdef inline void store(const Rows* rows, Py_ssize_t i, Derivatives found) noexcept nogil:
    rows.value[i] = found.value
    rows.gradient[i] = found.gradient
    rows.curvature[i] = found.curvature
