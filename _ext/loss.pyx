"""What the Newton loop needs from a loss."""

import numpy as np


cdef class LossKernel:
    """A convex loss f(eta) of each row, whose least value is zero: half its deviance.

    The duality gap relies on one more property, which exponential families and Huber's loss have.
    With the gradient g and the curvature h at eta, and 0 <= s <= 1,

        f(eta) + f*(s g) - s g eta <= (1 - s)² g² / h.

    The first row of ``target`` is y. A kernel may ask for others, which it finds `Rows.stride`
    entries on. ``scale`` is a parameter in the units of eta, such as Huber's delta, or zero.
    ``unit`` is the change of eta that the loss itself counts as large, or zero.

    A kernel that ``spans_rows`` is only ever given them all. Its curvatures need only bound its
    Hessian from above: the loop's updates learn the rest.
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

    def derivatives(self, const double[:, ::1] eta):
        """Return the rows' values, gradients, curvatures and couplings, at ``eta[output, row]``."""
        if (eta.shape[0], eta.shape[1]) != (self.outputs, self.n_rows):
            raise ValueError("eta must have an entry for each output and row")
        found = np.zeros((1 + 3 * self.outputs, self.n_rows))
        cdef double[:, ::1] out = found
        cdef Py_ssize_t n = self.n_rows, k = self.outputs
        cdef Rows rows = Rows(
            n, n, self.y, &eta[0, 0], &out[0, 0], &out[1, 0], &out[1 + k, 0], &out[1 + 2 * k, 0]
        )
        with nogil:
            self.derive(rows)
        return found[0], found[1 : 1 + k], found[1 + k : 1 + 2 * k], found[1 + 2 * k :]

    def summarise(self, double[:, :, ::1] eta, const double[::1] weights):
        """Overwrite each fit's ``eta`` with its weighted gradient, and return its weighted sums.

        They are of the value; of g² / h where that bounds the gap better, for all but the smallest
        1 - s; and of the value on the other rows.
        """
        if (eta.shape[1], eta.shape[2], weights.shape[0]) != (self.outputs,) + (self.n_rows,) * 2:
            raise ValueError("eta and weights must have an entry for each output and row")
        found = np.zeros((eta.shape[0], 3))
        cdef double[:, ::1] sums = found, work = np.empty((3 * self.outputs + 1, self.n_rows))
        cdef Py_ssize_t fit, i, k, n = self.n_rows, K = self.outputs
        cdef double pearson
        cdef Rows rows = Rows(
            n, n, self.y, NULL, &work[3 * K, 0], &work[0, 0], &work[K, 0], &work[2 * K, 0]
        )
        with nogil:
            for fit in range(eta.shape[0]):
                rows.eta = &eta[fit, 0, 0]
                self.derive(rows)
                for i in range(n):
                    pearson = 0
                    for k in range(K):
                        pearson += work[k, i] * work[k, i] / (work[K + k, i] + 1e-300)
                        eta[fit, k, i] = weights[i] * work[k, i]
                    sums[fit, 0] += weights[i] * rows.value[i]
                    if pearson <= 1e3 * (rows.value[i] + 1):
                        sums[fit, 1] += weights[i] * pearson
                    else:
                        sums[fit, 2] += weights[i] * rows.value[i]
        return found
