"""Sums and counts over vectors: see reductions.h."""

cdef extern from "reductions.h" nogil:
    double weighted_absolute(Py_ssize_t size, const double* weights, const double* x)
    void add_weighted_powers(
        Py_ssize_t size, const double* weights, const double* x, double shift, double* first,
        double* second,
    )
    Py_ssize_t count_non_zeros(Py_ssize_t size, const double* x)
    Py_ssize_t count_above(Py_ssize_t size, const double* x, double level, const double* scale)
    Py_ssize_t count_sign_changes(Py_ssize_t size, const double* a, const double* b)
    double distance_up_to_sign(Py_ssize_t size, const double* x, double ratio, const double* y)
