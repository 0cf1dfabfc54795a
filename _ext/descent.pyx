"""Elastic-net paths for least squares."""

include "quadratic/descent.pxi"
include "quadratic/predictor.pxi"


cpdef double coefficient_tol(double tol) noexcept nogil:
    """Return the error allowed in coefficients, relative to the largest: 1e-3 at the default tol.

    The objective is quadratic in them, so that goes as the root of a tighter tol. A looser one asks
    for speed, and gets it.
    """
    return larger(sqrt(tol) / 10, 10 * tol)


def assess_penalty(
    const double[::1] w, const double[::1] correlations, const double[::1] norm, double noise,
    double l1, double l2, l1_weight, l2_weight, blocks, bint positive,
):
    """Return the penalty's value, then the three of `PenaltyTerm.gap_terms`."""
    cdef PenaltyTerm penalty = make_penalty(l1_weight, l2_weight, w.shape[0] * positive, blocks)
    penalty.l1, penalty.l2 = l1, l2
    cdef GapTerms terms = penalty.gap_terms(w, correlations, norm, noise)
    return penalty.value(w), terms.whole, terms.shrink, terms.shrunk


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

    def __init__(
        self, Storage storage, l1_weight, l2_weight, start, *, blocks, bint positive, double tol,
        Py_ssize_t max_iter, Py_ssize_t largest_factor, double hardness, poll,
    ):
        penalty = make_penalty(l1_weight, l2_weight, storage.size if positive else 0, blocks)
        self.problem = QuadraticProblem(storage, penalty, start, Meter(poll))
        self.descent = Descent(self.problem, max_iter, largest_factor, hardness)
        self.has_free = not l1_weight.all()
        if self.has_free:
            self.free_step = SupportStep(self.problem, largest_factor, True)
        self.predictor = PathPredictor(self.problem)
        self.tol, self.settled = tol, tol * tol

    @property
    def hardness(self):
        return self.descent.hardness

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
        cdef double stride, upkeep
        with nogil:
            self.problem.refresh()
            for t in range(l1.shape[0]):
                if l2[t] != self.problem.penalty.l2:
                    self.descent.regret = 0  # a factor would not have carried over
                self.problem.penalty.l1, self.problem.penalty.l2 = l1[t], l2[t]
                stride = 0
                if t >= 2 and l1[t - 1] < l1[t - 2]:
                    stride = (l1[t] - l1[t - 1]) / (l1[t - 1] - l1[t - 2])
                # A line through two exact solutions is exact, until a sign changes.
                self.solve(self.predictor.advance(stride) and l2[t] == 0 and self.exact_run >= 2)
                self.exact_run = 0 if self.descent.passes else self.exact_run + 1
                before, support = support, self.problem.support()
                upkeep = self.descent.step.upkeep(support, support - before)
                self.descent.regret = larger(0, self.descent.regret - upkeep)
                copy(self.problem.w, coefs[t])
                gaps[t], objectives[t] = self.gap, self.objective
                roundings[t], iterations[t] = self.problem.rounding(), self.descent.iterations

    cdef int solve(self, bint exact) except -1 nogil:
        cdef bint certified = False, finishing = False
        cdef double before, shortfall
        self.descent.begin(exact)
        self.objective = self.problem.objective()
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
                if shortfall >= 1 and not self.problem.wrong_support:
                    return 0
                finishing = True
            elif certified:
                finishing = self.descent.may_finish_exactly()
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
        self.gap, self.objective = self.problem.gap(), larger(self.problem.objective(), 0)
        self.target = larger(self.tol * self.objective, self.problem.rounding())
        return self.gap <= self.target
