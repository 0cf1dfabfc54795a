"""Elastic-net paths for any smooth convex loss, by proximal Newton steps."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, copysign, fabs, log, sqrt
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

cimport blas
cimport level2
cimport simd

from regscale._ext.descent cimport (
    ASSUMED_CONDITIONING, BLOCKED_COST, CALL_COST, LEAST_JITTER, SCATTERED_COST, BlockNorms,
    Descent, GapTerms, GramStorage, Meter, PenaltyTerm, QuadraticProblem, Storage, copy,
    gathered_dot, larger, least_gap, make_penalty,
)
from regscale._ext.loss cimport LossKernel, Rows

import numpy as np

cdef double ROW_COST = 40  # of a loss's derivatives, and the sums over them
cdef double STEP_COST = 1e4  # of the calls that make up a step, however small

include "newton/columns.pxi"
include "newton/dense_columns.pxi"
include "newton/objective.pxi"
include "newton/hessian.pxi"
include "newton/row_hessian.pxi"
include "newton/model.pxi"
include "newton/line_search.pxi"
include "newton/loop.pxi"
include "newton/scale.pxi"


@cython.final
cdef class NewtonPath:
    """Solves one penalty after another, each from the last solution.

    ``start``, ``norm`` and the weights have an entry for each variable of `Objective`.
    """

    cdef Objective objective
    cdef ProximalNewton newton
    cdef double[:, ::1] history  # the last two solutions, and a guess at the next
    cdef double drift_slope

    def __init__(
        self, LossKernel loss, Columns columns, shares, offset, norm, l1_weight, l2_weight, start,
        *, blocks, bounds, bint on_rows, Py_ssize_t max_iter, double hardness,
        null_objective, poll,
    ):
        penalty = make_penalty(l1_weight, l2_weight, bounds, blocks)
        self.objective = Objective(loss, columns, penalty, shares, offset, norm, start, poll)
        with nogil:
            self.objective.evaluate(True)
            self.objective.calibrate()
        model = QuadraticModel(self.objective, on_rows, max_iter, hardness)
        self.newton = ProximalNewton(
            self.objective, model, null_objective or self.objective.mean_loss
        )
        self.history, self.drift_slope = np.empty((3, penalty.size)), -1

    @property
    def gradient(self):
        """The derivative of each row's loss, for each output."""
        return np.asarray(self.objective.gradient)

    @property
    def findings(self):
        """What later runs, and the caller, can use."""
        self.objective.calibrate()
        return {
            "null_objective": self.newton.null_objective,
            "curvature": self.objective.mean_curvature,
            "hardness": self.newton.model.hardness,
            "least_pivot": self.newton.model.least_pivot,
        }

    def run(
        self,
        const double[::1] l1,
        const double[::1] l2,
        double tol,
        double step_tol,
        double[:, ::1] solutions,
        double[:, ::1] figures,
        double[:, :, ::1] gradients,
        double budget,
    ):
        """Fill a row of ``solutions`` for each pair of penalties, and of ``gradients`` if given.

        ``figures`` gets a column: the gap, the largest that counts as converged, the objective,
        the steps taken, the loss's scale, and whether the outcomes are separated. More work than
        ``budget`` raises TimeoutError.
        """
        cdef Py_ssize_t t
        cdef double stride
        self.objective.meter.__init__(self.objective.meter.poll, budget)
        with nogil:
            for t in range(l1.shape[0]):
                self.objective.penalty.l1, self.objective.penalty.l2 = l1[t], l2[t]
                self.newton.steps = 0
                stride = stride_at(l1 if l1[t] > 0 else l2, t)
                if stride > 0 and self.objective.loss.estimates_scale:
                    self.predict_scale(figures[4, t - 2], stride, tol)
                if stride > 0 and not self.newton.model.hessian.updates:
                    self.predict(stride)
                if self.objective.loss.estimates_scale:
                    settle_scale(self.newton, tol, step_tol, &self.drift_slope)
                elif self.objective.loss.scale > 0:
                    solve_in_stages(self.newton, tol, step_tol)
                else:
                    self.newton.solve(tol, step_tol)
                copy(self.history[1], self.history[0])
                copy(self.newton.proposal, self.history[1])
                copy(self.objective.w, solutions[t])
                figures[0, t], figures[1, t] = self.newton.gap, self.newton.allowed
                figures[2, t], figures[3, t] = self.objective.total, self.newton.steps
                figures[4, t], figures[5, t] = self.objective.loss.scale, self.newton.separated
                if gradients is not None:
                    gradients[t, :, :] = self.objective.gradient

    cdef int predict(self, double stride) except -1 nogil:
        """Go on along the last two solutions, so that the Hessian is built near the next."""
        cdef Py_ssize_t j
        cdef double last, guess
        for j in range(self.objective.size):
            last = self.history[1, j]
            guess = last + stride * (last - self.history[0, j])
            self.history[2, j] = self.objective.penalty.clip(j, guess, last)
        self.newton.search.advance(self.history[2])
        self.newton.model.waste = INFINITY
        return 0

    cdef int predict_scale(self, double earlier, double stride, double tol) except -1 nogil:
        cdef double scale = self.objective.loss.scale
        cdef double factor = min(larger((scale / earlier) ** stride, 0.8), 1.25)
        if fabs(factor - 1) > tol:
            rescale(self.objective, larger(scale * factor, self.objective.loss.least_scale))
        return 0


cdef double stride_at(const double[::1] penalties, Py_ssize_t t) noexcept nogil:
    """Return the step to penalty t over the one before, in logarithms, or 0 if it is no guide."""
    if t < 2 or not 0 < penalties[t] < penalties[t - 1] < penalties[t - 2]:
        return 0
    return min(log(penalties[t] / penalties[t - 1]) / log(penalties[t - 1] / penalties[t - 2]), 1.5)
