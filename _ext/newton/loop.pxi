# The proximal Newton loop, at one penalty and one scale of the loss.

cdef Py_ssize_t PATIENCE = 5  # steps in a row that gain only rounding
cdef Py_ssize_t MOST_STEPS = 1000
cdef double COARSEST_ROUNDING = 1e-9  # of the objective without columns
# A step that gains this share of that objective, yet moves a row by much, is on a way to infinity.
cdef double FLAT = 1e-10
cdef double LARGEST_BIAS = 1e-3  # relative, that aiming below l1 may leave in the coefficients
cdef double LINEAR_MARGIN = 3e-3  # about the KKT violation that a first step leaves, over l1


@cython.final
cdef class ProximalNewton:
    """Steps until the gap is within tol and the next step is small beside the coefficients.

    No dual point is feasible until the gradient of the unpenalised variables is exactly zero. So
    their part of the gap is twice their Newton decrement: four times what the model expects of it.
    """

    cdef Objective objective
    cdef QuadraticModel model
    cdef LineSearch search
    cdef double[::1] proposal  # the model's minimum, which is nearer the solution than w is
    cdef double null_objective, gap, allowed
    cdef double contraction  # of the KKT violation, by the last step
    cdef Py_ssize_t steps, max_iter
    cdef bint separated

    def __init__(self, Objective objective, QuadraticModel model, double null_objective):
        self.objective, self.model, self.search = objective, model, LineSearch(objective)
        self.proposal, self.null_objective = np.array(objective.w), null_objective
        self.max_iter, self.contraction = model.max_iter, 1

    cdef int solve(self, double tol, double step_tol) except -1 nogil:
        """Leave `gap` within `allowed`, unless the steps run out."""
        cdef Py_ssize_t idle = 0, last = min(self.steps + MOST_STEPS, self.max_iter)
        cdef double before, forcing, length, margin, least = INFINITY
        cdef double l1 = self.objective.penalty.l1
        cdef bint certified
        self.separated = False
        self.objective.assess()
        while True:
            self.gap = self.objective.gap
            self.allowed = larger(tol * self.objective.total, self.objective.rounding())
            certified = self.gap <= self.allowed
            if self.objective.violation <= 2 * self.objective.noise or (
                certified and self.separated
            ):
                copy(self.objective.w, self.proposal)
                self.allowed = larger(self.allowed, self.gap)
                return 0
            self.model.prepare(certified)
            # The model is minimised only as closely as the gap that is left to close calls for.
            forcing = 1 if certified else 0.3 * self.allowed / self.gap
            self.model.minimise(forcing, step_tol, self.proposal)
            self.gap += self.free_gap()
            # However loose tol is, the last penalty's solution is kept only if it is very near.
            if self.gap <= self.allowed and self.is_near(
                step_tol if self.steps else min(step_tol, sqrt(tol) / 10)
            ):
                return 0
            if idle == PATIENCE and self.gap <= larger(
                self.allowed, COARSEST_ROUNDING * self.null_objective
            ):
                self.allowed = larger(self.allowed, self.gap)
                return 0
            if idle == PATIENCE or self.steps >= last:
                self.gap, self.allowed = self.objective.total, 0  # zero is a dual value too
                return 0
            before, margin = self.objective.violation, 0 if self.steps else self.margin(tol)
            self.steps += 1
            self.objective.penalty.l1 = l1 * (1 - margin)
            if margin or self.model.step_is_estimate:
                self.model.minimise(min(forcing, 0.3), step_tol, self.proposal)
            length = self.search.advance(self.proposal)
            if margin:  # the model is judged by what it aimed at
                self.contraction = self.objective.largest_violation() / before
            self.objective.penalty.l1 = l1
            self.objective.assess()
            if not margin:
                self.contraction = self.objective.violation / before
            self.model.learn(self.search.minus_gradient, length, self.contraction)
            self.separated |= length > 0 and self.runs_away(length * self.search.promised)
            if self.objective.violation <= least / 2 or (length > 0 and self.search.is_resolved):
                idle = 0
            else:
                idle += 1
            least = min(least, self.objective.violation)

    cdef double margin(self, double tol) noexcept nogil:
        """Return the share by which a first step may aim below l1, for a feasible dual point.

        That adds the same share of the penalty to the gap, which is little late in a path. It pays
        in two ways. A loss that turns linear is charged in first order for shrinking the dual
        point. And where the coefficients hardly move any more, the next penalties need no step.
        """
        cdef double penalty = self.objective.total - self.objective.mean_loss, share = 0
        if self.objective.penalty.l1 == 0 or not penalty > 0 or not self.model.descent.exact:
            return 0
        cdef double step = self.objective.relative_change(self.proposal)
        cdef double negligible = min(tol, LARGEST_BIAS) / 2
        if step < negligible and not self.objective.has_free:
            share = (1 - self.objective.shrink) * negligible / (step + 1e-300)
        if self.objective.loss.scale > 0:
            share = larger(share, LINEAR_MARGIN)
        return min(share, self.allowed / (3 * penalty), 0.999)

    cdef double free_gap(self) noexcept nogil:
        """Bound what moving the unpenalised variables could gain: their gradient times the move."""
        cdef Py_ssize_t j
        cdef double step, decrement = 0, violation = 0, square = 0
        for j in range(self.objective.size):
            if self.objective.penalty.is_free(j) and self.objective.norm[j] > 0:
                step = self.proposal[j] - self.objective.w[j]
                decrement += self.objective.minus_gradient[j] * step
                violation = larger(violation, self.objective.violations[j] / self.objective.norm[j])
                square += (self.objective.violations[j] / self.objective.norm[j]) ** 2
        decrement = fabs(decrement)
        if not self.model.descent.exact:  # a few passes can miss most of it
            decrement += square / (ASSUMED_CONDITIONING * self.objective.mean_curvature + 1e-300)
        if self.objective.loss.scale == 0:
            return 2 * decrement
        # Such a loss turns linear within its scale, so the model says nothing of longer moves.
        # They may be as long as the residuals, which are about the loss over its gradient.
        violation = larger(violation - self.objective.noise, 0) / self.objective.mean_slope
        return 2 * decrement + violation * self.objective.mean_loss

    cdef bint is_near(self, double step_tol) noexcept nogil:
        if self.objective.has_free and self.contraction > 0.5:
            return False  # only the model vouches for these variables, and it has just been wrong
        return self.model.step_is_sure and (
            self.objective.relative_change(self.proposal) <= step_tol
        )

    cdef bint runs_away(self, double gained) noexcept nogil:
        return (
            self.objective.has_free
            and self.objective.loss.unit > 0
            and gained <= FLAT * self.null_objective
            and self.search.largest_change() >= self.objective.loss.unit / 4
        )
