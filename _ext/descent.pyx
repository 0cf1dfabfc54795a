"""Elastic-net paths by coordinate descent, finished by Newton steps or Anderson extrapolation."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.string cimport memcpy, memmove, memset

cimport blas

import numpy as np


cdef inline double larger(double a, double b) noexcept nogil:
    return a if a > b else b  # fmax is a library call, for the sake of NaN


cdef inline double same_side(double value, double reference) noexcept nogil:
    """Return the value if it has the reference's sign, else zero."""
    return value if reference != 0 and (value < 0) == (reference < 0) else 0


cdef inline void copy(const double[::1] source, double[::1] out) noexcept nogil:
    memcpy(&out[0], &source[0], source.shape[0] * sizeof(double))


include "descent/storage.pxi"
include "descent/problem.pxi"
include "descent/factor.pxi"
include "descent/newton.pxi"
include "descent/anderson.pxi"
include "descent/predictor.pxi"

cdef Py_ssize_t GREEDY_PICKS = 3, SMALL_SUPPORT = 16
cdef double FEWEST_PASSES = 3  # what coordinate descent is assumed to need, until it needs more


@cython.final
cdef class Descent:
    """Solves one penalty after another, each from the last solution.

    A Newton step is taken when it costs less than the passes that a solution has lately needed,
    plus those already spent that a factor would have saved. So an easy problem never pays for a
    factor, and a hard one wastes at most about the factor's price before it gets one.
    """

    cdef Problem problem
    cdef NewtonStep newton, free_newton
    cdef Anderson anderson
    cdef Predictor predictor
    cdef double tol, gap, objective, target
    cdef Py_ssize_t max_iter, iterations, passes
    cdef Py_ssize_t exact_run  # solutions in a row that Newton steps alone have found
    cdef bint has_free
    cdef double regret  # work on passes since the last Newton step, beyond what steps would cost
    cdef double settled  # progress of a pass, over the objective, at which the gap should pass
    cdef readonly double hardness  # most passes that one penalty has taken

    def __init__(
        self, Storage storage, l1_weight, l2_weight, start, *, bint positive, double tol,
        Py_ssize_t max_iter, Py_ssize_t largest_factor, double hardness, poll,
    ):
        self.problem = Problem(storage, l1_weight, l2_weight, positive, start, poll)
        self.newton = NewtonStep(self.problem, largest_factor, False)
        self.has_free = not l1_weight.all()
        if self.has_free:
            self.free_newton = NewtonStep(self.problem, largest_factor, True)
        self.anderson = Anderson(self.problem)
        self.predictor = Predictor(self.problem)
        self.tol, self.max_iter, self.settled = tol, max_iter, tol * tol
        self.hardness = larger(hardness, FEWEST_PASSES)

    def run(
        self,
        const double[::1] l1,
        const double[::1] l2,
        double[:, ::1] coefs,
        double[::1] gaps,
        double[::1] objectives,
        double[::1] roundings,
        Py_ssize_t[::1] iterations,
    ):
        """Fill one row of the outputs for each pair of penalties."""
        cdef Py_ssize_t t, before, support = self.problem.support()
        cdef double stride
        with nogil:
            self.problem.refresh()
            for t in range(l1.shape[0]):
                if l2[t] != self.problem.l2:
                    self.regret = 0  # a factor would not have carried over
                self.problem.l1, self.problem.l2 = l1[t], l2[t]
                stride = 0
                if t >= 2 and l1[t - 1] < l1[t - 2]:
                    stride = (l1[t] - l1[t - 1]) / (l1[t - 1] - l1[t - 2])
                # A line through two exact solutions is exact, until a sign changes.
                self.solve(self.predictor.advance(stride) and l2[t] == 0 and self.exact_run >= 2)
                self.exact_run = 0 if self.passes else self.exact_run + 1
                before, support = support, self.problem.support()
                self.regret = larger(0, self.regret - self.newton.upkeep(support, support - before))
                copy(self.problem.w, coefs[t])
                gaps[t], objectives[t], iterations[t] = self.gap, self.objective, self.iterations
                roundings[t] = self.problem.rounding()

    cdef int solve(self, bint exact) except -1 nogil:
        cdef double progress = INFINITY
        self.iterations = self.passes = 0
        self.objective = self.problem.objective()
        while True:
            self.iterations += 1
            # Every eighth round is a full pass, in case rounding keeps the Newton steps short.
            if self.iterations % 8 and self.newton_pays():
                if self.admit() or not exact or self.iterations > 1:
                    self.newton.take()
                    self.regret = 0
            else:
                progress = self.descend()
            if self.certify() or self.iterations >= self.max_iter or progress == 0:
                return 0
            if self.passes:
                self.settled = progress / self.objective * (self.target / self.gap) ** 2

    cdef bint admit(self) noexcept nogil:
        """Move off zero the coefficients that are pushed off it. Returns whether any moved.

        Among near-duplicate columns the strongest satisfies its neighbours too, which would
        otherwise all enter the factor and leave it again. So while looking is cheap and the
        support small, only the strongest few move.
        """
        cdef Py_ssize_t j, pick
        cdef bint moved = False
        if self.newton.factor.count < SMALL_SUPPORT and self.iterations < 8 and (
            self.problem.storage.read_cost < CALL_COST
        ):
            for pick in range(GREEDY_PICKS):
                j = self.problem.most_pushed()
                if j < 0 or self.problem.update(j) == 0:
                    return pick > 0
            return True
        for j in range(self.problem.size):
            if self.problem.w[j] == 0:
                moved |= self.problem.update(j) > 0
        return moved

    cdef double descend(self) except -1 nogil:
        """Pass over every column, then over the support. Returns the last pass's progress."""
        cdef Py_ssize_t i, j
        cdef double progress = 0
        for j in range(self.problem.size):
            progress = larger(progress, self.problem.update(j))
        self.anderson.restart()
        self.count_pass(self.problem.size * self.problem.storage.read_cost)
        while progress > self.settled * self.objective and self.iterations < self.max_iter:
            if self.anderson.stored > DEPTH:
                self.anderson.extrapolate()
                break
            self.iterations += 1
            progress = DBL_EPSILON * self.problem.rounding()  # only a full pass may report none
            for i in range(self.anderson.count):
                progress = larger(progress, self.problem.update(self.anderson.support[i]))
            self.anderson.record()
            self.count_pass(0)
        return progress

    cdef int count_pass(self, double extra_cost) except -1 nogil:
        cdef double cost = self.pass_cost(self.anderson.count) + extra_cost
        self.passes += 1
        self.hardness = larger(self.hardness, self.passes)
        self.regret += cost
        return self.problem.spend(cost)

    cdef inline double pass_cost(self, Py_ssize_t support) noexcept nogil:
        return support * (self.problem.storage.read_cost + self.problem.storage.move_cost)

    cdef bint newton_pays(self) noexcept nogil:
        cdef bint afresh = False
        cdef double passes = self.hardness * self.pass_cost(self.problem.support())
        return self.newton.cost(&afresh) <= self.regret + passes

    cdef int certify(self) except -1 nogil:
        """Measure the gap, and return whether it is small enough."""
        if self.has_free:
            # No dual point is feasible until the unpenalised columns are fitted exactly.
            self.free_newton.take()
        if not self.problem.is_fresh:
            self.problem.refresh()
        self.problem.spend(self.problem.size * self.problem.storage.read_cost)
        self.gap, self.objective = self.problem.gap(), self.problem.objective()
        self.target = larger(self.tol * self.objective, self.problem.rounding())
        return self.gap <= self.target
