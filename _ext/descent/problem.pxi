# The objective, its coordinate minima and its duality gap:
#
#     P(w) = |y - X w|² / 2 + Σ h_j(w_j),    h_j(w) = l1_j |w| + l2_j w² / 2,
#
# with w >= 0 if `positive`.

cdef double WORK_BETWEEN_POLLS = 2e8


cdef inline double soft_threshold(double value, double threshold) noexcept nogil:
    return copysign(larger(fabs(value) - threshold, 0), value)


@cython.final
cdef class Problem:
    """The current penalties and coefficients. `storage` is always in step with `w`."""

    cdef Storage storage
    cdef Py_ssize_t size
    cdef bint positive
    cdef bint is_fresh  # whether the storage's state was computed from this very w
    cdef const double[::1] l1_weight, l2_weight
    cdef double l1, l2
    cdef double[::1] w, kept, norm
    # Rounding makes correlation j uncertain by about noise * norm[j].
    cdef double noise, magnitude
    cdef double work, next_poll
    cdef object poll

    def __init__(self, Storage storage, l1_weight, l2_weight, bint positive, start, poll):
        self.storage, self.size, self.positive, self.poll = storage, storage.size, positive, poll
        self.l1_weight, self.l2_weight = l1_weight, l2_weight
        self.w, self.kept = np.array(start), np.empty(self.size)
        self.norm = np.sqrt(storage.curvature)
        self.next_poll = WORK_BETWEEN_POLLS

    cdef int spend(self, double cost) except -1 nogil:
        """Count work, and now and then let Python deliver an interrupt."""
        self.work += cost
        if self.work > self.next_poll:
            self.next_poll = self.work + WORK_BETWEEN_POLLS
            with gil:
                self.poll()
        return 0

    cdef void refresh(self) noexcept nogil:
        """Bring the storage and the rounding level in step with a w that was written directly."""
        cdef Py_ssize_t j
        self.storage.reset(self.w)
        self.is_fresh = True
        self.magnitude = sqrt(self.storage.target_square)
        for j in range(self.size):
            self.magnitude += self.norm[j] * fabs(self.w[j])
        self.noise = 4 * DBL_EPSILON * self.magnitude

    cdef inline double rounding(self) noexcept nogil:
        """Return the smallest difference of objectives that float64 resolves."""
        return 2 * self.noise * self.magnitude

    cdef inline bint is_free(self, Py_ssize_t j) noexcept nogil:
        return self.l1 * self.l1_weight[j] == 0 and self.l2 * self.l2_weight[j] == 0

    cdef inline double update(self, Py_ssize_t j) noexcept nogil:
        """Minimise over w[j]. Returns twice the least that this lowers the objective by."""
        cdef double curvature = self.storage.curvature[j], old = self.w[j]
        cdef double pull = self.storage.correlation(j) + curvature * old
        cdef double threshold = self.l1 * self.l1_weight[j]
        if self.positive:
            pull = larger(pull, 0)
        if curvature == 0 or (old == 0 and fabs(pull) <= threshold):
            return 0
        cdef double stiffness = curvature + self.l2 * self.l2_weight[j]
        # The reciprocal does not wait for the last coordinate's move, as a quotient would.
        cdef double new = soft_threshold(pull, threshold) * (1 / stiffness)
        # A move within rounding would cost a column and could make a spurious non-zero.
        if new == old or (new != 0 and stiffness * fabs(new - old) <= self.noise * self.norm[j]):
            return 0
        self.w[j], self.is_fresh = new, False
        self.storage.move(j, new - old)
        return stiffness * (new - old) * (new - old)

    cdef Py_ssize_t support(self) noexcept nogil:
        cdef Py_ssize_t j, count = 0
        for j in range(self.size):
            count += self.w[j] != 0
        return count

    cdef Py_ssize_t most_pushed(self) noexcept nogil:
        """Return the zero coefficient that would gain most by moving, or -1 if none would."""
        cdef Py_ssize_t j, best = -1
        cdef double pull, excess, most = 0
        for j in range(self.size):
            pull = self.storage.correlation(j)
            excess = (pull if self.positive else fabs(pull)) - self.l1 * self.l1_weight[j]
            if excess > most * self.norm[j] and self.w[j] == 0 and self.norm[j] > 0:
                best, most = j, excess / self.norm[j]
        return best

    cdef double objective(self) noexcept nogil:
        cdef Py_ssize_t j
        cdef double absolute = 0, square = 0
        for j in range(self.size):
            absolute += self.l1_weight[j] * fabs(self.w[j])
            square += self.l2_weight[j] * self.w[j] * self.w[j]
        return (self.storage.residual_square(self.w) + self.l2 * square) / 2 + self.l1 * absolute

    cdef double keep(self) noexcept nogil:
        """Remember w before a trial, and return the objective to beat."""
        copy(self.w, self.kept)
        return self.objective()

    cdef bint judge(self, double before) noexcept nogil:
        """Adopt the trial now in w, unless it raised the objective."""
        cdef double allowed = before + self.rounding()
        self.refresh()
        if self.objective() <= allowed:
            return True
        copy(self.kept, self.w)
        self.refresh()
        return False

    cdef double gap(self) noexcept nogil:
        """Bound P(w) - min P, by the better of two dual points.

        With r = y - X w and g = X'r, the dual point s r leaves the gap

            (1 - s)² |r|² / 2 + Σ [h_j(w_j) + h_j*(s g_j) - s g_j w_j].

        `smooth` takes s = 1, where h_j*(g) = (|g| - l1_j)₊² / (2 l2_j). `scaled` moves the L2
        term into the loss, as extra rows, which leaves a lasso: h* is then zero for the largest
        s that brings every correlation within l1_j. Excesses within rounding count as none, or
        an unpenalised column could never be certified.
        """
        cdef Py_ssize_t j
        cdef double w, g, l1, l2, slack, excess
        cdef double absolute = 0, square = 0, alignment = 0, conjugate = 0, s = 1
        for j in range(self.size):
            w, g = self.w[j], self.storage.correlation(j)
            l1, l2 = self.l1 * self.l1_weight[j], self.l2 * self.l2_weight[j]
            if w == 0 and fabs(g) <= l1:
                continue
            slack = 2 * self.noise * self.norm[j]
            absolute += l1 * fabs(w)
            square += l2 * w * w
            alignment += g * w
            excess = (g if self.positive else fabs(g)) - l1
            if l2 > 0:
                conjugate += larger(excess, 0) * larger(excess, 0) / (2 * l2)
                g -= l2 * w
                excess = (g if self.positive else fabs(g)) - l1
            elif excess > slack:
                conjugate = INFINITY
            if excess > slack and s * (l1 + excess - slack) > l1:
                s = l1 / (l1 + excess - slack)
        cdef double smooth = absolute + square / 2 + conjugate - alignment
        cdef double scaled = (
            (1 - s) * (1 - s) * (self.storage.residual_square(self.w) + square) / 2
            + absolute - s * (alignment - square)
        )
        return larger(0, smooth if smooth < scaled else scaled)
