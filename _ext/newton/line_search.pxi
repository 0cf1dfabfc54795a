# Taking a step, and cutting it back where the model promised too much.

cdef double SUFFICIENT_DECREASE = 0.1  # of what the gradient alone promises; a quadratic gives half
cdef Py_ssize_t MOST_TRIALS = 100


@cython.final
cdef class LineSearch:
    """Remembers where the last step began."""

    cdef Objective objective
    cdef double[::1] w, minus_gradient
    cdef double[:, ::1] eta, change
    cdef double promised  # decrease of the objective by the whole step, were the loss linear
    cdef bint is_resolved  # whether that is well beyond the gradient's rounding

    def __init__(self, Objective objective):
        self.objective, self.change = objective, None
        self.w, self.minus_gradient = np.empty((2, objective.size))
        self.eta = np.empty((objective.outputs, objective.n_rows))

    cdef void promise(self, const double[::1] end) noexcept nogil:
        cdef Py_ssize_t j
        cdef double step, distance = 0
        self.promised = -self.objective.penalty.change(self.objective.w, end)
        for j in range(self.objective.size):
            step = end[j] - self.objective.w[j]
            distance += self.objective.norm[j] * fabs(step)
            self.promised += step * self.objective.minus_gradient[j]
        self.is_resolved = self.promised > 100 * self.objective.noise * distance

    cdef double advance(self, const double[::1] end) except -1 nogil:
        """Move the objective toward `end`. Returns the share of the way that it went."""
        cdef Py_ssize_t j, size = self.objective.size
        self.promise(end)
        if not self.promised > 0:
            return 0
        copy(self.objective.w, self.w)
        cdef double before = self.objective.mean_loss + self.objective.penalty.value(self.w)
        copy(self.objective.minus_gradient, self.minus_gradient)
        self.eta, self.objective.eta = self.objective.eta, self.eta
        copy(end, self.objective.w)
        self.objective.evaluate(True)
        cdef double first = self.objective.penalty.slope(self.w, end, 0)
        cdef double last = self.objective.penalty.slope(self.w, end, 1)
        for j in range(size):
            first -= self.minus_gradient[j] * (end[j] - self.w[j])
            last -= self.objective.minus_gradient[j] * (end[j] - self.w[j])
        cdef double after = self.objective.mean_loss + self.objective.penalty.value(end)
        # A gross outlier, or a tiny step, leaves the values too few digits. Slopes keep theirs.
        if last <= 0 or (
            after <= before - SUFFICIENT_DECREASE * self.promised
            if self.promised > 1e-11 * before else last <= self.promised / 2
        ):
            return 1
        cdef double length = self.least_along(end, first, last)
        for j in range(size):
            self.objective.w[j] = self.w[j] + length * (end[j] - self.w[j])
        self.objective.evaluate(True)
        return length

    cdef double least_along(
        self, const double[::1] end, double falling, double rising
    ) except -1 nogil:
        """Find where the slope is nearly zero, by secant steps and bisection in turn.

        eta is linear along the step, so no trial reads X.
        """
        cdef Py_ssize_t trial, k
        cdef double slope, t, share, low = 0, high = 1
        # Where the loss turns linear, the step must reach the row that stops it.
        cdef double enough = -falling * (0.01 if self.objective.loss.scale > 0 else 0.2)
        if self.change is None:
            with gil:
                self.change = np.empty_like(self.eta)
        self.change[:, :] = self.objective.eta
        for k in range(self.objective.outputs):
            blas.axpy(self.objective.n_rows, -1, &self.eta[k, 0], &self.change[k, 0])
        for trial in range(MOST_TRIALS):
            share = falling / (falling - rising) if trial % 2 == 0 or low == 0 else 0.5
            t = low + (high - low) * (min(share, 0.99) if share > 0.01 else 0.01)
            slope = self.loss_slope(t) + self.objective.penalty.slope(self.w, end, t)
            if fabs(slope) <= enough or high - low <= 1e-12 * high:
                return t
            if slope < 0:
                low, falling = t, slope
            else:
                high, rising = t, slope
        return low

    cdef double loss_slope(self, double t) except? -1 nogil:
        cdef Py_ssize_t k, start = 0
        cdef double part, slope = 0
        cdef Rows rows
        for k in range(self.objective.outputs):
            fill(self.objective.n_rows, &self.eta[k, 0], 0, &self.objective.eta[k, 0])
            blas.axpy(self.objective.n_rows, t, &self.change[k, 0], &self.objective.eta[k, 0])
        while start < self.objective.n_rows:
            rows = self.objective.rows(start)
            self.objective.derive(start)
            for k in range(self.objective.outputs):
                weighted_sums(
                    rows.count, &self.objective.shares[start], &self.objective.gradient[k, start],
                    &self.change[k, start], &part,
                )
                slope += part
            start += rows.count
        self.objective.meter.spend(ROW_COST * self.objective.n_rows)
        return slope

    cdef double largest_change(self) noexcept nogil:
        """Return the most that the last step moved the eta of a row with weight."""
        cdef Py_ssize_t i, k
        cdef double largest = 0
        for k in range(self.objective.outputs):
            for i in range(self.objective.n_rows):
                if self.objective.shares[i] > 0:
                    largest = larger(largest, fabs(self.objective.eta[k, i] - self.eta[k, i]))
        return largest
