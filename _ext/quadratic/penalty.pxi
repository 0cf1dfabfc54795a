# The elastic net, Σ h_j(w_j) with h_j(w) = l1_j |w| + l2_j w² / 2.

cdef struct GapSums:
    double absolute, square, alignment, conjugate, shrink


cdef inline void add_excess(
    GapSums* sums, double l1, double l2, double excess, double net_excess, double slack
) noexcept nogil:
    """Add the excess of a coefficient or block. `net_excess` is that left after the L2 term."""
    if l2 > 0:
        sums.conjugate += larger(excess, 0) * larger(excess, 0) / (2 * l2)
    elif excess > slack:
        sums.conjugate = INFINITY
    if net_excess > slack and sums.shrink * (l1 + net_excess - slack) > l1:
        sums.shrink = l1 / (l1 + net_excess - slack)


cdef inline GapTerms gap_of(GapSums sums) noexcept nogil:
    cdef double s = sums.shrink
    return GapTerms(
        sums.absolute + sums.square / 2 + sums.conjugate - sums.alignment,
        s,
        (1 - s) * (1 - s) * sums.square / 2 + sums.absolute - s * (sums.alignment - sums.square),
    )


cdef simd.loop find_violations(
    Py_ssize_t size, double l1, double l2, const double* l1_weight,
    const double* l2_weight, const double* w, const double* minus_gradient, double* out,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double g, threshold, at_zero, elsewhere
    for j in range(size):
        g, threshold = minus_gradient[j], l1 * l1_weight[j]
        at_zero = larger(fabs(g) - threshold, 0)
        elsewhere = fabs(g - l2 * l2_weight[j] * w[j] - copysign(threshold, w[j]))
        out[j] = at_zero if w[j] == 0 else elsewhere


cdef simd.loop find_excesses(
    Py_ssize_t size, double l1, const double* l1_weight, const double* w,
    const double* minus_gradient, double* out,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double g, excess
    for j in range(size):
        g = minus_gradient[j]
        excess = larger(fabs(g) - l1 * l1_weight[j], 0)
        out[j] = excess if w[j] == 0 else 0


cdef class PenaltyTerm:
    """l1_j is l1 times a weight, as l2_j is. `bounds` has a lower and an upper row, or is None."""

    def __init__(self, l1_weight, l2_weight, bounds):
        self.l1_weight, self.l2_weight, self.is_bounded = l1_weight, l2_weight, bounds is not None
        self.size, self.is_separable = self.l1_weight.shape[0], True
        if self.is_bounded:
            self.lower, self.upper = bounds

    @cython.final
    cdef inline bint has_bound(self, Py_ssize_t j) noexcept nogil:
        return self.is_bounded and (self.lower[j] > -INFINITY or self.upper[j] < INFINITY)

    @cython.final
    cdef inline bint is_at_bound(self, Py_ssize_t j, double value) noexcept nogil:
        return self.is_bounded and (value == self.lower[j] or value == self.upper[j])

    @cython.final
    cdef inline double clamp(self, Py_ssize_t j, double value) noexcept nogil:
        return min(larger(value, self.lower[j]), self.upper[j]) if self.is_bounded else value

    @cython.final
    cdef inline double allowed(self, Py_ssize_t j, double minus_partial) noexcept nogil:
        """Return minus a derivative, or zero if w[j] may not have its sign."""
        if self.is_bounded and (self.upper[j] <= 0 if minus_partial > 0 else self.lower[j] >= 0):
            return 0
        return minus_partial

    @cython.final
    cdef inline double released(
        self, Py_ssize_t j, const double* w, double minus_partial
    ) noexcept nogil:
        """Return minus a derivative, less the multiplier of a bound, not zero, that holds w[j]."""
        if w[j] == 0 or not self.is_at_bound(j, w[j]):
            return minus_partial
        cdef double slope = self.derivative(j, w) + self.ridge(j) * w[j]
        if w[j] == (self.upper[j] if minus_partial > slope else self.lower[j]):
            return slope
        return minus_partial

    @cython.final
    cdef inline double lasso(self, Py_ssize_t j) noexcept nogil:
        return self.l1 * self.l1_weight[j]

    @cython.final
    cdef inline double ridge(self, Py_ssize_t j) noexcept nogil:
        return self.l2 * self.l2_weight[j]

    @cython.final
    cdef inline bint is_free(self, Py_ssize_t j) noexcept nogil:
        return self.lasso(j) == 0 and self.ridge(j) == 0

    @cython.final
    cdef inline bint has_kink(self, Py_ssize_t j) noexcept nogil:
        """Whether something may hold w[j] itself, at zero or at a bound."""
        return self.has_bound(j) or (self.is_separable and self.lasso(j) > 0)

    @cython.final
    cdef inline bint all_have_kinks(self) noexcept nogil:
        return self.is_separable and not self.is_bounded and self.l1 > 0 and (
            count_non_zeros(self.size, &self.l1_weight[0]) == self.size
        )

    @cython.final
    cdef inline double clip(self, Py_ssize_t j, double value, double reference) noexcept nogil:
        """Keep an extrapolation from `reference` on the piece of the penalty where that lies."""
        if reference == 0 or self.has_kink(j):
            value = same_side(value, reference)
        return self.clamp(j, value)

    @cython.final
    cdef inline double excess(self, Py_ssize_t j, double minus_partial) noexcept nogil:
        """Return by how much minus a derivative is more than the L1 term can hold at zero."""
        return fabs(self.allowed(j, minus_partial)) - self.lasso(j)

    @cython.final
    cdef inline double prox(self, Py_ssize_t j, double pull, double stiffness) noexcept nogil:
        """Minimise stiffness w² / 2 - pull w + l1_j |w| within the bounds: soft thresholding."""
        # The reciprocal does not wait for the last coordinate's move, as a quotient would.
        cdef double shrunk = copysign(larger(self.excess(j, pull), 0), pull)
        return self.clamp(j, shrunk * (1 / stiffness) + 0.0)

    cdef double derivative(self, Py_ssize_t j, const double* w) noexcept nogil:
        """Return that of the L1 term in w[j], away from its kink."""
        return copysign(self.lasso(j), w[j])

    cdef void add_curvature(
        self, const double* w, const Py_ssize_t* members, Py_ssize_t i, double* out
    ) noexcept nogil:
        """Add the L1 term's second derivative in members[i] and each of members[:i + 1]."""

    cdef double value(self, const double[::1] w) noexcept nogil:
        cdef double total = 0, square = 0
        if self.l2 != 0:
            add_weighted_powers(self.size, &self.l2_weight[0], &w[0], 0, &total, &square)
        total = weighted_absolute(self.size, &self.l1_weight[0], &w[0])
        return self.l1 * total + self.l2 * square / 2

    cdef double change(self, const double[::1] start, const double[::1] end) noexcept nogil:
        """Return value(end) - value(start), with the digits that a small step has."""
        cdef Py_ssize_t j
        cdef double total = 0
        for j in range(self.size):
            total += self.lasso(j) * (fabs(end[j]) - fabs(start[j]))
            total += self.ridge(j) * (end[j] - start[j]) * (end[j] + start[j]) / 2
        return total

    cdef double slope(
        self, const double[::1] start, const double[::1] end, double t
    ) noexcept nogil:
        """Return the slope along a step: just before the share t of it, or just after 0."""
        cdef Py_ssize_t j
        cdef double step, w, side, total = 0
        for j in range(self.size):
            step = end[j] - start[j]
            w = end[j] if t == 1 else start[j] + t * step
            side = w if w != 0 else step if t == 0 else -step
            total += step * (copysign(self.lasso(j), side) + self.ridge(j) * w)
        return total

    cdef void violations(
        self, const double[::1] w, const double[::1] minus_gradient, double[::1] out
    ) noexcept nogil:
        """Find the KKT violations: the entries of the objective's least subgradient, unsigned."""
        cdef Py_ssize_t j
        cdef double g
        find_violations(
            self.size, self.l1, self.l2, &self.l1_weight[0], &self.l2_weight[0], &w[0],
            &minus_gradient[0], &out[0],
        )
        for j in range(self.size * self.is_bounded):
            g = minus_gradient[j]
            if (self.allowed(j, g) if w[j] == 0 else self.released(j, &w[0], g)) != g:
                out[j] = 0

    cdef void nearness(
        self, const double[::1] w, const double[::1] minus_gradient, double[::1] out
    ) noexcept nogil:
        """Find each derivative over what holds it at zero. That is infinite if nothing does."""
        cdef Py_ssize_t j
        for j in range(self.size):
            out[j] = INFINITY
            if w[j] == 0 and self.lasso(j) > 0:
                out[j] = larger(1 + self.excess(j, minus_gradient[j]) / self.lasso(j), 0)

    cdef GapTerms gap_terms(
        self, const double[::1] w, const double[::1] minus_gradient, const double[::1] norm,
        double noise,
    ) noexcept nogil:
        """With minus gradient g, the dual point s g leaves Σ [h_j(w_j) + h_j*(s g_j) - s g_j w_j].

        `whole` takes s = 1, where h_j*(g) = (|g| - l1_j)₊² / (2 l2_j). `shrunk` moves the L2
        term into the loss, as extra rows, which leaves a lasso: h* is then zero for the largest
        s that brings every entry within l1_j. An excess within the rounding error,
        2 noise norm[j], counts as none, or an unpenalised column could never be certified.
        """
        cdef Py_ssize_t j
        cdef double g, unused = 0
        cdef GapSums sums = GapSums(0, 0, blas.dot(self.size, &minus_gradient[0], &w[0]), 0, 1)
        cdef bint has_l2 = self.l2 != 0
        sums.absolute = self.l1 * weighted_absolute(self.size, &self.l1_weight[0], &w[0])
        if has_l2:
            add_weighted_powers(self.size, &self.l2_weight[0], &w[0], 0, &unused, &sums.square)
            sums.square *= self.l2
        for j in range(self.size):
            g = minus_gradient[j]
            if self.is_bounded:
                g = self.released(j, &w[0], g)
                sums.alignment += (g - minus_gradient[j]) * w[j]
            if (
                w[j] != 0 or fabs(g) > self.lasso(j) if has_l2
                else fabs(g) - self.lasso(j) > 2 * noise * norm[j]
            ):
                add_excess(
                    &sums, self.lasso(j), self.ridge(j), self.excess(j, g),
                    self.excess(j, g - self.ridge(j) * w[j]), 2 * noise * norm[j],
                )
        return gap_of(sums)
