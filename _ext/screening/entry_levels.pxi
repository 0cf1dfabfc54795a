# The l1 at which each column would enter, from cosines between the columns and some residuals.

cdef enum:
    STRETCH = 1024  # columns that are taken at a time, so that their sums stay in cache


@cython.final
cdef class EntryLevels:
    """The penalty's dual norm of each column's gradient, or of its block's, over the outputs.

    Cosines have a row for each residual and output, and may run on past the last column. `reach` is
    a column's norm over its L1 weight.
    """

    cdef const double[::1] reach
    cdef const Py_ssize_t[::1] blocks  # None if each column stands alone
    cdef double[::1] block_sums
    cdef Py_ssize_t size, outputs
    cdef double mirror  # a derivative counts as it is, or times this

    def __init__(self, reach, blocks, Py_ssize_t outputs, bint positive):
        self.reach, self.blocks, self.size, self.outputs = reach, blocks, len(reach), outputs
        self.mirror = 0 if positive else -1
        if blocks is not None:
            self.block_sums = np.empty(blocks.max() + 1)

    cpdef void find(
        self, const float[:, ::1] cosines, const double[::1] factors, double margin, bint summed,
        double[::1] out,
    ) noexcept nogil:
        """Multiply each row of cosines by its factor, and find the levels of the residuals' sum.

        Or, if not `summed`, bound those of every residual, where cosines err by up to `margin`.
        """
        cdef Py_ssize_t stretch, first, size, k, t, r
        cdef double[STRETCH] values
        memset(&out[0], 0, self.size * sizeof(double))
        for stretch in range((self.size + STRETCH - 1) // STRETCH):
            first = stretch * STRETCH
            size = min(STRETCH, self.size - first)
            for k in range(self.outputs):
                memset(values, 0, size * sizeof(double))
                for t in range(factors.shape[0] // self.outputs):
                    r = t * self.outputs + k
                    if not summed:
                        raise_to(size, factors[r], &cosines[r, first], self.mirror, margin, values)
                    elif factors[r] != 0:
                        add(size, factors[r], &cosines[r, first], values)
                join(
                    size, values, &self.reach[first], self.mirror, self.blocks is not None,
                    &out[first],
                )
        if self.blocks is not None:
            self.pool(out)
            for k in range(self.size):
                out[k] = sqrt(out[k])

    cdef void pool(self, double[::1] values) noexcept nogil:
        """Give each column the sum over its block."""
        cdef Py_ssize_t j
        self.block_sums[:] = 0
        for j in range(self.size):
            self.block_sums[self.blocks[j]] += values[j]
        for j in range(self.size):
            values[j] = self.block_sums[self.blocks[j]]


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
