# The elastic net, Σ h_j(w_j) with h_j(w) = l1_j |w| + l2_j w² / 2.

# The penalty's part of the duality gap at two dual points. See `Penalty.gap_terms`.
cdef struct GapTerms:
    double whole  # at the loss's gradient as it is, where the loss adds nothing
    double shrink, shrunk  # s, and the part at s times that gradient


@cython.final
cdef class Penalty:
    """l1_j is l1 times a weight, and so is l2_j. The first `bounded` variables are non-negative."""

    cdef Py_ssize_t size, bounded
    cdef const double[::1] l1_weight, l2_weight
    cdef double l1, l2

    def __init__(self, l1_weight, l2_weight, Py_ssize_t bounded):
        self.l1_weight, self.l2_weight, self.bounded = l1_weight, l2_weight, bounded
        self.size = self.l1_weight.shape[0]

    cdef inline double lasso(self, Py_ssize_t j) noexcept nogil:
        return self.l1 * self.l1_weight[j]

    cdef inline double ridge(self, Py_ssize_t j) noexcept nogil:
        return self.l2 * self.l2_weight[j]

    cdef inline bint is_free(self, Py_ssize_t j) noexcept nogil:
        return self.lasso(j) == 0 and self.ridge(j) == 0

    cdef inline bint has_kink(self, Py_ssize_t j) noexcept nogil:
        """Whether something holds w[j] at zero."""
        return j < self.bounded or self.lasso(j) > 0

    cdef inline double excess(self, Py_ssize_t j, double correlation) noexcept nogil:
        """Return by how much a correlation is more than the L1 term can hold at zero."""
        return (correlation if j < self.bounded else fabs(correlation)) - self.lasso(j)

    cdef inline double violation(self, Py_ssize_t j, double w, double correlation) noexcept nogil:
        """Return the KKT violation: the size of the objective's least subgradient."""
        if w == 0:
            return larger(self.excess(j, correlation), 0)
        return fabs(correlation - self.ridge(j) * w - copysign(self.lasso(j), w))

    cdef double value(self, const double[::1] w) noexcept nogil:
        cdef Py_ssize_t j
        cdef double absolute = 0, square = 0
        for j in range(self.size):
            absolute += self.l1_weight[j] * fabs(w[j])
            square += self.l2_weight[j] * w[j] * w[j]
        return self.l1 * absolute + self.l2 * square / 2

    cdef GapTerms gap_terms(
        self, const double[::1] w, const double[::1] correlations, const double[::1] norm,
        double noise,
    ) noexcept nogil:
        """With correlations g, the dual point s g leaves Σ [h_j(w_j) + h_j*(s g_j) - s g_j w_j].

        `whole` takes s = 1, where h_j*(g) = (|g| - l1_j)₊² / (2 l2_j). `shrunk` moves the L2
        term into the loss, as extra rows, which leaves a lasso: h* is then zero for the largest
        s that brings every correlation within l1_j. An excess within the rounding error,
        2 noise norm[j], counts as none, or an unpenalised column could never be certified.
        """
        cdef Py_ssize_t j
        cdef double g, l1, l2, slack, excess
        cdef double absolute = 0, square = 0, alignment = 0, conjugate = 0, s = 1
        for j in range(self.size):
            g, l1, l2 = correlations[j], self.lasso(j), self.ridge(j)
            if w[j] == 0 and fabs(g) <= l1:
                continue
            slack = 2 * noise * norm[j]
            absolute += l1 * fabs(w[j])
            square += l2 * w[j] * w[j]
            alignment += g * w[j]
            excess = self.excess(j, g)
            if l2 > 0:
                conjugate += larger(excess, 0) * larger(excess, 0) / (2 * l2)
                excess = self.excess(j, g - l2 * w[j])
            elif excess > slack:
                conjugate = INFINITY
            if excess > slack and s * (l1 + excess - slack) > l1:
                s = l1 / (l1 + excess - slack)
        return GapTerms(
            absolute + square / 2 + conjugate - alignment,
            s,
            (1 - s) * (1 - s) * square / 2 + absolute - s * (alignment - square),
        )
