# Guess which columns will enter over the next few penalties. A wrong guess costs only time.
#
# A column stays at zero while its partial derivative, over its L1 weight, is at most l1.
# The strong rule bounds how fast that can change. Here its slope is measured instead, since between
# changes of support it is about linear in l1.

cdef double CONFIDENCE = 2  # standard errors by which a guess is raised
cdef double LEAST_ALLOWANCE = 0.01, MOST_ALLOWANCE = 0.3
cdef Py_ssize_t TREND_STEPS = 4

cdef enum:
    POINTS = 3  # two for a slope, and one more for its error


@cython.final
cdef class Screen:
    """Extrapolates the gradients of the last run, and knows how well that has been working."""

    cdef EntryLevels levels
    # The residuals at the last penalties that were measured, the newest last:
    cdef float[:, ::1] cosines
    cdef double[::1] lengths
    cdef double[POINTS] l1
    cdef double[::1] factors, scratch
    cdef const Py_ssize_t[::1] violators
    cdef const double[::1] violations  # their entry levels over l1, in solutions that failed
    cdef double error  # of a guess over l1, for each e-fold of l1
    cdef readonly double entry
    cdef readonly bint has_trend

    def __init__(self, EntryLevels levels, const float[:, ::1] cosines, const double[::1] lengths):
        cdef Py_ssize_t j, point
        self.levels, self.error, self.scratch = levels, 0.1, np.empty(levels.size)
        self.cosines = np.empty((POINTS * levels.outputs, levels.size), dtype=np.float32)
        self.lengths, self.factors = np.empty((2, POINTS * levels.outputs))
        self.violators = None
        levels.find(cosines, lengths, 0, True, self.scratch)
        for j in range(levels.size):
            self.entry = larger(self.scratch[j], self.entry)
        for point in range(POINTS):
            self.remember(point, cosines, lengths, 0, self.entry)

    def entering(self, double l1):
        """Guess how many columns will have entered by l1."""
        self.guess(l1, self.scratch)
        return np.count_nonzero(np.asarray(self.scratch) >= 1)

    def learn(
        self, const float[:, ::1] cosines, const double[::1] lengths, const double[::1] l1,
        violators=None, violations=None,
    ):
        """Take in a run, and some columns' entry levels over l1 in its solutions that failed."""
        cdef Py_ssize_t point, place
        self.violators, self.violations = violators, violations
        for point in range(POINTS):
            place = l1.shape[0] - 1 - (POINTS - 1 - point) * TREND_STEPS
            if place >= 0:
                self.remember(point, cosines, lengths, place, l1[place])
            else:
                self.remember(point, self.cosines, self.lengths, POINTS - 1, self.l1[POINTS - 1])
        cdef double first = self.l1[0], middle = self.l1[1], last = self.l1[2], bend, square
        self.has_trend = middle > last > 0
        if self.has_trend and first > middle:
            bend = (middle - last) / (first - middle)
            self.levels_of_sum(bend / last, -(1 + bend) / last, 1 / last, self.scratch)
            square = blas.dot(self.levels.size, &self.scratch[0], &self.scratch[0])
            self.error = sqrt(square / self.levels.size) / log(middle / last)

    cdef void remember(
        self, Py_ssize_t point, const float[:, ::1] cosines, const double[::1] lengths,
        Py_ssize_t place, double l1,
    ) noexcept nogil:
        cdef Py_ssize_t k, outputs = self.levels.outputs
        self.l1[point] = l1
        for k in range(outputs):
            self.lengths[point * outputs + k] = lengths[place * outputs + k]
            memcpy(
                &self.cosines[point * outputs + k, 0], &cosines[place * outputs + k, 0],
                self.levels.size * sizeof(float),
            )

    cdef void levels_of_sum(
        self, double first, double middle, double last, double[::1] out
    ) noexcept nogil:
        cdef Py_ssize_t r
        cdef double[POINTS] weights = [first, middle, last]
        for r in range(self.lengths.shape[0]):
            self.factors[r] = weights[r // self.levels.outputs] * self.lengths[r]
        self.levels.find(self.cosines, self.factors, 0, True, out)

    cdef void guess(self, double l1, double[::1] out) noexcept nogil:
        """Extrapolate each column's entry level over l1."""
        cdef double beyond = (self.l1[2] - l1) / (self.l1[1] - self.l1[2]) if self.has_trend else 0
        self.levels_of_sum(0, -beyond / l1, (1 + beyond) / l1, out)

    cdef double score(self, double l1, double[::1] out) noexcept nogil:
        """Score each column for a run that ends at l1. Returns the score above which it may enter.

        Columns that have already violated a KKT condition score highest.
        """
        cdef Py_ssize_t i, j
        cdef double distance = log(larger(self.l1[2] / l1, 1)), highest = 0
        self.guess(l1, out)
        if self.violators is not None:
            for j in range(self.levels.size):
                highest = larger(out[j], highest)
            for i in range(self.violators.shape[0]):
                if self.violations[i] >= 1:
                    out[self.violators[i]] = self.violations[i] + highest
        return 1 - min(LEAST_ALLOWANCE + CONFIDENCE * self.error * distance, MOST_ALLOWANCE)
