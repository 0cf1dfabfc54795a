"""What the Newton loop needs from a loss."""

import numpy as np


cdef class Kernel:
    """A convex loss f(eta) of each row, whose least value is zero: half its deviance.

    The duality gap relies on one more property, which exponential families and Huber's loss have.
    With the gradient g and the curvature h at eta, and 0 <= s <= 1,

        f(eta) + f*(s g) - s g eta <= (1 - s)² g² / h.

    The first row of ``target`` is y. A kernel may ask for others, which it finds `Rows.stride`
    entries on. ``scale`` is a parameter in the units of eta, such as Huber's delta, or zero.
    ``unit`` is the change of eta that the loss itself counts as large, or zero.
    """

    def __init__(self, target, Py_ssize_t outputs=1):
        cdef const double[:, ::1] rows = np.atleast_2d(target)
        self.target, self.y, self.n_rows = rows, &rows[0, 0], rows.shape[1]
        self.outputs, self.unit = outputs, 1

    cdef void derive(self, Rows rows) noexcept nogil:
        """Fill in the value and the derivatives of each row."""

    cdef double natural_scale(self, const double* eta) noexcept nogil:
        """Return the scale that suits this fit of all the rows."""
        return 0

    def values(self, const double[:, ::1] eta):
        """Return each row's loss, given its ``eta`` for each output."""
        if (eta.shape[0], eta.shape[1]) != (self.outputs, self.n_rows):
            raise ValueError("eta must have an entry for each output and row")
        found = np.empty((1 + 3 * self.outputs, self.n_rows))
        cdef double[:, ::1] out = found
        cdef Py_ssize_t n = self.n_rows, k = self.outputs
        cdef Rows rows = Rows(
            n, n, self.y, &eta[0, 0], &out[0, 0], &out[1, 0], &out[1 + k, 0], &out[1 + 2 * k, 0]
        )
        with nogil:
            self.derive(rows)
        return found[0]
