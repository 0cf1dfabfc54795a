# The Hessian as the columns themselves and each row's curvature, where its matrix is too large.
#
# Row i has the Hessian diag(D) - share c c' in its outputs; with one output c is absent. As in
# `SparseStorage`, the intercepts follow each move at once: with L L' their own Hessian, and
# b_a = L⁻¹ times their Hessian with variable a, the others' Hessian loses b b'.


@cython.final
cdef class WeightedStorage(Storage):
    """For the step d, the state is D X d for each output, their sum if coupled, and Σ b_a d_a."""

    cdef Columns columns
    cdef Py_ssize_t n_rows, outputs
    cdef const Py_ssize_t[::1] members
    cdef const double[::1] target, shares
    cdef const double[:, ::1] coupling
    cdef double[:, ::1] weights, means  # D and b
    cdef double* total
    cdef double* level

    def __init__(self, Objective objective, members, target, curvature):
        self.columns, self.shares = objective.columns, objective.shares
        self.n_rows, self.outputs = objective.n_rows, objective.outputs
        self.members, self.target, self.curvature = members, target, curvature
        self.size, self.coupling = self.members.shape[0], objective.coupling.copy()
        self.weights = np.empty((self.outputs, self.n_rows))
        self.means = np.zeros((self.size, self.outputs))
        self.state = np.zeros((self.outputs + (self.outputs > 1)) * self.n_rows + self.outputs)
        self.total = &self.state[self.outputs * self.n_rows] if self.outputs > 1 else NULL
        self.level = &self.state[self.state.shape[0] - self.outputs]
        self.read_cost = self.move_cost = self.columns.read_cost * min(self.outputs, 2)

    cdef double minus_partial(self, Py_ssize_t a) noexcept nogil:
        cdef Py_ssize_t j = self.members[a], k = 0
        cdef double found = self.target[a] + blas.dot(self.outputs, &self.means[a, 0], self.level)
        if self.total:
            j, k = j % self.columns.size, j // self.columns.size
            found += self.columns.product(j, &self.coupling[k, 0], self.total)
        return found - self.columns.product(j, NULL, &self.state[k * self.n_rows])

    cdef void move(self, Py_ssize_t a, double step) noexcept nogil:
        cdef Py_ssize_t j = self.members[a], k = 0
        if self.total:
            j, k = j % self.columns.size, j // self.columns.size
            self.columns.add(j, step, &self.weights[k, 0], self.total)
        self.columns.add(j, step, &self.weights[k, 0], &self.state[k * self.n_rows])
        blas.axpy(self.outputs, step, &self.means[a, 0], self.level)

    cdef void clear(self) noexcept nogil:
        memset(&self.state[0], 0, self.state.shape[0] * sizeof(double))

    cdef void cross(
        self, Py_ssize_t a, const Py_ssize_t[::1] others, Py_ssize_t count, double* out
    ) noexcept nogil:
        """Measure the Hessian by a trial move, of a size that rounds as the others do."""
        cdef Py_ssize_t i
        cdef double step = sqrt(self.target_square / larger(self.curvature[a], 1e-300))
        for i in range(count):
            out[i] = self.minus_partial(others[i])
        self.move(a, step)
        for i in range(count):
            out[i] = (out[i] - self.minus_partial(others[i])) / step
        self.move(a, -step)

    cdef double residual_square(self, const double[::1] w) noexcept nogil:
        cdef Py_ssize_t a
        cdef double found = self.target_square - blas.dot(self.outputs, self.level, self.level)
        for a in range(self.size):
            found -= 2 * self.target[a] * (w[a] - self.origin[a])
        if self.total:
            found -= square_over(self.n_rows, self.total, &self.shares[0])
        return found + square_over(self.outputs * self.n_rows, &self.state[0], &self.weights[0, 0])


cdef double square_over(Py_ssize_t count, const double* x, const double* weights) noexcept nogil:
    cdef Py_ssize_t i
    cdef double total = 0
    for i in range(count):
        total += x[i] * x[i] / (weights[i] + 1e-300)
    return total


@cython.final
cdef class RowHessian(Hessian):
    cdef WeightedStorage rows
    cdef double[:, ::1] factor  # L, by columns
    cdef double[::1] start  # L⁻¹ times the intercepts' minus gradient
    cdef bint has_intercepts

    cdef int resize(self, Py_ssize_t size) except -1:
        Hessian.resize(self, size)
        outputs = self.objective.outputs
        self.storage = self.rows = WeightedStorage(
            self.objective, self.members, self.target, self.diagonal
        )
        self.storage.origin = &self.origin[0]
        self.factor, self.start = np.empty((outputs, outputs)), np.zeros(outputs)
        self.has_intercepts = self.objective.norm[self.objective.n_slopes] > 0
        return 0

    cdef int rebuild(self, double floor) except -1 nogil:
        cdef Py_ssize_t i, a, j, k, other, n = self.rows.n_rows, outputs = self.rows.outputs
        cdef double square, curvature
        cdef double* own = &self.rows.state[0]  # each row's curvature, and scratch for one output
        for k in range(outputs):
            for i in range(n):
                curvature = larger(self.objective.curvature[k, i], floor)
                own[k * n + i] = self.rows.weights[k, i] = self.objective.shares[i] * curvature
        if outputs > 1:
            memcpy(
                <void*>&self.rows.coupling[0, 0], &self.objective.coupling[0, 0],
                outputs * n * sizeof(double),
            )
            for k in range(outputs):
                for i in range(n):
                    self.rows.weights[k, i] = self.objective.shares[i] * self.rows.coupling[k, i]
        if self.has_intercepts:
            self.factor_intercepts(own)
        for a in range(self.size):
            k = self.members[a] // self.rows.columns.size
            j = self.members[a] - k * self.rows.columns.size
            square = self.diagonal[a] = self.rows.columns.square(j, own + k * n)
            if not self.has_intercepts:
                continue
            for other in range(outputs):
                self.rows.means[a, other] = (
                    self.rows.columns.product(j, NULL, own + k * n) if other == k
                    else -self.rows.columns.product(
                        j, &self.rows.weights[k, 0], &self.rows.coupling[other, 0]
                    )
                )
            level2.solve_forward(outputs, &self.factor[0, 0], outputs, &self.rows.means[a, 0])
            self.diagonal[a] -= blas.dot(outputs, &self.rows.means[a, 0], &self.rows.means[a, 0])
            self.diagonal[a] = larger(self.diagonal[a], 1e-12 * square)
            self.objective.meter.spend(outputs * self.rows.read_cost)
        return 0

    cdef void factor_intercepts(self, const double* own) noexcept nogil:
        cdef Py_ssize_t i, k, other, n = self.rows.n_rows, outputs = self.rows.outputs
        cdef double lift = 0
        for k in range(outputs):
            self.factor[k, k] = 0
            for i in range(n):
                self.factor[k, k] += own[k * n + i]
            # A shift of every intercept alike changes nothing: see `GramHessian.stiffen_shifts`.
            lift += self.factor[k, k] * (outputs > 1) / (outputs * outputs)
        for k in range(outputs):
            self.factor[k, k] += lift
            for other in range(k + 1, outputs):
                self.factor[k, other] = lift - blas.dot(
                    n, &self.rows.weights[k, 0], &self.rows.coupling[other, 0]
                )
        blas.cholesky(outputs, &self.factor[0, 0], outputs)

    cdef void aim(self, const double[::1] minus_gradient) noexcept nogil:
        cdef Py_ssize_t a, outputs = self.rows.outputs
        Hessian.aim(self, minus_gradient)
        if self.has_intercepts:
            copy(minus_gradient[self.objective.n_slopes:], self.start)
            level2.solve_forward(outputs, &self.factor[0, 0], outputs, &self.start[0])
            for a in range(self.size):
                self.target[a] -= blas.dot(outputs, &self.rows.means[a, 0], &self.start[0])

    cdef void move_intercepts(self, double[::1] w) noexcept nogil:
        cdef Py_ssize_t outputs = self.rows.outputs
        if self.has_intercepts:
            blas.axpy(outputs, -1, self.rows.level, &self.start[0])
            level2.solve_backward(outputs, &self.factor[0, 0], outputs, &self.start[0])
            blas.axpy(outputs, 1, &self.start[0], &w[self.objective.n_slopes])
