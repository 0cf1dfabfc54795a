# The l1 at which each column would enter, from cosines between the columns and some residuals.

cdef enum:
    STRETCH = 1024  # columns that are taken at a time, so that their sums stay in cache


@cython.final
cdef class EntryLevels:
    """The penalty's dual norm of each column's correlations, or of its block's, over the outputs.

    Cosines have a row for each residual and output, and may run on past the last column. `reach` is
    a column's norm over its L1 weight.
    """

    cdef const double[::1] reach
    cdef const Py_ssize_t[::1] blocks  # None if each column stands alone
    cdef double[::1] block_squares
    cdef readonly Py_ssize_t size
    cdef Py_ssize_t outputs
    cdef double mirror  # a correlation counts as it is, or times this

    def __init__(self, reach, blocks, Py_ssize_t outputs, bint positive):
        self.reach, self.blocks, self.outputs = reach, blocks, outputs
        self.size, self.mirror = len(reach), 0 if positive else -1
        if blocks is not None:
            self.block_squares = np.empty(blocks.max() + 1)

    def of_sum(self, const float[:, ::1] cosines, const double[::1] factors):
        """Return the levels of the sum of the residuals, each row times its factor."""
        return self.levels(cosines, factors, 0, True)

    def highest(self, const float[:, ::1] cosines, const double[::1] factors, double margin):
        """Bound the levels of every residual times its factors, if cosines err by this margin."""
        return self.levels(cosines, factors, margin, False)

    cdef levels(
        self, const float[:, ::1] cosines, const double[::1] factors, double margin, bint summed
    ):
        cdef Py_ssize_t p = self.size, stretch, first, size, k, t, r
        cdef double[STRETCH] values
        levels = np.zeros(p)
        cdef double[::1] out = levels
        with nogil:
            for stretch in range((p + STRETCH - 1) // STRETCH):
                first = stretch * STRETCH
                size = min(STRETCH, p - first)
                for k in range(self.outputs):
                    memset(values, 0, size * sizeof(double))
                    for t in range(factors.shape[0] // self.outputs):
                        r = t * self.outputs + k
                        if summed:
                            add(size, factors[r], &cosines[r, first], values)
                        else:
                            raise_to(
                                size, factors[r], &cosines[r, first], self.mirror, margin, values
                            )
                    join(
                        size, values, &self.reach[first], self.mirror, self.blocks is not None,
                        &out[first],
                    )
            if self.blocks is not None:
                self.pool(out)
        return levels

    cdef void pool(self, double[::1] squares) noexcept nogil:
        """Turn the columns' squares into the norms of their blocks."""
        cdef Py_ssize_t j
        self.block_squares[:] = 0
        for j in range(squares.shape[0]):
            self.block_squares[self.blocks[j]] += squares[j]
        for j in range(squares.shape[0]):
            squares[j] = sqrt(self.block_squares[self.blocks[j]])


cdef inline double larger(double a, double b) noexcept nogil:
    return a if a > b else b


cdef simd.loop add(Py_ssize_t size, double factor, const float* x, double* out) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(size):
        out[j] += factor * x[j]


cdef simd.loop raise_to(
    Py_ssize_t size, double factor, const float* x, double mirror, double margin, double* out
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(size):
        out[j] = larger(factor * (larger(x[j], mirror * x[j]) + margin), out[j])


cdef simd.loop join(
    Py_ssize_t size, const double* values, const double* reach, double mirror, bint squared,
    double* out,
) noexcept nogil:
    """Take in one more output."""
    cdef Py_ssize_t j
    cdef double level
    for j in range(size):
        level = larger(values[j], mirror * values[j]) * reach[j]
        out[j] = out[j] + level * level if squared else larger(level, out[j])
