"""Elastic-net paths for least squares."""

include "quadratic/descent.pxi"
include "quadratic/predictor.pxi"

# A gap within rounding counts as met, or an exact fit, whose objective is zero, never would. But
# huge coefficients that cancel make rounding coarse, and past this share of y'y that is a miss.
cdef double COARSEST_ROUNDING = 1e-9
cdef double USUAL_TOL = 1e-4  # a looser one asks for speed, so more accuracy is worth nothing


cpdef double coefficient_tol(double tol) noexcept nogil:
    """Return the error allowed in coefficients, relative to the largest: 1e-3 at the default tol.

    The objective is quadratic in them, so that goes as the root of a tighter tol. A looser one asks
    for speed, and gets it.
    """
    return larger(sqrt(tol) / 10, 10 * tol)


def assess_penalty(
    const double[::1] w, const double[::1] minus_gradient, const double[::1] norm, double noise,
    double l1, double l2, l1_weight, l2_weight, blocks, bounds,
    double pearson, double other_losses,
):
    """Return the penalty's value and the duality gap, given the sums of `LossKernel.summarise`."""
    cdef PenaltyTerm penalty = make_penalty(l1_weight, l2_weight, bounds, blocks)
    penalty.l1, penalty.l2 = l1, l2
    cdef GapTerms terms = penalty.gap_terms(w, minus_gradient, norm, noise)
    cdef double t = 1 - terms.shrink
    return penalty.value(w), least_gap(terms, t * (t * pearson + other_losses))


@cython.final
cdef class LeastSquaresPath:
    """Takes each solution to a duality gap within tol, and on until its coefficients are right.

    A small gap alone allows large errors where the signal is weak or columns are collinear.
    """

    cdef QuadraticProblem problem
    cdef Descent descent
    cdef SupportStep free_step
    cdef PathPredictor predictor
    cdef double tol, gap, objective, target
    cdef double settled  # progress of a pass, over the objective, at which a solution should do
    cdef Py_ssize_t exact_run  # solutions in a row that exact steps alone have found
    cdef bint has_free
    cdef double last_l1, earlier_l1  # of the last two solutions, or zero

    def __init__(
        self, Storage storage, l1_weight, l2_weight, start, *, blocks, bounds, double tol,
        Py_ssize_t max_iter, Py_ssize_t largest_factor, poll,
    ):
        cdef PenaltyTerm penalty = make_penalty(l1_weight, l2_weight, bounds, blocks)
        self.problem = QuadraticProblem(storage, penalty, start, Meter(poll))
        self.descent = Descent(self.problem, max_iter, largest_factor, 0)
        self.has_free = count_non_zeros(storage.size, &penalty.l1_weight[0]) < storage.size
        if self.has_free:
            self.free_step = SupportStep(self.problem, largest_factor, True)
        self.predictor = PathPredictor(self.problem)
        self.tol, self.settled = tol, tol * tol

    def follow(self, LeastSquaresPath before, const Py_ssize_t[::1] places, bint from_its_end):
        """Take over what a path on other columns has learnt. That path is of no more use.

        Its column j is this one's places[j], or else that is negative.
        """
        self.descent.hardness, self.descent.regret = before.descent.hardness, before.descent.regret
        self.descent.step.factor.take_over(before.descent.step.factor, places)
        self.problem.penalty.l2 = before.problem.penalty.l2
        self.descent.step.is_collinear = before.descent.step.is_collinear
        self.descent.step.compare_newcomers(True)
        if from_its_end:
            self.last_l1, self.earlier_l1 = before.last_l1, before.earlier_l1
            self.settled = before.settled
            self.predictor.take_over(before.predictor, places)

    def run(self, const double[::1] l1, const double[::1] l2):
        """Solve each pair of penalties.

        Returns the solutions, their gaps, objectives and the gaps allowed, and the iterations.
        """
        cdef Py_ssize_t t, before, count = l1.shape[0], support = self.problem.support()
        cdef double stride, upkeep
        cdef double coarsest = COARSEST_ROUNDING * self.problem.storage.target_square
        found = np.empty((count, self.problem.size)), np.empty((3, count)), np.empty(count, np.intp)
        cdef double[:, ::1] coefs = found[0], figures = found[1]
        cdef Py_ssize_t[::1] iterations = found[2]
        with nogil:
            self.problem.refresh()
            for t in range(count):
                if l2[t] != self.problem.penalty.l2:
                    self.descent.regret = 0  # a factor would not have carried over
                self.problem.penalty.l1, self.problem.penalty.l2 = l1[t], l2[t]
                stride = 0
                if self.last_l1 < self.earlier_l1:
                    stride = (l1[t] - self.last_l1) / (self.last_l1 - self.earlier_l1)
                self.last_l1, self.earlier_l1 = l1[t], self.last_l1
                # A line through two exact solutions is exact, until a sign changes.
                self.solve(self.predictor.advance(stride) and l2[t] == 0 and self.exact_run >= 2)
                self.exact_run = 0 if self.descent.passes else self.exact_run + 1
                self.descent.forget_hardness()
                before, support = support, self.problem.support()
                upkeep = self.descent.step.upkeep(support, support - before)
                self.descent.regret = larger(0, self.descent.regret - upkeep)
                copy(self.problem.w, coefs[t])
                figures[0, t], figures[1, t] = self.gap, self.objective
                figures[2, t] = larger(
                    self.tol * self.objective, min(self.problem.rounding(), coarsest)
                )
                iterations[t] = self.descent.iterations
        return found

    cdef int solve(self, bint exact) except -1 nogil:
        cdef bint certified = False, finishing = False
        cdef double before, shortfall
        self.descent.begin(exact)
        self.objective = self.predictor.objective
        while True:
            before, self.descent.settled = self.objective, self.settled * self.objective
            self.descent.improve(finishing)
            if self.certify() and certified and self.objective >= before:
                return 0  # only rounding is left
            certified, finishing = self.gap <= self.target, False
            if self.descent.is_spent():
                return 0
            shortfall = self.shortfall() if certified else self.target / self.gap
            if certified and self.descent.exact:
                if shortfall >= 1 and not self.problem.wrong_support and (
                    self.descent.step.error <= coefficient_tol(self.tol)
                ):
                    return 0
                finishing = True
            elif certified:
                self.descent.step.compare_newcomers(False)
                finishing = self.descent.may_finish_exactly(shortfall < 1 or self.tol <= USUAL_TOL)
                if shortfall >= 1 and not finishing:
                    return 0
            if self.descent.passes and not finishing:
                self.settled = self.descent.progress / self.objective * shortfall * shortfall

    cdef double shortfall(self) noexcept nogil:
        """Return the factor by which the KKT violations must still fall, or one."""
        if self.problem.largest_move == 0:
            return 1
        cdef double accuracy = self.problem.accuracy_for(coefficient_tol(self.tol))
        return accuracy / self.problem.largest_move if accuracy < self.problem.largest_move else 1

    cdef int certify(self) except -1 nogil:
        """Measure the gap, and return whether it is small enough."""
        if self.has_free:
            # No dual point is feasible until the unpenalised columns are fitted exactly.
            self.free_step.take()
        if not self.problem.is_fresh:
            self.problem.refresh()
        self.problem.measure()
        cdef double loss = self.problem.storage.residual_square(self.problem.w) / 2
        self.gap = self.problem.gap(larger(loss, 0))
        self.objective = larger(loss + self.problem.penalty.value(self.problem.w), 0)
        self.target = larger(self.tol * self.objective, self.problem.rounding())
        return self.gap <= self.target
