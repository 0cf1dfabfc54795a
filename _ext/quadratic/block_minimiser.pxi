# Block coordinate descent for `BlockNorms`.


@cython.final
cdef class BlockMinimiser:
    """Minimises over one block exactly, in the eigenvectors of its Hessian in u.

    These are found when a block first has to move.
    """

    def __init__(self, Storage storage, BlockNorms penalty):
        self.storage, self.penalty, self.pool = storage, penalty, np.empty(8 * storage.size)
        self.places = np.full(storage.size, -1, dtype=np.intp)
        self.work = np.empty((3, storage.size + 8))

    cdef void forget(self) noexcept nogil:
        """Account for a new Hessian."""
        self.places[:], self.used = -1, 0

    cdef int decompose(self, Py_ssize_t b) except -1 nogil:
        cdef Py_ssize_t r, c, first = self.penalty.starts[b]
        cdef Py_ssize_t size = self.penalty.starts[b + 1] - first
        if self.used + size * (size + 1) > self.pool.shape[0]:
            with gil:
                self.pool = np.resize(self.pool, 2 * (self.used + size * (size + 1)))
        cdef double* values = &self.pool[self.used]
        cdef double* vectors = values + size
        cdef const Py_ssize_t* members = &self.penalty.order[first]
        for c in range(size):
            self.storage.cross(members[c], self.penalty.order[first:], c, vectors + c * size)
            vectors[c * size + c] = self.storage.curvature[members[c]]
            for r in range(c + 1):
                vectors[c * size + r] /= self.penalty.scale[members[c]]
                vectors[c * size + r] /= self.penalty.scale[members[r]]
        if not blas.eigen(size, vectors, values, &self.work[0, 0], 3 * self.work.shape[1]):
            with gil:
                raise np.linalg.LinAlgError("the eigenvalues of a block did not converge")
        for c in range(size):
            values[c] = larger(values[c], 4 * DBL_EPSILON * values[size - 1])
        self.places[b] = self.used
        self.used += size * (size + 1)
        return 0

    cdef double step_in_box(self, Py_ssize_t b, const double* pull, double* u) noexcept nogil:
        """Take a proximal gradient step in u, but for its last clamp. Returns its length.

        With v the gradient step, the result is the clamp of t v, at the t for which the penalty's
        own shrinking of that clamp is t. Bisection finds it.
        """
        cdef Py_ssize_t a, j, _, size = self.penalty.starts[b + 1] - self.penalty.starts[b]
        cdef const Py_ssize_t* members = &self.penalty.order[self.penalty.starts[b]]
        cdef double scale, t, square = 0, stiffness = self.pool[self.places[b] + size - 1]
        cdef double l1 = self.penalty.l1 / stiffness, low = 0, high = 1
        cdef double growth = 1 + self.penalty.block_ridge(b) / stiffness
        for a in range(size):
            u[a] = self.penalty.allowed(members[a], u[a] + pull[a] / stiffness)
        if blas.dot(size, u, u) <= l1 * l1:
            high = 0
        for _ in range(60 * (high > 0)):
            t, square = (low + high) / 2, 0
            for a in range(size):
                j = members[a]
                scale = self.penalty.scale[j]
                square += (scale * self.penalty.clamp(j, t * u[a] / scale)) ** 2
            low, high = (t, high) if t * (growth + l1 / sqrt(square)) < 1 else (low, t)
        for a in range(size):
            u[a] *= high
        return sqrt(square)

    cdef double update(self, Py_ssize_t j, double[::1] w, double noise) except -1 nogil:
        """As `QuadraticProblem.update`, for the block that j is the first variable of, if any."""
        cdef Py_ssize_t a, k, b = self.penalty.block_of[j], first = self.penalty.starts[b]
        cdef Py_ssize_t size = self.penalty.starts[b + 1] - first
        cdef const Py_ssize_t* members = &self.penalty.order[first]
        if members[0] != j:
            return 0
        cdef double l1 = self.penalty.l1, ridge = self.penalty.block_ridge(b)
        cdef double length = self.penalty.length(b, &w[0]), step, progress = 0
        cdef bint is_boxed = False
        cdef double* pull = &self.work[0, 0]
        cdef double* u = &self.work[1, 0]
        cdef double* z = &self.work[2, 0]
        if length > 0 and self.places[b] < 0:
            self.decompose(b)
        for a in range(size):
            pull[a] = self.storage.minus_partial(members[a]) / self.penalty.scale[members[a]]
            if length == 0:
                pull[a] = self.penalty.allowed(members[a], pull[a])
            is_boxed |= self.penalty.has_bound(members[a])
            u[a] = w[members[a]] * self.penalty.scale[members[a]]
        if length == 0 and blas.dot(size, pull, pull) <= l1 * l1 * (1 + 64 * DBL_EPSILON):
            return 0
        if self.places[b] < 0:
            self.decompose(b)  # which needs the work space
            return self.update(j, w, noise)
        cdef const double* values = &self.pool[self.places[b]]
        cdef const double* vectors = values + size
        if is_boxed:
            length = self.step_in_box(b, pull, u)
        else:
            for k in range(size):
                z[k] = blas.dot(size, vectors + k * size, pull)
                z[k] += values[k] * blas.dot(size, vectors + k * size, u)
            length = block_length(size, z, values, ridge, l1, length)
            memset(u, 0, size * sizeof(double))
            for k in range(size):
                step = z[k] * length / ((values[k] + ridge) * length + l1)
                blas.axpy(size, step, vectors + k * size, u)
        for a in range(size):
            u[a] = u[a] / self.penalty.scale[members[a]] * (self.storage.curvature[members[a]] > 0)
            u[a] = self.penalty.clamp(members[a], u[a])
            step = u[a] - w[members[a]]
            progress = larger(progress, step * step * (
                self.storage.curvature[members[a]] + self.penalty.ridge(members[a])
            ))
        if progress <= noise * noise and length > 0:
            return 0
        for a in range(size):
            self.storage.move(members[a], u[a] - w[members[a]])
            w[members[a]] = u[a]
        return progress


cdef double block_length(
    Py_ssize_t size, const double* z, const double* values, double ridge, double l1, double t
) noexcept nogil:
    """Solve Σ z² / ((value + ridge) t + l1)² = 1 for t >= 0, from a guess.

    One over the root of that sum is concave and rises, so Newton's method cannot fail on it.
    """
    cdef Py_ssize_t k, _
    cdef double total, slope, inverse, term, step
    if blas.dot(size, z, z) <= l1 * l1:
        return 0
    for _ in range(100):
        total = slope = 0
        for k in range(size):
            inverse = 1 / ((values[k] + ridge) * t + l1)
            term = (z[k] * inverse) ** 2
            total, slope = total + term, slope + term * inverse * (values[k] + ridge)
        step = total * (sqrt(total) - 1) / slope
        t = larger(t + step, 0)
        if fabs(step) <= 1e-9 * t:  # the next would be its square
            break
    return t
