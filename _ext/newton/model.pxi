# The quadratic model of the loss, and the step that minimises it with the penalty.

cdef double LEAST_DAMPING = 1e-14, FIRST_DAMPING = 1e-8
cdef double FRESH_CONTRACTION = 0.01  # of the KKT violation, by a step with a new Hessian
cdef double LEAST_FORCING = 0.02  # the model itself is not much better than this
cdef double LOOSE = 2e-3  # twice the default error of the coefficients
cdef double LEAST_SINGLE_PIVOT = 100 * SINGLE_ERROR
cdef Py_ssize_t MOST_ROUNDS = 64  # of exact steps; rounding could keep a support changing


@cython.final
cdef class QuadraticModel:
    """Covers the support and the variables nearest to entering it. The others stay at zero.

    Its Hessian follows the loss by BFGS updates. It is rebuilt once the steps that this has
    wasted have cost as much as a new one would, so it never wastes more than that.
    """

    cdef Objective objective
    cdef Hessian hessian
    cdef QuadraticProblem problem
    cdef Descent descent
    cdef double[::1] l1_weight, l2_weight, nearness, scratch
    cdef double[:, ::1] vectors, bounds
    cdef Py_ssize_t[::1] labels  # of the members' blocks
    cdef Py_ssize_t max_iter
    cdef double waste, hardness
    cdef double damping  # the floor of the rows' curvatures, over their mean
    cdef double least_pivot
    cdef double fresh_contraction  # what a new Hessian is expected to give
    cdef bint step_is_sure  # whether the last step is the model's true one, or surely short
    cdef bint step_is_estimate  # and so not one to take
    cdef bint is_fresh  # whether the Hessian was built at this very w

    def __init__(self, Objective objective, bint on_rows, Py_ssize_t max_iter, double hardness):
        self.objective, self.max_iter, self.hardness = objective, max_iter, hardness
        self.hessian = (RowHessian if on_rows else GramHessian)(objective)
        self.nearness, self.scratch = np.empty((2, objective.size))
        self.waste, self.damping, self.least_pivot = INFINITY, FIRST_DAMPING, 1
        self.fresh_contraction = FRESH_CONTRACTION

    cdef int prepare(self, bint certified) except -1 nogil:
        """Rebuild the Hessian, if that is due or it lacks a variable that must move."""
        cdef bint due = self.waste > self.hessian.cost() and (self.hessian.updates or not certified)
        self.rank()
        if self.hessian.size and not (due or self.lacks_variable()):
            return 0
        cdef Py_ssize_t a
        self.objective.calibrate()
        self.choose_members()
        cdef double usual = self.objective.mean_curvature
        self.hessian.rebuild(self.damping * (usual if usual > 0 else 1))
        for a in range(self.hessian.size):
            self.l1_weight[a] = self.objective.penalty.l1_weight[self.hessian.members[a]]
            self.l2_weight[a] = self.objective.penalty.l2_weight[self.hessian.members[a]]
        if self.problem.blocks is not None:
            self.arrange_blocks()
        self.descent.step.factor.clear()
        self.descent.step.factor.jitter = LEAST_JITTER
        self.waste, self.is_fresh = 0, True
        return 0

    cdef void arrange_blocks(self) noexcept nogil:
        cdef Py_ssize_t a, j
        for a in range(self.hessian.size):
            j = self.hessian.members[a]
            self.labels[a] = (<BlockNorms>self.objective.penalty).block_of[j]
        self.problem.blocks.penalty.arrange()
        self.problem.blocks.forget()

    cdef void rank(self) noexcept nogil:
        """Set nearness: over 1 if a variable is not zero or must move, -1 if it never may."""
        cdef Py_ssize_t j, slopes = self.objective.n_slopes
        self.objective.penalty.nearness(
            self.objective.w, self.objective.minus_gradient, self.nearness
        )
        for j in range(self.objective.size):
            if self.objective.norm[j] == 0 or (j >= slopes and not self.hessian.holds_intercepts):
                self.nearness[j] = -1

    cdef bint lacks_variable(self) noexcept nogil:
        cdef Py_ssize_t j, a = 0
        for j in range(self.objective.size):
            if a < self.hessian.size and self.hessian.members[a] == j:
                a += 1
            elif self.nearness[j] > 1:
                return True
        return False

    cdef int choose_members(self) except -1 nogil:
        cdef Py_ssize_t j, a, usable = 0, needed = 0, size = self.hessian.size
        cdef double least = 0
        for j in range(self.objective.size):
            usable += self.nearness[j] >= 0
            needed += self.nearness[j] > 1
        # Half as many again leaves room for the next few penalties.
        if size < min(usable, needed + needed // 4 + 16):
            size = needed + needed // 2 + 32
            size = usable if 3 * usable < 4 * size + 64 else size
        if size < usable or size != self.hessian.size:
            with gil:
                if size < usable:
                    least = np.partition(self.nearness, -size)[self.objective.size - size]
                if size != self.hessian.size:
                    self.resize(size)
        cdef Py_ssize_t ties = size
        for j in range(self.objective.size):
            ties -= self.nearness[j] > least
        a = 0
        for j in range(self.objective.size):
            if self.nearness[j] > least or (self.nearness[j] == least and ties > 0):
                ties -= self.nearness[j] == least
                self.hessian.members[a] = j
                if self.objective.penalty.is_bounded:
                    self.bounds[0, a] = self.objective.penalty.lower[j]
                    self.bounds[1, a] = self.objective.penalty.upper[j]
                a += 1
        return 0

    cdef int resize(self, Py_ssize_t size) except -1:
        self.problem = self.descent = None  # their memory is free for the next
        self.hessian.resize(size)
        self.l1_weight, self.l2_weight = np.empty((2, size))
        self.vectors = np.empty((4, size))
        self.bounds = bounds = np.empty((2, size)) if self.objective.penalty.is_bounded else None
        if self.objective.penalty.is_separable:
            penalty = PenaltyTerm(self.l1_weight, self.l2_weight, bounds)
        else:
            self.labels = np.empty(size, dtype=np.intp)
            penalty = BlockNorms(
                self.l1_weight, self.l2_weight, bounds, self.labels, self.objective.size
            )
        self.problem = QuadraticProblem(
            self.hessian.storage, penalty, self.hessian.origin, self.objective.meter
        )
        self.descent = Descent(
            self.problem, self.max_iter, size if self.hessian.updates else 0, self.hardness
        )
        return 0

    cdef int minimise(self, double forcing, double step_tol, double[::1] out) except -1 nogil:
        """Set out to the model's minimum, or to where its KKT violations have fallen enough.

        That is by `forcing`, and on until the coefficients would be within `step_tol`.
        """
        cdef bint finishing, solved
        cdef double move = self.centre_at(), enough = self.problem.accuracy_for(step_tol)
        cdef double accuracy = larger(min(forcing * move, enough / 2), LEAST_FORCING * move)
        self.descent.settled = accuracy * accuracy
        self.descent.begin(False)
        self.step_is_sure = move <= enough
        self.step_is_estimate = forcing >= 1 and self.estimate_step(step_tol)
        while not (self.step_is_estimate or self.descent.is_spent()):
            finishing = self.hessian.updates and (
                (self.objective.has_free and self.problem.blocks is None)
                or self.descent.may_finish_exactly(True)
            )
            if self.step_is_sure and forcing >= 1 and not finishing:
                break
            self.descent.improve(finishing)
            if self.descent.exact:
                self.problem.measure()
                # Rounding can defeat an exact step, which is then tried again with more jitter.
                solved = self.problem.largest_move <= LEAST_FORCING * move
                if self.problem.blocks is None:
                    self.step_is_sure |= solved
                elif forcing >= 1:  # a Newton step on blocks is right only if it is short
                    solved &= self.descent.step.error <= step_tol
                # The step that certifies a solution must be whole. Others are followed by more.
                solved &= not self.problem.wrong_support or (
                    forcing < 1 and self.problem.largest_move <= accuracy / 2
                )
                if solved or self.descent.iterations > MOST_ROUNDS:
                    break
            elif self.descent.progress <= self.descent.settled:
                break
        self.hardness = self.descent.hardness
        self.least_pivot = self.descent.step.factor.least_pivot()
        if self.least_pivot < LEAST_SINGLE_PIVOT and self.hessian.uses_single():
            self.hessian.single, self.waste = False, INFINITY
            self.prepare(False)
            return self.minimise(forcing, step_tol, out)
        self.write(out)
        self.hessian.move_intercepts(out)
        if self.objective.outputs > 1:
            self.remove_shifts(out)
        return 0

    cdef bint estimate_step(self, double step_tol) noexcept nogil:
        """Find the step by one solve with the factor in hand, if that shows it to be negligible.

        Signs are not minded. A variable that would enter may be far more collinear than any member,
        and only a loose tolerance takes it to be no more so.
        """
        cdef Py_ssize_t a, k, count = self.descent.step.factor.count
        cdef double[::1] step = self.descent.step.direction
        if count == 0 or self.objective.has_free or self.objective.loss.scale > 0:
            return False
        if self.descent.step.factor.l2 != self.problem.penalty.l2 or self.bounds is not None:
            return False
        if self.problem.blocks is not None:
            return False  # the factor holds the curvature that their norms had at another w
        cdef double conditioning = min(self.descent.step.factor.least_pivot(), 0.1)
        for a in range(self.hessian.size):
            if self.descent.step.factor.is_member[a] != self.descent.step.wants(a):
                return False
            if self.problem.w[a] == 0 and self.problem.violations[a] > 0 and step_tol < LOOSE:
                return False
        for k in range(count):
            step[k] = self.descent.step.slope_of(self.descent.step.factor.members[k])
        self.descent.step.factor.solve(step)
        for a in range(self.hessian.size):
            if self.problem.w[a] == 0 and self.problem.violations[a] > 0:
                self.problem.w[a] = copysign(self.problem.violations[a], self.hessian.target[a]) / (
                    conditioning * self.hessian.diagonal[a] + self.problem.penalty.ridge(a) + 1e-300
                )
        for k in range(count):
            self.problem.w[self.descent.step.factor.members[k]] += step[k]
        self.write(self.scratch)
        if self.objective.relative_change(self.scratch) > step_tol:
            copy(self.hessian.origin, self.problem.w)
            return False
        self.step_is_sure = self.descent.exact = True
        return True

    cdef void write(self, double[::1] out) noexcept nogil:
        cdef Py_ssize_t a
        copy(self.objective.w, out)
        for a in range(self.hessian.size):
            out[self.hessian.members[a]] = self.problem.w[a]

    cdef double centre_at(self) noexcept nogil:
        """Start the quadratic solver at the objective's w. Returns its `largest_move` there."""
        cdef Py_ssize_t a
        cdef double square = 0, move = 0
        self.problem.penalty.l1 = self.objective.penalty.l1
        self.problem.penalty.l2 = self.objective.penalty.l2
        self.hessian.aim(self.objective.minus_gradient)
        for a in range(self.hessian.size):
            self.problem.w[a] = self.hessian.origin[a] = self.objective.w[self.hessian.members[a]]
            self.problem.norm[a] = sqrt(self.hessian.diagonal[a])
            if self.hessian.diagonal[a] > 0:
                square = larger(square, self.hessian.target[a] ** 2 / self.hessian.diagonal[a])
        self.problem.penalty.violations(
            self.problem.w, self.hessian.target, self.problem.violations
        )
        for a in range(self.hessian.size):
            if self.problem.norm[a] > 0:
                move = larger(move, self.problem.violations[a] / self.problem.norm[a])
        # The constant term changes no solution. It tells the solver the size of its rounding.
        self.hessian.storage.target_square = square + 2 * self.problem.penalty.value(self.problem.w)
        self.problem.refresh()
        return move

    cdef void remove_shifts(self, double[::1] w) noexcept nogil:
        """Centre over the outputs each column without a kink, which can only lower the penalty."""
        cdef Py_ssize_t j, k, first, step, outputs = self.objective.outputs
        cdef Py_ssize_t width = self.objective.columns.size
        cdef double mean
        for j in range(width + 1):
            first = j if j < width else self.objective.n_slopes
            step = width if j < width else 1
            if not self.objective.penalty.has_kink(first):
                mean = 0
                for k in range(outputs):
                    mean += w[first + k * step] / outputs
                for k in range(outputs):
                    w[first + k * step] -= mean

    cdef void learn(
        self, const double[::1] before, double length, double contraction
    ) noexcept nogil:
        """Take in a step: minus gradient before it, the share of it taken, and how it went."""
        cdef double size = self.hessian.size
        # A new Hessian lacks the coupling between rows, which only the updates can learn.
        cdef bint is_partial = self.objective.loss.spans_rows
        if is_partial and self.is_fresh:
            self.fresh_contraction = min(larger(contraction, FRESH_CONTRACTION), 0.99)
        if is_partial and self.fresh_contraction > 0.5:
            pass
        elif length < 1:
            if self.is_fresh:  # where the loss is flat, a step's size is inverse to the floor
                self.damping = min(self.damping / larger(length, 1e-6), 1.0)
            self.waste = INFINITY
        elif contraction > self.fresh_contraction:
            if contraction > 0.1:
                self.damping = larger(self.damping / 10, LEAST_DAMPING)
            self.waste += (self.objective.pass_cost + 8 * size * size + STEP_COST) * (
                1 - log(min(contraction, 1.0)) / log(self.fresh_contraction)
            )
        self.is_fresh = False
        if not self.hessian.updates:
            self.waste = INFINITY
        elif self.waste < self.hessian.cost() and length > 0 and (
            self.objective.violation > 100 * self.objective.noise
        ):
            self.update(before, length)

    cdef void update(self, const double[::1] before, double length) noexcept nogil:
        """Make the Hessian map the last step s to the change y of the gradient, by BFGS."""
        cdef Py_ssize_t a, j
        cdef double step, measured = 0, modelled = 0, trust = 1
        cdef double* y = &self.vectors[0, 0]
        cdef double* expected = &self.vectors[1, 0]  # H s
        for a in range(self.hessian.size):
            j, step = self.hessian.members[a], self.problem.w[a] - self.hessian.origin[a]
            y[a] = (before[j] - self.objective.minus_gradient[j]) / length
            expected[a] = self.hessian.target[a] - self.hessian.storage.state[a]
            measured, modelled = measured + step * y[a], modelled + step * expected[a]
        if not modelled > 0:
            return
        if measured < 0.2 * modelled:  # Powell's rule keeps the matrix safely positive definite
            trust, measured = 0.8 * modelled / (modelled - measured), 0.2 * modelled
        measured, modelled = 1 / sqrt(measured), 1 / sqrt(modelled)
        for a in range(self.hessian.size):
            y[a] = (trust * y[a] + (1 - trust) * expected[a]) * measured
            expected[a] *= modelled
        self.hessian.update(y, expected)
        if self.problem.blocks is not None:
            self.problem.blocks.forget()
        for a in range(self.descent.step.factor.count):
            j = self.descent.step.factor.members[a]
            self.vectors[2, a], self.vectors[3, a] = y[j], expected[j]
        self.descent.step.factor.modify(&self.vectors[2, 0], &self.vectors[3, 0])
