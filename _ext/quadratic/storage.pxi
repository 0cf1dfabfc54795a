# The three ways to hold a least-squares problem. The descent sees only these column operations.
#
# Rows are already centred and scaled, so the loss is |y - X w|² / 2. A storage keeps whatever
# state makes `minus_partial` cheap; `move` and `reset` keep it in step with w. Moves may wait to be
# applied together, so `settle` comes before any direct use of the state.
#
# Costs, here and in the other parts, count multiply-adds of a BLAS level-1 loop.

CALL_COST = 60  # of entering a BLAS routine or a short loop
SCATTERED_COST = 5  # of a multiply-add through an index
GROUPED_COST = 0.5  # of a multiply-add in a loop of level2.h


cdef class Storage:

    @cython.final
    cdef inline double displacement(self, const double[::1] w, Py_ssize_t j) noexcept nogil:
        return w[j] - self.origin[j] if self.origin else w[j]

    cdef double minus_partial(self, Py_ssize_t j) noexcept nogil:
        """Return x_j' (y - X w)."""
        return 0

    cdef void move(self, Py_ssize_t j, double step) noexcept nogil:
        """Account for w[j] += step."""

    cdef void settle(self) noexcept nogil:
        """Apply the moves that are waiting."""

    cdef const double* kept_minus_gradient(self) noexcept nogil:
        """Return minus the gradient as of now, or NULL if it would have to be computed."""
        return NULL

    cdef void clear(self) noexcept nogil:
        """Account for w at the origin."""

    cdef double residual_square(self, const double[::1] w) noexcept nogil:
        """Return |y - X w|²."""
        return 0

    cdef void cross(
        self, Py_ssize_t j, const Py_ssize_t[::1] others, Py_ssize_t count, double* out
    ) noexcept nogil:
        """Set out[i] = x_j' x_others[i], for i < count."""

    cdef void cross_if_alike(
        self, Py_ssize_t j, const Py_ssize_t[::1] others, Py_ssize_t count, double cosine,
        double* out,
    ) noexcept nogil:
        """As `cross`, but two columns that are less alike than `cosine` may give zero."""
        self.cross(j, others, count, out)

    cdef void reset(self, const double[::1] w) noexcept nogil:
        """Account for any w, and shed the rounding that the moves have gathered."""
        cdef Py_ssize_t j
        self.clear()
        for j in range(self.size):
            if self.displacement(w, j) != 0:
                self.move(j, self.displacement(w, j))
        self.settle()


cdef class GramStorage(Storage):
    """X'X, in the top left corner of `gram`, and X'y. Keeps minus the gradient."""

    def __init__(self, gram, const double[::1] target, double target_square):
        self.size = blas.checked(target.shape[0])
        self.gram, self.target, self.target_square = gram, target, target_square
        self.curvature = gram.diagonal()[:self.size].copy()
        self.state = np.empty(self.size)
        self.read_cost = self.cross_cost = SCATTERED_COST
        self.move_cost = (CALL_COST + self.size) * GROUPED_COST

    cdef double minus_partial(self, Py_ssize_t j) noexcept nogil:
        cdef int k
        cdef double found = self.state[j]
        for k in range(self.waiting):
            found -= self.waiting_steps[k] * self.waiting_rows[k][j]
        return found

    cdef void move(self, Py_ssize_t j, double step) noexcept nogil:
        self.waiting_rows[self.waiting], self.waiting_steps[self.waiting] = &self.gram[j, 0], step
        self.waiting += 1
        if self.waiting == level2.MOST_ROWS:
            self.settle()

    cdef void settle(self) noexcept nogil:
        level2.subtract_rows(
            self.size, self.waiting, self.waiting_rows, self.waiting_steps, &self.state[0]
        )
        self.waiting = 0

    cdef const double* kept_minus_gradient(self) noexcept nogil:
        self.settle()
        return &self.state[0]

    cdef void clear(self) noexcept nogil:
        copy(self.target, self.state)
        self.waiting = 0

    cdef void reset(self, const double[::1] w) noexcept nogil:
        cdef Py_ssize_t j
        cdef double step
        self.clear()
        for j in range(self.size):  # without a branch on the step, which would be hard to predict
            step = (<Storage>self).displacement(w, j)  # Cython does not inline an inherited call
            self.waiting_rows[self.waiting] = &self.gram[j, 0]
            self.waiting_steps[self.waiting] = step
            self.waiting += step != 0
            if self.waiting == level2.MOST_ROWS:
                self.settle()
        self.settle()

    cdef double residual_square(self, const double[::1] w) noexcept nogil:
        cdef Py_ssize_t j
        cdef double explained = 0
        self.settle()
        if self.origin:
            for j in range(self.size):
                explained += (w[j] - self.origin[j]) * (self.target[j] + self.state[j])
        else:
            explained = blas.dot(self.size, &w[0], &self.target[0])
            explained += blas.dot(self.size, &w[0], &self.state[0])
        return self.target_square - explained

    cdef void cross(
        self, Py_ssize_t j, const Py_ssize_t[::1] others, Py_ssize_t count, double* out
    ) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(count):
            out[i] = self.gram[j, others[i]]


@cython.final
cdef class DenseStorage(Storage):
    """The columns of X, one to a row of `columns`. Keeps the residual."""

    cdef const double[:, ::1] columns
    cdef const double[::1] y
    cdef Py_ssize_t n_rows

    def __init__(
        self, const double[:, ::1] columns, const double[::1] curvature, const double[::1] y
    ):
        self.size, self.n_rows = columns.shape[0], blas.checked(columns.shape[1])
        self.columns, self.curvature, self.y = columns, curvature, y
        self.target_square = blas.dot(self.n_rows, &y[0], &y[0])
        self.state = np.empty(self.n_rows)
        self.read_cost = self.move_cost = self.cross_cost = CALL_COST + self.n_rows

    cdef double minus_partial(self, Py_ssize_t j) noexcept nogil:
        return blas.dot(self.n_rows, &self.columns[j, 0], &self.state[0])

    cdef void move(self, Py_ssize_t j, double step) noexcept nogil:
        blas.axpy(self.n_rows, -step, &self.columns[j, 0], &self.state[0])

    cdef void clear(self) noexcept nogil:
        copy(self.y, self.state)

    cdef double residual_square(self, const double[::1] w) noexcept nogil:
        return blas.dot(self.n_rows, &self.state[0], &self.state[0])

    cdef void cross(
        self, Py_ssize_t j, const Py_ssize_t[::1] others, Py_ssize_t count, double* out
    ) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(count):
            out[i] = blas.dot(self.n_rows, &self.columns[j, 0], &self.columns[others[i], 0])

    cdef void cross_if_alike(
        self, Py_ssize_t j, const Py_ssize_t[::1] others, Py_ssize_t count, double cosine,
        double* out,
    ) noexcept nogil:
        # The first rows of unlike columns are enough to put them further apart than near-copies.
        cdef Py_ssize_t i, k, head = <Py_ssize_t>(3 * (1 - cosine) * self.n_rows)
        cdef double ratio
        for i in range(count):
            k, out[i] = others[i], 0
            ratio = sqrt(self.curvature[j] / self.curvature[k])
            if distance_up_to_sign(head, &self.columns[j, 0], ratio, &self.columns[k, 0]) <= (
                2 * (1 - cosine) * self.curvature[j]
            ):
                out[i] = blas.dot(self.n_rows, &self.columns[j, 0], &self.columns[k, 0])


@cython.final
cdef class SparseStorage(Storage):
    """Columns x_j = s_j - mean_j u, with s_j in CSC form and u the unit vector of the intercept.

    The residual is `partial + offset u`, where partial = y - S w and offset = mean' w. It is
    orthogonal to u, so its product with x_j is s_j' partial + offset mean_j, and a move costs
    only the column's non-zeros. The state is `partial` followed by `offset`.
    """

    cdef const double[::1] values, mean, y
    cdef const int[::1] rows
    cdef const Py_ssize_t[::1] starts
    cdef double[::1] spread
    cdef Py_ssize_t n_rows

    def __init__(
        self,
        const double[::1] values,
        const int[::1] rows,
        const Py_ssize_t[::1] starts,
        const double[::1] mean,
        const double[::1] curvature,
        const double[::1] y,
    ):
        self.size = mean.shape[0]
        self.values, self.rows, self.starts = values, rows, starts
        self.mean, self.curvature, self.y = mean, curvature, y
        self.n_rows = blas.checked(y.shape[0])
        self.target_square = blas.dot(self.n_rows, &y[0], &y[0])
        self.state, self.spread = np.empty(self.n_rows + 1), np.zeros(self.n_rows)
        self.read_cost = CALL_COST + SCATTERED_COST * values.shape[0] / self.size
        self.move_cost = self.cross_cost = self.read_cost

    def residuals(self, const double[:, ::1] coefs, const double[::1] unit):
        """Return the residual of each row of coefficients. `unit` is u. This uses the state."""
        found = pages.empty((coefs.shape[0], self.n_rows))
        cdef double[:, ::1] out = found
        cdef Py_ssize_t t
        with nogil:
            for t in range(coefs.shape[0]):
                self.reset(coefs[t])
                copy(self.state[:self.n_rows], out[t])
                blas.axpy(self.n_rows, self.state[self.n_rows], &unit[0], &out[t, 0])
        return found

    cdef inline double product(self, Py_ssize_t j, const double[::1] vector) noexcept nogil:
        cdef Py_ssize_t first = self.starts[j], count = self.starts[j + 1] - first
        if count == 0:
            return 0
        return gathered_dot(count, &self.values[first], &self.rows[first], &vector[0])

    cdef double minus_partial(self, Py_ssize_t j) noexcept nogil:
        return self.product(j, self.state) + self.state[self.n_rows] * self.mean[j]

    cdef void move(self, Py_ssize_t j, double step) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.starts[j], self.starts[j + 1]):
            self.state[self.rows[k]] -= step * self.values[k]
        self.state[self.n_rows] += step * self.mean[j]

    cdef void clear(self) noexcept nogil:
        copy(self.y, self.state)
        self.state[self.n_rows] = 0

    cdef double residual_square(self, const double[::1] w) noexcept nogil:
        cdef double square = blas.dot(self.n_rows, &self.state[0], &self.state[0])
        return larger(0, square - self.state[self.n_rows] * self.state[self.n_rows])

    cdef void cross(
        self, Py_ssize_t j, const Py_ssize_t[::1] others, Py_ssize_t count, double* out
    ) noexcept nogil:
        cdef Py_ssize_t i, k
        for k in range(self.starts[j], self.starts[j + 1]):
            self.spread[self.rows[k]] = self.values[k]
        for i in range(count):
            out[i] = self.product(others[i], self.spread) - self.mean[j] * self.mean[others[i]]
        for k in range(self.starts[j], self.starts[j + 1]):
            self.spread[self.rows[k]] = 0
