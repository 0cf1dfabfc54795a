# With the signs of the non-zero coefficients held, the objective is quadratic in them, and one
# linear solve minimises it however collinear the columns are. The norms of blocks are not
# quadratic, so there the same solve is a step of Newton's method, and needs a new factor each time.

cdef double NEWTON_STEPS = 2  # that blocks need for a penalty: one to move, and one to confirm
cdef Py_ssize_t MOST_HALVINGS = 30


@cython.final
cdef class SupportStep:
    """Minimises over the non-zero coefficients, or over the unpenalised ones among them."""

    def __init__(self, QuadraticProblem problem, Py_ssize_t largest, bint only_free):
        self.problem, self.largest, self.only_free = problem, largest, only_free
        self.factor = Factor(problem)
        self.slope, self.direction = np.empty(problem.size), np.empty(problem.size)
        if not (only_free or problem.penalty.is_separable):
            self.blocks = problem.penalty
            self.newton, self.kept_newton = np.empty((2, problem.size))
            self.compared = np.empty(problem.size, dtype=np.intp)
            self.is_compared = np.zeros(problem.size, dtype=np.uint8)

    cdef inline bint wants(self, Py_ssize_t j) noexcept nogil:
        if self.only_free and not self.problem.penalty.is_free(j):
            return False
        if self.problem.penalty.has_bound(j):
            return self.problem.w[j] != 0 and self.problem.norm[j] > 0 and (
                not self.problem.penalty.is_at_bound(j, self.problem.w[j])
            )
        return self.problem.w[j] != 0 or (
            self.problem.penalty.lasso(j) == 0 and self.problem.norm[j] > 0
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
        afresh[0] = (
            self.blocks is not None or self.factor.l2 != self.problem.penalty.l2 or rebuild < update
        )
        cdef double once = (rebuild if afresh[0] else update) + wanted * (
            GROUPED_COST * wanted + self.problem.storage.read_cost + self.problem.storage.move_cost
        )
        return once if self.blocks is None else NEWTON_STEPS * once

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
            self.problem.storage.minus_partial(j)
            - self.problem.penalty.ridge(j) * self.problem.w[j]
            - self.problem.penalty.derivative(j, &self.problem.w[0])
        )

    cdef int aim(self) except -1 nogil:
        """Set the factor and the slope at w. Returns 0 if that cannot be done."""
        cdef Py_ssize_t position
        if not self.follow_support():
            return 0
        for position in range(self.factor.count):
            self.slope[position] = self.slope_of(self.factor.members[position])
        return 1

    cdef int take(self) except -1 nogil:
        """Step to the minimum, dropping each coefficient that reaches zero on the way."""
        cdef double before = self.problem.keep()
        self.error = 0 if self.blocks is None else INFINITY
        if not self.aim():
            return 0
        if self.blocks is not None:
            self.advance_blocks(before)
        else:
            while self.factor.count and self.advance():
                self.problem.meter.spend(2.0 * self.factor.count * self.factor.count)
            if not self.problem.judge(before):
                self.factor.stiffen()
        return self.problem.meter.spend(
            self.factor.count * (self.factor.count + self.problem.storage.move_cost)
        )

    cdef bint advance(self) noexcept nogil:
        """Go along the Newton direction. Returns whether a sign or a bound cut the step short."""
        cdef Py_ssize_t position, j, count = self.factor.count, blocker = -1
        cdef double w, step, edge, stop = 0, length = 1
        memcpy(&self.direction[0], &self.slope[0], count * sizeof(double))
        self.factor.solve(self.direction)
        for position in range(count):
            j = self.factor.members[position]
            w, step = self.problem.w[j], self.direction[position]
            # Tested together, these seldom hold, and so the branch is well predicted.
            if (fabs(w) < length * fabs(step)) & ((w < 0) != (step < 0)) and (
                self.problem.penalty.has_kink(j)
            ):
                length, blocker, stop = -w / step, position, 0
            edge = self.problem.penalty.clamp(j, w + length * step)
            if self.problem.penalty.is_bounded and edge != w + length * step:
                length, blocker, stop = (edge - w) / step, position, edge
        for position in range(count):
            j = self.factor.members[position]
            w = self.problem.w[j] + length * self.direction[position]
            self.problem.w[j] = self.problem.penalty.clamp(j, w)
        if blocker < 0:
            return False
        self.problem.w[self.factor.members[blocker]] = stop
        self.factor.remove(blocker)
        # The Hessian times the direction is the slope, so the slope shrinks in proportion.
        for position in range(count - 1):
            self.slope[position] = (1 - length) * self.slope[position + (position >= blocker)]
        return True

    cdef void move_within_bounds(self, double share, const double* step) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.problem.size):
            self.problem.w[j] = self.problem.penalty.clamp(j, self.problem.w[j] + share * step[j])

    cdef int advance_blocks(self, double before) except -1 nogil:
        """Take a Newton step, and another from wherever a block vanishes and is dropped.

        If that ends above `before`, go back to the last point that did not, and take a part of the
        step from there.
        """
        cdef Py_ssize_t at, block, _
        cdef double* w = &self.problem.w[0]
        cdef double share
        self.is_collinear |= self.factor.least_pivot() < ASSUMED_CONDITIONING
        self.solve_newton()
        copy(self.newton, self.kept_newton)
        cdef double error = self.problem.relative_size(self.newton)
        while True:
            block = self.blocks.first_to_vanish(w, &self.newton[0], &share)
            self.move_within_bounds(share, &self.newton[0])
            if block < 0:
                break
            for at in range(self.blocks.starts[block], self.blocks.starts[block + 1]):
                w[self.blocks.order[at]] = 0
            self.problem.refresh()
            if not self.aim():
                break
            self.solve_newton()
            if self.problem.objective() <= before + self.problem.rounding():
                before = self.problem.keep()
                copy(self.newton, self.kept_newton)
        if not self.problem.judge(before):
            self.blocks.first_to_vanish(w, &self.kept_newton[0], &share)
            share = min(share, 0.5)
            for _ in range(MOST_HALVINGS):
                self.move_within_bounds(share, &self.kept_newton[0])
                if self.problem.judge(before):
                    break
                share /= 2
        self.error = larger(error, self.problem.relative_size(self.kept_newton))
        return 0

    cdef int compare_newcomers(self, bint known) except -1 nogil:
        """Look in other blocks for near-copies of the columns that join the support, or must.

        Passes cannot tell that they are stalling between those. `known` newcomers are only noted.
        """
        cdef Py_ssize_t a, j, k, count
        cdef double least
        if self.blocks is None or self.is_collinear or self.problem.support() > self.largest:
            return 0
        for j in range(self.problem.size):
            if self.is_compared[j] or (
                self.problem.w[j] == 0 and (known or self.problem.violations[j] == 0)
            ):
                continue
            count, least = 0 if known else self.n_compared, 1 - ASSUMED_CONDITIONING
            self.problem.storage.cross_if_alike(j, self.compared, count, least, &self.slope[0])
            for a in range(count):
                k = self.compared[a]
                self.is_collinear |= self.blocks.block_of[k] != self.blocks.block_of[j] and (
                    fabs(self.slope[a]) > least * self.problem.norm[j] * self.problem.norm[k]
                )
            self.compared[self.n_compared], self.is_compared[j] = j, True
            self.n_compared += 1
            self.problem.meter.spend(count * self.problem.storage.cross_cost)
        return 0

    cdef void solve_newton(self) noexcept nogil:
        cdef Py_ssize_t position
        self.newton[:] = 0
        if self.factor.count:
            self.factor.solve(self.slope)
        for position in range(self.factor.count):
            self.newton[self.factor.members[position]] = self.slope[position]
