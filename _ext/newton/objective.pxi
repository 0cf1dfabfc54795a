# The mean loss plus the penalty, with its gradient and its duality gap.


cdef simd.loop multiply(
    Py_ssize_t count, const double* x, const double* y, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = x[i] * y[i]


cdef simd.loop fill(
    Py_ssize_t count, const double* offset, double level, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = level + offset[i] if offset else level


cdef simd.loop bound_slack(Rows rows, Py_ssize_t outputs, double t, double* out) noexcept nogil:
    """Bound each row's f(eta) + f*(s g) - s g eta, at s = 1 - t.

    It is convex in s, and runs from f(eta) to zero, which gives one bound. `LossKernel` gives
    another.
    """
    cdef Py_ssize_t i, k, at
    cdef double slope
    memset(out, 0, rows.count * sizeof(double))
    for k in range(outputs):
        at = k * rows.stride
        for i in range(rows.count):
            slope = rows.gradient[at + i]
            out[i] += slope * slope / (rows.curvature[at + i] + 1e-300)
    for i in range(rows.count):
        out[i] = t * (t * out[i] if t * out[i] < rows.value[i] else rows.value[i])


@cython.final
cdef class Objective:
    """At the variables w: the coefficients of each output in turn, then an intercept for each.

    A variable whose norm is zero stays at zero.
    """

    cdef LossKernel loss
    cdef Columns columns
    cdef PenaltyTerm penalty
    cdef Meter meter
    cdef Py_ssize_t n_rows, outputs, n_slopes, size
    cdef const double[::1] shares, norm, ones
    cdef const double[:, ::1] offset
    cdef double[::1] w, minus_gradient  # minus the gradient of the mean loss
    cdef double[::1] violations, held, value, scratch
    cdef double[:, ::1] eta, gradient, curvature, coupling  # of each output and row
    cdef double mean_loss, pass_cost
    cdef double mean_slope, mean_curvature  # as of the last `calibrate`
    cdef double noise  # rounding makes derivative j uncertain by about noise * norm[j]
    # As of the last `assess`:
    cdef double total, magnitude, violation, gap
    cdef double shrink  # of the gradient, which makes it a feasible dual point
    cdef bint has_free  # besides the intercepts

    def __init__(
        self, LossKernel loss, Columns columns, PenaltyTerm penalty, shares, offset, norm, w, poll
    ):
        self.loss, self.columns, self.penalty, self.meter = loss, columns, penalty, Meter(poll)
        self.n_rows, self.outputs, self.size = loss.n_rows, loss.outputs, penalty.size
        self.n_slopes = self.outputs * columns.size
        self.shares, self.offset, self.norm, self.w = shares, offset, norm, w
        self.minus_gradient, self.violations, self.held = np.empty((3, self.size))
        self.eta, self.gradient, self.curvature = np.empty((3, self.outputs, self.n_rows))
        self.coupling = np.empty((self.outputs, self.n_rows)) if self.outputs > 1 else self.eta
        self.value, self.scratch = np.empty(self.n_rows), np.empty(self.outputs * columns.block)
        self.ones = np.ones(columns.block)
        self.pass_cost = 2 * columns.size * columns.read_cost + ROW_COST * self.n_rows
        self.pass_cost *= (1 + self.outputs) / 2.0

    cdef inline Rows rows(self, Py_ssize_t start) noexcept nogil:
        return Rows(
            min(self.columns.block, self.n_rows - start), self.n_rows, self.loss.y + start,
            &self.eta[0, start], &self.value[start], &self.gradient[0, start],
            &self.curvature[0, start], &self.coupling[0, start],
        )

    cdef inline void derive(self, Py_ssize_t start) noexcept nogil:
        """Fill in a block's derivatives. A loss that spans rows needs every eta by the first."""
        cdef Rows rows = self.rows(start)
        if self.loss.spans_rows:
            rows.count = self.n_rows
        if start == 0 or not self.loss.spans_rows:
            self.loss.derive(rows)

    cdef void fit_block(self, Py_ssize_t start, const double* levels) noexcept nogil:
        """Find eta on the selected rows."""
        cdef Py_ssize_t k
        cdef const double* offset = NULL
        for k in range(self.outputs):
            if self.offset is not None:
                offset = &self.offset[k, start]
            fill(self.rows(start).count, offset, levels[k], &self.eta[k, start])
        self.columns.add_fit(self.outputs, &self.w[0], &self.eta[0, start])

    cdef int evaluate(self, bint moved) except -1 nogil:
        """Find the loss and its gradient in one pass over X. eta is kept unless w has `moved`."""
        cdef Py_ssize_t j, k, start = 0, size = self.columns.size
        cdef double* sums = &self.minus_gradient[self.n_slopes]
        cdef double* levels = &self.held[0]
        cdef double* weighted
        cdef Rows rows
        for k in range(self.outputs):
            levels[k] = self.w[self.n_slopes + k]
            for j in range(size):
                levels[k] -= self.columns.shift[j] * self.w[k * size + j]
        self.minus_gradient[:], self.mean_loss = 0, 0
        while moved and self.loss.spans_rows and start < self.n_rows:
            self.columns.select(start, self.rows(start).count)
            self.fit_block(start, levels)
            start += self.columns.block
        start = 0
        while start < self.n_rows:
            rows = self.rows(start)
            self.columns.select(start, rows.count)
            if moved and not self.loss.spans_rows:
                self.fit_block(start, levels)
            self.derive(start)
            self.mean_loss += blas.dot(rows.count, rows.value, &self.shares[start])
            for k in range(self.outputs):
                weighted = &self.scratch[k * rows.count]
                multiply(rows.count, &self.gradient[k, start], &self.shares[start], weighted)
                sums[k] += blas.dot(rows.count, weighted, &self.ones[0])
            self.columns.add_products(self.outputs, &self.scratch[0], &self.minus_gradient[0])
            self.meter.spend(self.pass_cost * rows.count / self.n_rows)
            start += rows.count
        for k in range(self.outputs):
            for j in range(size):
                self.minus_gradient[k * size + j] -= self.columns.shift[j] * sums[k]
        # Such a loss only compares rows, so its intercept would follow mere rounding without end.
        sums[0] *= not self.loss.spans_rows
        for j in range(self.size):
            self.minus_gradient[j] = -self.minus_gradient[j] if self.norm[j] > 0 else 0
        return 0

    cdef void calibrate(self) noexcept nogil:
        """Measure the mean sizes of the derivatives, and the rounding error of the gradient."""
        cdef Py_ssize_t i, j, k
        cdef double slope = 0, curvature = 0, error = 0, magnitude = self.loss.unit, weighted
        for j in range(self.size):
            magnitude += self.norm[j] * fabs(self.w[j]) / self.outputs
        for k in range(self.outputs):
            for i in range(self.n_rows):
                weighted = self.shares[i] * self.curvature[k, i]
                curvature += weighted
                slope += self.shares[i] * fabs(self.gradient[k, i])
                error += weighted * fabs(self.eta[k, i])
        self.mean_slope, self.mean_curvature = slope / self.outputs, curvature / self.outputs
        self.noise = 4 * DBL_EPSILON * (slope + error + curvature * magnitude) / self.outputs

    cdef inline double rounding(self) noexcept nogil:
        """Return the smallest gap that float64 resolves."""
        return 2 * self.noise * self.magnitude

    cdef double largest_violation(self) noexcept nogil:
        """Find the KKT violations, and return the largest over its column's norm."""
        cdef Py_ssize_t j
        cdef double largest = 0
        self.penalty.violations(self.w, self.minus_gradient, self.violations)
        for j in range(self.size):
            if self.violations[j] > largest * self.norm[j]:
                largest = self.violations[j] / self.norm[j]
        return largest

    cdef double relative_change(self, const double[::1] end) noexcept nogil:
        """Return a step over the coefficients, in their units or their norms' if more."""
        cdef Py_ssize_t j
        cdef double step, raw = 1e-300, scaled = 1e-300, raw_step = 0, scaled_step = 0
        for j in range(self.size):
            step = fabs(end[j] - self.w[j])
            scaled_step = larger(scaled_step, step * self.norm[j])
            if j < self.n_slopes:
                raw_step, raw = larger(raw_step, step), larger(raw, fabs(self.w[j]))
                scaled = larger(scaled, fabs(self.w[j]) * self.norm[j])
        return larger(raw_step / raw, scaled_step / scaled)

    cdef void assess(self) noexcept nogil:
        """Find the objective, the largest KKT violation, and the duality gap.

        The gap is that of the problem whose unpenalised variables are held where they are.
        """
        cdef Py_ssize_t j, start = 0
        cdef double slack = 0
        cdef Rows rows
        self.total = larger(self.mean_loss, 0) + self.penalty.value(self.w)
        self.violation = self.largest_violation()
        self.magnitude, self.has_free = self.loss.unit, False
        for j in range(self.size):
            self.held[j] = 0
            if self.norm[j] > 0:
                self.magnitude += self.norm[j] * fabs(self.w[j])
                if self.penalty.is_free(j):
                    self.has_free |= j < self.n_slopes
                else:
                    self.held[j] = self.minus_gradient[j]
        cdef GapTerms terms = self.penalty.gap_terms(self.w, self.held, self.norm, self.noise)
        while terms.shrink < 1 and terms.shrunk + slack < terms.whole and start < self.n_rows:
            rows = self.rows(start)
            bound_slack(rows, self.outputs, 1 - terms.shrink, &self.scratch[0])
            slack += blas.dot(rows.count, &self.scratch[0], &self.shares[start])
            start += rows.count
        self.shrink = terms.shrink
        self.gap = least_gap(terms, slack)
