# The quadratic solver: coordinate descent, finished by Anderson extrapolation or by an exact step
# on the support. Its classes are declared in descent.pxd, from which the Newton loop takes them.

cimport cython
from libc.float cimport DBL_EPSILON, DBL_MAX
from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.string cimport memcpy, memmove, memset

cimport blas
cimport level2
cimport simd
from reductions cimport (
    add_weighted_powers, count_above, count_non_zeros, count_sign_changes, distance_up_to_sign,
    weighted_absolute,
)

import numpy as np

from regscale.runtime import pages


include "storage.pxi"
include "penalty.pxi"
include "block_penalty.pxi"
include "block_minimiser.pxi"
include "problem.pxi"
include "factor.pxi"
include "support_step.pxi"
include "anderson.pxi"

cdef Py_ssize_t GREEDY_PICKS = 3, SMALL_SUPPORT = 16
cdef double FEWEST_PASSES = 3  # what coordinate descent is assumed to need, until it needs more
cdef double NEGLIGIBLE_COST = 2e5  # about that of one call from Python
cdef double EXACT_PREMIUM = 3  # an exact finish is worth this many times the passes


@cython.final
cdef class Descent:
    """Solves one penalty after another, each from the last solution.

    An exact step is taken when it costs less than the passes that a solution has lately needed,
    plus those already spent that a factor would have saved. So an easy problem never pays for a
    factor, and a hard one wastes at most about the factor's price before it gets one.
    """

    def __init__(
        self, QuadraticProblem problem, Py_ssize_t max_iter, Py_ssize_t largest_factor,
        double hardness,
    ):
        self.problem, self.max_iter = problem, max_iter
        self.step, self.anderson = SupportStep(problem, largest_factor, False), Anderson(problem)
        self.hardness = larger(hardness, FEWEST_PASSES)

    cdef void begin(self, bint exact) noexcept nogil:
        """Start on a penalty. `exact` says that w is already the minimum on its support."""
        self.iterations = self.passes = 0
        self.exact, self.progress = exact and self.problem.penalty.is_separable, INFINITY

    cdef int improve(self, bint finishing) except -1 nogil:
        """Make one round: an exact step if that pays or is wanted, or else some passes."""
        self.iterations += 1
        # Every eighth round is a full pass, in case rounding keeps the exact steps short.
        cdef bint stepping = self.iterations % 8 and (finishing or self.step_pays(1, 0))
        cdef bint admitted = stepping and self.admit()
        if admitted and not finishing:  # the newcomers make the step dearer
            stepping = self.step_pays(1, NEGLIGIBLE_COST)
        if stepping:
            if admitted or not self.exact or self.iterations > 1:
                self.step.take()
                self.regret = 0
            self.exact = True
        else:
            self.progress, self.exact = self.descend(), False
        self.problem.storage.settle()
        return 0

    cdef inline bint is_spent(self) noexcept nogil:
        return self.iterations >= self.max_iter or self.progress == 0

    cdef inline bint may_finish_exactly(self, bint at_a_premium) noexcept nogil:
        # On collinear blocks passes stall far from the minimum, so any step that fits is worth it.
        if at_a_premium and self.step.is_collinear:
            return self.step_pays(0, DBL_MAX)
        return self.step_pays(EXACT_PREMIUM if at_a_premium else 0, NEGLIGIBLE_COST)

    cdef inline void forget_hardness(self) noexcept nogil:
        """Let one hard penalty count for less, once passes alone have solved another."""
        if self.passes and not self.exact:
            self.hardness = larger((self.hardness + self.passes) / 2, FEWEST_PASSES)

    cdef bint step_pays(self, double premium, double allowance) noexcept nogil:
        cdef bint afresh = False
        cdef double passes = self.hardness * self.pass_cost(self.problem.support())
        return self.step.cost(&afresh) <= self.regret + premium * passes + allowance

    cdef int admit(self) except -1 nogil:
        """Move off zero the coefficients that violate their KKT condition. Says if any moved.

        Among near-duplicate columns the strongest satisfies its neighbours too, which would
        otherwise all enter the factor and leave it again. So while looking is cheap and the
        support small, only the strongest few move.
        """
        cdef Py_ssize_t j, pick
        cdef bint moved = False
        cdef bint known = self.problem.penalty.is_separable and self.problem.find_excesses()
        if known and self.problem.penalty.l1 > 0 and (
            self.step.factor.count < SMALL_SUPPORT and self.iterations < 8
        ):
            for pick in range(GREEDY_PICKS):
                j = self.problem.worst_violator()
                if j < 0 or self.problem.update(j) == 0:
                    return pick > 0
                self.problem.find_excesses()
            return True
        for j in range(self.problem.size):
            if self.problem.violations[j] > 0 if known else (
                self.problem.w[j] == 0 or self.problem.penalty.has_bound(j)
            ):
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
        while progress > self.settled and self.iterations < self.max_iter:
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
        return self.problem.meter.spend(cost)

    cdef inline double pass_cost(self, Py_ssize_t support) noexcept nogil:
        return support * (self.problem.storage.read_cost + self.problem.storage.move_cost)
