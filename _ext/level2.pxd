"""Matrix-vector loops: see level2.h."""

cdef extern from "level2.h" nogil:
    enum: MOST_ROWS
    void subtract_rows(
        Py_ssize_t size, int count, const double* const* rows, const double* steps, double* y
    )
    void solve_forward(Py_ssize_t size, const double* a, Py_ssize_t stride, double* x)
    void solve_forward_many(
        Py_ssize_t size, const double* a, Py_ssize_t stride, Py_ssize_t count, double* vectors,
        Py_ssize_t x_stride,
    )
    void solve_backward(Py_ssize_t size, const double* a, Py_ssize_t stride, double* x)
