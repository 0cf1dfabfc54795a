# With the signs of the non-zero coefficients held, the objective is quadratic in them, and one
# linear solve minimises it however collinear the columns are.


@cython.final
cdef class SupportStep:
    """Minimises over the non-zero coefficients, or over the unpenalised ones among them."""

    cdef QuadraticProblem problem
    cdef Factor factor
    cdef bint only_free
    cdef Py_ssize_t largest  # bounds the factor's memory
    cdef double[::1] slope, direction

    def __init__(self, QuadraticProblem problem, Py_ssize_t largest, bint only_free):
        self.problem, self.largest, self.only_free = problem, largest, only_free
        self.factor = Factor(problem)
        self.slope, self.direction = np.empty(problem.size), np.empty(problem.size)

    cdef inline bint wants(self, Py_ssize_t j) noexcept nogil:
        if self.only_free and not self.problem.penalty.is_free(j):
            return False
        return self.problem.w[j] != 0 or (
            not self.problem.penalty.has_kink(j) and self.problem.norm[j] > 0
        )

    cdef inline bint wants_only_support(self) noexcept nogil:
        return not self.only_free and self.problem.penalty.all_have_kinks()

    cdef Py_ssize_t count_wanted(self) noexcept nogil:
        cdef Py_ssize_t j, wanted = 0
        if self.wants_only_support():
            return self.problem.support()
        for j in range(self.problem.size):
            wanted += self.wants(j)
        return wanted

    cdef double cost(self, bint* afresh) noexcept nogil:
        """Estimate the cost of a step, and say whether a new factor is cheaper than updates."""
        cdef Py_ssize_t position, wanted = self.count_wanted(), staying = 0
        cdef double update = 0
        if wanted > self.largest:
            return INFINITY
        for position in range(self.factor.count):
            if self.wants(self.factor.members[position]):
                staying += 1
            else:
                update += 2.0 * self.factor.count * (self.factor.count - position)
        update += self.factor.extension_cost(staying, wanted - staying)
        cdef double rebuild = self.factor.extension_cost(0, wanted)
        afresh[0] = self.factor.l2 != self.problem.penalty.l2 or rebuild < update
        return (rebuild if afresh[0] else update) + wanted * (
            GROUPED_COST * wanted + self.problem.storage.read_cost + self.problem.storage.move_cost
        )

    cdef double upkeep(self, double support, double entered) noexcept nogil:
        """Estimate the cost of one penalty with the factor in hand: two steps, and its changes."""
        cdef double step = support * (GROUPED_COST * support + self.problem.storage.move_cost)
        return 2 * step + GROUPED_COST * support * support * fabs(entered)

    cdef int follow_support(self) except -1 nogil:
        """Make the factor's members the wanted columns. Returns 0 if that cannot be done."""
        cdef Py_ssize_t j, position, total
        cdef bint afresh = False
        if self.cost(&afresh) == INFINITY:
            return 0
        if afresh:
            self.factor.clear()
        for position in range(self.factor.count - 1, -1, -1):
            if not self.wants(self.factor.members[position]):
                self.factor.remove(position)
        total = self.factor.count
        cdef bint only_support = self.wants_only_support()
        for j in range(self.problem.size):
            if (not self.factor.is_member[j]) & (
                self.problem.w[j] != 0 if only_support else self.wants(j)
            ):
                self.factor.members[total] = j
                total += 1
        return self.factor.extend(total)

    cdef inline double slope_of(self, Py_ssize_t j) noexcept nogil:
        """Return minus the objective's derivative in a coefficient that keeps its sign."""
        return (
            self.problem.storage.correlation(j)
            - self.problem.penalty.ridge(j) * self.problem.w[j]
            - copysign(self.problem.penalty.lasso(j), self.problem.w[j])
        )

    cdef int take(self) except -1 nogil:
        """Step to the minimum, dropping each coefficient that reaches zero on the way."""
        cdef Py_ssize_t position
        cdef double before = self.problem.keep()
        if not self.follow_support():
            return 0
        for position in range(self.factor.count):
            self.slope[position] = self.slope_of(self.factor.members[position])
        while self.factor.count and self.advance():
            self.problem.meter.spend(2.0 * self.factor.count * self.factor.count)
        if not self.problem.judge(before):
            self.factor.stiffen()
        return self.problem.meter.spend(
            self.factor.count * (self.factor.count + self.problem.storage.move_cost)
        )

    cdef bint advance(self) noexcept nogil:
        """Go along the Newton direction. Returns whether a sign cut the step short."""
        cdef Py_ssize_t position, j, count = self.factor.count, blocker = -1
        cdef double w, step, length = 1
        memcpy(&self.direction[0], &self.slope[0], count * sizeof(double))
        self.factor.solve(self.direction)
        for position in range(count):
            j = self.factor.members[position]
            w, step = self.problem.w[j], self.direction[position]
            # Tested together, these seldom hold, and so the branch is well predicted.
            if (fabs(w) < length * fabs(step)) & ((w < 0) != (step < 0)) and (
                self.problem.penalty.has_kink(j)
            ):
                length, blocker = -w / step, position
        for position in range(count):
            j = self.factor.members[position]
            self.problem.w[j] += length * self.direction[position]
            if j < self.problem.penalty.bounded:
                self.problem.w[j] = larger(self.problem.w[j], 0)
        if blocker < 0:
            return False
        self.problem.w[self.factor.members[blocker]] = 0
        self.factor.remove(blocker)
        # The Hessian times the direction is the slope, so the slope shrinks in proportion.
        for position in range(count - 1):
            self.slope[position] = (1 - length) * self.slope[position + (position >= blocker)]
        return True
