# Two ways to hold the loss's Hessian on some variables, each as a storage of the quadratic solver.
#
# No row's curvature counts as less than a floor, which damps the step where the loss is flat.

cdef double SINGLE_ERROR = 1e-6  # of a float32 Gram matrix, relative to its diagonal
cdef double LEAST_SINGLE_COST = 1e6  # below this, float32 saves nothing that matters


cdef class Hessian:
    cdef Objective objective
    cdef Storage storage
    cdef Py_ssize_t size
    cdef Py_ssize_t[::1] members  # rising
    cdef double[::1] origin, target, diagonal
    cdef bint holds_intercepts
    cdef bint updates  # whether it can follow the loss without being rebuilt
    cdef bint single  # whether it may be rebuilt in float32

    def __init__(self, Objective objective):
        self.objective = objective

    cdef int resize(self, Py_ssize_t size) except -1:
        """Make the storage, for so many members."""
        self.size, self.members = size, np.empty(size, dtype=np.intp)
        self.origin, self.target, self.diagonal = np.zeros((3, size))
        return 0

    cdef bint uses_single(self) noexcept nogil:
        return False

    cdef double cost(self) noexcept nogil:
        """Estimate the cost of `rebuild`."""
        return 0

    cdef int rebuild(self, double floor) except -1 nogil:
        return 0

    cdef void aim(self, const double[::1] minus_gradient) noexcept nogil:
        """Make the storage's loss the quadratic with this Hessian and this gradient."""
        cdef Py_ssize_t a
        for a in range(self.size):
            self.target[a] = minus_gradient[self.members[a]]

    cdef void move_intercepts(self, double[::1] w) noexcept nogil:
        """Apply the part of the storage's step that is not in its variables."""

    cdef void update(self, const double* added, const double* removed) noexcept nogil:
        """Gain a a' and lose r r'."""


cdef simd.loop add_outer_difference(
    Py_ssize_t size, const double* added, const double* removed, double* matrix
) noexcept nogil:
    cdef Py_ssize_t a, b
    cdef double up, down
    for a in range(size):
        up, down = added[a], removed[a]
        for b in range(size):
            matrix[a * size + b] += up * added[b] - down * removed[b]


cdef simd.loop take_roots(
    Py_ssize_t count, const double* curvature, double floor, const double* shares, double scale,
    double* out,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = sqrt(scale * shares[i] * (curvature[i] if curvature[i] > floor else floor))


@cython.final
cdef class GramHessian(Hessian):
    """The matrix itself."""

    cdef double[:, ::1] matrix, roots
    cdef double[::1] part  # of one output
    cdef Py_ssize_t[:, ::1] labels

    def __init__(self, Objective objective):
        super().__init__(objective)
        self.holds_intercepts = self.updates = self.single = True
        self.roots = np.empty((objective.outputs, objective.n_rows))

    cdef int resize(self, Py_ssize_t size) except -1:
        Hessian.resize(self, size)
        matrix = np.zeros((size, size))
        self.matrix, self.labels = matrix, np.empty((5, size), dtype=np.intp)
        if self.objective.outputs > 1:
            self.part = np.empty(min(size, self.objective.columns.size + 1) ** 2)
        self.storage = GramStorage(matrix, self.target, 0)
        self.storage.curvature, self.storage.origin = self.diagonal, &self.origin[0]
        return 0

    cdef bint uses_single(self) noexcept nogil:
        return self.single and self.objective.columns.gram_cost(self.size, False) > larger(
            self.objective.columns.gram_cost(self.size, True), LEAST_SINGLE_COST
        )

    cdef double cost(self) noexcept nogil:
        cdef double size = self.size
        cdef double gram = self.objective.columns.gram_cost(size, self.uses_single())
        return gram + size * size * (6 + BLOCKED_COST * size / 6)

    cdef int rebuild(self, double floor) except -1 nogil:
        cdef Py_ssize_t a, b, k, m = self.size, n = self.objective.n_rows
        cdef Py_ssize_t width = self.objective.columns.size, slopes = self.objective.n_slopes
        cdef bint single = self.uses_single()
        # The entries of Z are then about one, whatever the weights.
        cdef double scale = n / (self.objective.mean_curvature + floor)
        for a in range(m):
            b = self.members[a]
            self.labels[0, a] = b % width if b < slopes else width
            self.labels[1, a] = b // width if b < slopes else b - slopes
        memset(&self.matrix[0, 0], 0, m * m * sizeof(double))
        if self.objective.outputs > 1:
            self.sum_couplings(scale, single)
        for k in range(self.objective.outputs):
            take_roots(
                n, &self.objective.curvature[k, 0], floor, &self.objective.shares[0], scale,
                &self.roots[k, 0],
            )
            if self.objective.outputs > 1:
                self.sum_output(k, single)
            else:
                self.sum(m, 0, single, &self.matrix[0, 0])
        scale = 1 / scale
        for a in range(m):
            self.matrix[a, a] *= scale * (1 + single * SINGLE_ERROR)
            for b in range(a + 1, m):
                self.matrix[a, b] *= scale
                self.matrix[b, a] = self.matrix[a, b]
        if self.objective.outputs > 1:
            self.stiffen_shifts()
        for a in range(m):
            self.diagonal[a] = self.matrix[a, a]
        return 0

    cdef int sum(self, Py_ssize_t count, Py_ssize_t row, bint single, double* out) except -1 nogil:
        cdef Variables variables = Variables(count, &self.labels[row, 0], &self.labels[row + 1, 0])
        return self.objective.columns.add_gram(
            variables, self.roots, single, out, self.objective.meter
        )

    cdef int sum_couplings(self, double scale, bint single) except -1 nogil:
        """Fill in the blocks between outputs."""
        cdef Py_ssize_t i, k, a, b
        cdef double root
        for i in range(self.objective.n_rows):
            root = sqrt(scale * self.objective.shares[i])
            for k in range(self.objective.outputs):
                # What is negligible would underflow in float32, which is slow.
                self.roots[k, i] = root * self.objective.coupling[k, i]
                self.roots[k, i] *= self.roots[k, i] > 1e-12
        self.sum(self.size, 0, single, &self.matrix[0, 0])
        for a in range(self.size):
            for b in range(a, self.size):
                self.matrix[a, b] = -self.matrix[a, b]
        return 0

    cdef int sum_output(self, Py_ssize_t k, bint single) except -1 nogil:
        """Fill in the block of one output."""
        cdef Py_ssize_t a, b, count = 0
        for a in range(self.size):
            if self.labels[1, a] == k:
                self.labels[2, count], self.labels[3, count] = self.labels[0, a], k
                self.labels[4, count] = a
                count += 1
        if count:
            self.part[:count * count] = 0
            self.sum(count, 2, single, &self.part[0])
        for a in range(count):
            for b in range(a, count):
                self.matrix[self.labels[4, a], self.labels[4, b]] = self.part[a * count + b]
        return 0

    cdef void stiffen_shifts(self) noexcept nogil:
        """Give curvature to moving a column's coefficients alike in all outputs.

        That leaves the loss as it is, so the matrix would be singular. Without a kink in the
        penalty, the solution has no such part.
        """
        cdef Py_ssize_t a, b, c, count
        cdef double lift
        for a in range(self.size):
            if self.labels[1, a] == 0 and not self.objective.penalty.has_kink(self.members[a]):
                count, lift = 0, INFINITY
                for b in range(a, self.size):
                    if self.labels[0, b] == self.labels[0, a]:
                        self.labels[4, count], lift = b, min(lift, self.matrix[b, b])
                        count += 1
                for b in range(count):
                    for c in range(count):
                        self.matrix[self.labels[4, b], self.labels[4, c]] += lift / count

    cdef void update(self, const double* added, const double* removed) noexcept nogil:
        cdef Py_ssize_t a
        add_outer_difference(self.size, added, removed, &self.matrix[0, 0])
        for a in range(self.size):
            self.diagonal[a] = larger(self.matrix[a, a], 0)
