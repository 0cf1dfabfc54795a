# The group lasso with an L2 term. With u = l1_weight w on a block, its penalty is
# l1 |u| + ridge |u|² / 2, where the ridge must come out the same for all of its variables.
# A variable whose weight is zero is a block of its own, without a penalty.


cdef class BlockNorms(PenaltyTerm):
    """Block b holds the variables order[starts[b]:starts[b + 1]]. Call `arrange` before use."""

    def __init__(self, l1_weight, l2_weight, bounds, labels, Py_ssize_t n_labels):
        super().__init__(l1_weight, l2_weight, bounds)
        self.labels, self.is_separable = labels, False
        self.order, self.starts, self.block_of = np.empty((3, self.size + 2), dtype=np.intp)
        self.scratch, self.scale = np.empty(n_labels, dtype=np.intp), np.empty(self.size)

    cdef void arrange(self) noexcept nogil:
        """Sort the variables by block, as the labels and weights now stand."""
        cdef Py_ssize_t j, b
        self.scratch[:], self.starts[:], self.n_blocks = -1, 0, 0
        for j in range(self.size):
            self.scale[j], b = 1, self.n_blocks
            if self.l1_weight[j] > 0:
                if self.scratch[self.labels[j]] < 0:
                    self.scratch[self.labels[j]] = b
                self.scale[j], b = self.l1_weight[j], self.scratch[self.labels[j]]
            self.block_of[j] = b
            self.n_blocks += b == self.n_blocks
            self.starts[b + 2] += 1
        for b in range(self.n_blocks):
            self.starts[b + 2] += self.starts[b + 1]
        for j in range(self.size):
            self.order[self.starts[self.block_of[j] + 1]] = j
            self.starts[self.block_of[j] + 1] += 1

    @cython.final
    cdef inline double threshold(self, Py_ssize_t b) noexcept nogil:
        return self.l1 if self.l1_weight[self.order[self.starts[b]]] > 0 else 0

    @cython.final
    cdef inline double block_ridge(self, Py_ssize_t b) noexcept nogil:
        cdef Py_ssize_t j = self.order[self.starts[b]]
        # Cython inlines an inherited method only if it is called on the base class.
        return (<PenaltyTerm>self).ridge(j) / (self.scale[j] * self.scale[j])

    @cython.final
    cdef inline double length(self, Py_ssize_t b, const double* w) noexcept nogil:
        """Return |u|."""
        cdef Py_ssize_t at
        cdef double square = 0
        for at in range(self.starts[b], self.starts[b + 1]):
            square += (self.scale[self.order[at]] * w[self.order[at]]) ** 2
        return sqrt(square)

    @cython.final
    cdef inline double dual_length(self, Py_ssize_t b, const double* g) noexcept nogil:
        cdef Py_ssize_t at, j
        cdef double square = 0
        for at in range(self.starts[b], self.starts[b + 1]):
            j = self.order[at]
            square += ((<PenaltyTerm>self).allowed(j, g[j]) / self.scale[j]) ** 2
        return sqrt(square)

    cdef double derivative(self, Py_ssize_t j, const double* w) noexcept nogil:
        if self.lasso(j) == 0:
            return 0
        return self.l1 * self.scale[j] ** 2 * w[j] / self.length(self.block_of[j], w)

    cdef void add_curvature(
        self, const double* w, const Py_ssize_t* members, Py_ssize_t i, double* out
    ) noexcept nogil:
        # The Hessian of |u| is (I - u u' / |u|²) / |u|.
        cdef Py_ssize_t a, k, j = members[i], b = self.block_of[j]
        if self.lasso(j) == 0:
            return
        cdef double length = self.length(b, w), cosine = self.scale[j] * w[j] / length
        for a in range(i + 1):
            k = members[a]
            if self.block_of[k] == b:
                out[a] += self.l1 * self.scale[j] * self.scale[k] / length * (
                    (k == j) - cosine * (self.scale[k] * w[k] / length)
                )

    cdef Py_ssize_t first_to_vanish(
        self, const double* w, const double* step, double* share
    ) noexcept nogil:
        """Return the block that a step first shortens to nothing, or -1, and the share it takes.

        Lengths are followed to first order, which is exact for a block of one variable.
        """
        cdef Py_ssize_t b, at, j, first = -1
        cdef double square, along
        share[0] = 1
        for b in range(self.n_blocks):
            square = along = 0
            for at in range(self.starts[b], self.starts[b + 1]):
                j = self.order[at]
                square += (self.scale[j] * w[j]) ** 2
                along += self.scale[j] ** 2 * w[j] * step[j]
            if self.threshold(b) > 0 and square + share[0] * along < 0:
                first, share[0] = b, -square / along
        return first

    cdef double value(self, const double[::1] w) noexcept nogil:
        cdef Py_ssize_t b
        cdef double length, total = 0
        for b in range(self.n_blocks):
            length = self.length(b, &w[0])
            total += length * (self.threshold(b) + self.block_ridge(b) * length / 2)
        return total

    cdef double change(self, const double[::1] start, const double[::1] end) noexcept nogil:
        cdef Py_ssize_t b, at, j
        cdef double growth, lengths, total = 0
        for b in range(self.n_blocks):
            growth = 0  # of |u|², which does not cancel as that of |u| would
            for at in range(self.starts[b], self.starts[b + 1]):
                j = self.order[at]
                growth += self.scale[j] ** 2 * (end[j] - start[j]) * (end[j] + start[j])
            if growth != 0:
                lengths = self.length(b, &start[0]) + self.length(b, &end[0])
                total += growth * (self.threshold(b) / lengths + self.block_ridge(b) / 2)
        return total

    cdef double slope(
        self, const double[::1] start, const double[::1] end, double t
    ) noexcept nogil:
        cdef Py_ssize_t b, at, j
        cdef double u, step, square, along, speed, total = 0
        for b in range(self.n_blocks):
            square = along = speed = 0
            for at in range(self.starts[b], self.starts[b + 1]):
                j = self.order[at]
                step = self.scale[j] * (end[j] - start[j])
                u = self.scale[j] * end[j] if t == 1 else self.scale[j] * start[j] + t * step
                square, along, speed = square + u * u, along + u * step, speed + step * step
            total += self.block_ridge(b) * along + self.threshold(b) * (
                along / sqrt(square) if square > 0 else sqrt(speed) if t == 0 else -sqrt(speed)
            )
        return total

    cdef void violations(
        self, const double[::1] w, const double[::1] minus_gradient, double[::1] out
    ) noexcept nogil:
        cdef Py_ssize_t b, at, j
        cdef double length, pull = 0, kept, g
        for b in range(self.n_blocks):
            length, kept = self.length(b, &w[0]), 1
            if length > 0:
                pull = self.threshold(b) / length + self.block_ridge(b)
            else:
                length = self.dual_length(b, &minus_gradient[0])
                kept = 1 - self.threshold(b) / length if length > self.threshold(b) else 0
            for at in range(self.starts[b], self.starts[b + 1]):
                j = self.order[at]
                g = minus_gradient[j]
                if self.is_bounded:
                    g = self.allowed(j, g) if w[j] == 0 else self.released(j, &w[0], g)
                out[j] = kept * fabs(g - pull * self.scale[j] ** 2 * w[j])

    cdef void nearness(
        self, const double[::1] w, const double[::1] minus_gradient, double[::1] out
    ) noexcept nogil:
        cdef Py_ssize_t b, at
        cdef double found
        for b in range(self.n_blocks):
            found = INFINITY
            if self.threshold(b) > 0 and self.length(b, &w[0]) == 0:
                found = self.dual_length(b, &minus_gradient[0]) / self.threshold(b)
            for at in range(self.starts[b], self.starts[b + 1]):
                out[self.order[at]] = found

    cdef GapTerms gap_terms(
        self, const double[::1] w, const double[::1] minus_gradient, const double[::1] norm,
        double noise,
    ) noexcept nogil:
        cdef Py_ssize_t b, at, j
        cdef double g, whole, net, l1, l2, size
        cdef GapSums sums = GapSums(0, 0, 0, 0, 1)
        for b in range(self.n_blocks):
            whole = net = 0
            for at in range(self.starts[b], self.starts[b + 1]):
                j = self.order[at]
                g = (<PenaltyTerm>self).released(j, &w[0], minus_gradient[j])
                sums.alignment += g * w[j]
                whole += ((<PenaltyTerm>self).allowed(j, g) / self.scale[j]) ** 2
                g -= (<PenaltyTerm>self).ridge(j) * w[j]
                net += ((<PenaltyTerm>self).allowed(j, g) / self.scale[j]) ** 2
            l1, l2, size = self.threshold(b), self.block_ridge(b), self.length(b, &w[0])
            sums.absolute += l1 * size
            sums.square += l2 * size * size
            add_excess(
                &sums, l1, l2, sqrt(whole) - l1, sqrt(net) - l1,
                2 * noise * self.dual_length(b, &norm[0]),
            )
        return gap_of(sums)


cdef PenaltyTerm make_penalty(l1_weight, l2_weight, bounds, labels):
    """Return the penalty on blocks if there are labels, and on single variables otherwise."""
    if labels is None:
        return PenaltyTerm(l1_weight, l2_weight, bounds)
    cdef BlockNorms penalty = BlockNorms(l1_weight, l2_weight, bounds, labels, labels.max() + 1)
    penalty.arrange()
    return penalty
