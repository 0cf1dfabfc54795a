# Anderson extrapolation. Once the signs settle, a pass of coordinate descent is a linear map, and
# the affine mix of recent iterates whose steps most nearly cancel lies close to its fixed point.

cdef enum:
    DEPTH = 5


@cython.final
cdef class Anderson:
    """Iterates on the coordinates support[:count], each in units of its column's norm."""

    def __init__(self, QuadraticProblem problem):
        self.problem = problem
        self.iterates = np.empty((DEPTH + 1, problem.size))
        self.support = np.empty(problem.size, dtype=np.intp)

    cdef void restart(self) noexcept nogil:
        """Begin a history on the coefficients that are now non-zero."""
        cdef Py_ssize_t j
        self.count = self.stored = 0
        for j in range(self.problem.size):
            self.support[self.count] = j
            self.count += self.problem.w[j] != 0
        self.record()

    cdef void record(self) noexcept nogil:
        cdef Py_ssize_t i, j
        for i in range(self.count):
            j = self.support[i]
            self.iterates[self.stored, i] = self.problem.w[j] * self.problem.norm[j]
        self.stored += 1

    cdef void extrapolate(self) noexcept nogil:
        """Try the best mix of a full history, which this uses up."""
        cdef double[DEPTH * DEPTH] products
        cdef double[DEPTH] mix
        cdef double total = 0, tail = 0, before = self.problem.keep()
        cdef Py_ssize_t a, b, i, j
        for a in range(DEPTH):  # row a becomes minus the step from iterate a to iterate a + 1
            blas.axpy(self.count, -1, &self.iterates[a + 1, 0], &self.iterates[a, 0])
            for b in range(a + 1):
                products[b * DEPTH + a] = blas.dot(
                    self.count, &self.iterates[a, 0], &self.iterates[b, 0]
                )
            products[a * DEPTH + a] *= 1 + 1e-12
            mix[a] = 1
        if not blas.cholesky(DEPTH, products, DEPTH):
            return
        level2.solve_forward(DEPTH, products, DEPTH, mix)
        level2.solve_backward(DEPTH, products, DEPTH, mix)
        for a in range(DEPTH):
            total += mix[a]
        for a in range(1, DEPTH):
            tail += mix[a - 1] / total
            blas.axpy(self.count, tail, &self.iterates[a, 0], &self.iterates[DEPTH, 0])
        for i in range(self.count):
            j = self.support[i]
            self.problem.w[j] = self.problem.penalty.clip(
                j, self.iterates[DEPTH, i] / self.problem.norm[j], self.problem.w[j]
            )
        self.problem.judge(before)
