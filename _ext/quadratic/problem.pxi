# The objective |y - X w|² / 2 + penalty(w), its coordinate minima and its duality gap.

cdef double WORK_BETWEEN_POLLS = 2e8
# Where an exact finish would cost too much, the columns of the support are taken to be no more
# collinear than this: the least eigenvalue of their correlations.
ASSUMED_CONDITIONING = 1e-2


@cython.final
cdef class Meter:
    """Counts work, and now and then lets Python deliver an interrupt.

    Work beyond the budget raises TimeoutError.
    """

    def __init__(self, poll, double budget=INFINITY):
        self.poll, self.budget, self.next_poll = poll, budget, min(WORK_BETWEEN_POLLS, budget)

    cdef int spend(self, double cost) except -1 nogil:
        self.work += cost
        if self.work > self.next_poll:
            self.next_poll = min(self.work + WORK_BETWEEN_POLLS, self.budget)
            with gil:
                if self.work > self.budget:
                    raise TimeoutError
                self.poll()
        return 0


@cython.final
cdef class QuadraticProblem:
    """The current penalty and coefficients. `storage` is always in step with `w`."""

    def __init__(self, Storage storage, PenaltyTerm penalty, const double[:] start, Meter meter):
        cdef Py_ssize_t j
        cdef double[:, ::1] vectors = np.empty((5, storage.size))
        self.storage, self.size, self.penalty, self.meter = storage, storage.size, penalty, meter
        self.w, self.kept, self.norm = vectors[0], vectors[1], vectors[2]
        self.minus_gradient, self.violations = vectors[3], vectors[4]
        self.blocks = None if penalty.is_separable else BlockMinimiser(storage, penalty)
        for j in range(self.size):
            self.w[j], self.norm[j] = start[j], sqrt(storage.curvature[j])

    cdef void refresh(self) noexcept nogil:
        """Bring the storage and the rounding level in step with a w that was written directly."""
        cdef Py_ssize_t j
        self.storage.reset(self.w)
        self.is_fresh = True
        self.magnitude = sqrt(self.storage.target_square)
        if self.storage.origin:
            for j in range(self.size):
                self.magnitude += self.norm[j] * fabs(self.storage.displacement(self.w, j))
        else:
            self.magnitude += weighted_absolute(self.size, &self.norm[0], &self.w[0])
        self.noise = 4 * DBL_EPSILON * self.magnitude

    cdef inline double rounding(self) noexcept nogil:
        """Return the smallest difference of objectives that float64 resolves."""
        return 2 * self.noise * self.magnitude

    cdef inline double update(self, Py_ssize_t j) except -1 nogil:
        """Minimise over w[j]. Returns twice the least that this lowers the objective by."""
        if self.blocks is not None and self.penalty.lasso(j) > 0:
            self.is_fresh = False
            return self.blocks.update(j, self.w, self.noise)
        cdef double curvature = self.storage.curvature[j], old = self.w[j]
        cdef double pull = self.storage.minus_partial(j) + curvature * old
        if curvature == 0 or (old == 0 and self.penalty.excess(j, pull) <= 0):
            return 0
        cdef double stiffness = curvature + self.penalty.ridge(j)
        cdef double new = self.penalty.prox(j, pull, stiffness)
        # A move within rounding would cost a column and could make a spurious non-zero.
        if new == old or (
            new != 0
            and stiffness * fabs(new - old) <= self.noise * self.norm[j]
            and not self.penalty.is_at_bound(j, new)
        ):
            return 0
        self.w[j], self.is_fresh = new, False
        self.storage.move(j, new - old)
        return stiffness * (new - old) * (new - old)

    cdef Py_ssize_t support(self) noexcept nogil:
        return count_non_zeros(self.size, &self.w[0])

    cdef bint find_excesses(self) noexcept nogil:
        """Set `violations` of the zero coefficients alone, if that needs no column to be read."""
        cdef const double* minus_gradient = self.storage.kept_minus_gradient()
        if minus_gradient == NULL or self.penalty.is_bounded:
            return False
        find_excesses(
            self.size, self.penalty.l1, &self.penalty.l1_weight[0], &self.w[0], minus_gradient,
            &self.violations[0],
        )
        return True

    cdef Py_ssize_t worst_violator(self) noexcept nogil:
        """After `find_excesses`, return the coefficient that would gain most by moving, or -1."""
        cdef Py_ssize_t j, best = -1
        cdef double most = 0
        if count_non_zeros(self.size, &self.violations[0]):
            for j in range(self.size):
                if self.violations[j] > most * self.norm[j] and self.norm[j] > 0:
                    best, most = j, self.violations[j] / self.norm[j]
        return best

    cdef double objective(self) noexcept nogil:
        return self.storage.residual_square(self.w) / 2 + self.penalty.value(self.w)

    cdef double keep(self) noexcept nogil:
        """Remember w before a trial, and return the objective to beat."""
        copy(self.w, self.kept)
        return self.objective()

    cdef bint judge(self, double before) noexcept nogil:
        """Adopt the trial now in w, unless it raised the objective."""
        cdef double allowed = before + self.rounding()
        self.refresh()
        if self.objective() <= allowed:
            return True
        copy(self.kept, self.w)
        self.refresh()
        return False

    cdef int measure(self) except -1 nogil:
        """Read the whole gradient, and find the KKT violations that rounding cannot explain."""
        cdef Py_ssize_t j
        cdef double violation
        self.wrong_support, self.largest_move = False, 0
        cdef const double* kept = self.storage.kept_minus_gradient()
        if kept:
            memcpy(&self.minus_gradient[0], kept, self.size * sizeof(double))
        else:
            for j in range(self.size):
                self.minus_gradient[j] = self.storage.minus_partial(j)
        self.penalty.violations(self.w, self.minus_gradient, self.violations)
        if count_above(self.size, &self.violations[0], 2 * self.noise, &self.norm[0]):
            for j in range(self.size):
                violation = self.violations[j]
                violation *= (violation > 2 * self.noise * self.norm[j]) & (self.norm[j] > 0)
                self.wrong_support |= (violation > 0) & (
                    (self.w[j] == 0) | self.penalty.is_at_bound(j, self.w[j])
                )
                if violation > self.largest_move * self.norm[j]:
                    self.largest_move = violation / self.norm[j]
        return self.meter.spend(self.size * self.storage.read_cost)

    cdef double gap(self, double loss) noexcept nogil:
        """Bound the objective's excess over its minimum, by the better of two dual points."""
        cdef GapTerms terms = self.penalty.gap_terms(
            self.w, self.minus_gradient, self.norm, self.noise
        )
        return least_gap(terms, (1 - terms.shrink) * (1 - terms.shrink) * loss)

    cdef double relative_size(self, const double[::1] step) noexcept nogil:
        """Set a step against the largest coefficient, in their own units and in their columns'."""
        cdef Py_ssize_t j
        cdef double raw = 0, scaled = 0, raw_step = 0, scaled_step = 0
        for j in range(self.size):
            raw, raw_step = larger(raw, fabs(self.w[j])), larger(raw_step, fabs(step[j]))
            scaled = larger(scaled, fabs(self.w[j]) * self.norm[j])
            scaled_step = larger(scaled_step, fabs(step[j]) * self.norm[j])
        return larger(raw_step / raw, scaled_step / scaled) if scaled > 0 else 0

    cdef double accuracy_for(self, double error) noexcept nogil:
        """Return the `largest_move` that leaves the coefficients this relative error.

        That must hold in their own units and in those of their columns' norms. An error is taken
        to be the move over the conditioning, or over the share of curvature that L2 guarantees.
        """
        cdef Py_ssize_t j
        cdef double raw = 0, scaled = 0, least_norm = INFINITY, convexity = INFINITY
        for j in range(self.size):
            if self.w[j] != 0:
                raw = larger(raw, fabs(self.w[j]))
                scaled = larger(scaled, fabs(self.w[j]) * self.norm[j])
                least_norm = min(least_norm, self.norm[j])
                convexity = min(convexity, self.penalty.ridge(j) / self.storage.curvature[j])
        if raw == 0:
            return 0
        return error * larger(ASSUMED_CONDITIONING, convexity) * min(scaled, raw * least_norm)
