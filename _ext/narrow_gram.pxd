"""The Gram matrix of a few rows: see narrow_gram.h."""

cdef extern from "narrow_gram.h" nogil:
    bint pays "narrow_gram_pays" (Py_ssize_t size, Py_ssize_t count)
    void add "add_narrow_gram" (
        Py_ssize_t size, Py_ssize_t count, const double* q, const double* total, double weight,
        double* out,
    )
