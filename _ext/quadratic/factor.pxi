# A Cholesky factor of the Hessian on a changing set of columns.

# The diagonal is raised by this fraction, so that dependent columns can be factored too. An exact
# step then runs far along the null direction, and stops where it first zeroes a coefficient.
LEAST_JITTER = 1e-13
BLOCKED_COST = 0.4  # of a multiply-add in a BLAS level-3 routine
cdef enum:
    FEW_COLUMNS = 24  # too few to repay the repacking of the factor that BLAS begins with


cdef simd.loop modify_column(
    Py_ssize_t size, double* column, double* added, double* removed, const double* rotations
) noexcept nogil:
    """Apply a plane rotation against `added`, then a hyperbolic one against `removed`."""
    cdef Py_ssize_t i
    cdef double cosine = rotations[0], sine = rotations[1], ratio = rotations[2]
    cdef double slope = rotations[3], inverse = 1 / ratio, value
    for i in range(size):
        value = cosine * column[i] + sine * added[i]
        added[i] = cosine * added[i] - sine * column[i]
        value = (value - slope * removed[i]) * inverse
        removed[i] = ratio * removed[i] - slope * value
        column[i] = value


cdef simd.loop rotate_column(
    Py_ssize_t size, const double* column, double* spill, double* out, double cosine, double sine
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double value
    for i in range(size):
        value = column[i]
        out[i] = cosine * value + sine * spill[i]
        spill[i] = cosine * spill[i] - sine * value


@cython.final
cdef class Factor:
    """L L' is the objective's Hessian on members[:count]. Column j of L is row j of `lower`."""

    def __init__(self, QuadraticProblem problem):
        self.problem, self.jitter = problem, LEAST_JITTER
        self.scratch = np.empty(problem.size)
        self.members = np.empty(problem.size, dtype=np.intp)
        self.is_member = np.zeros(problem.size, dtype=np.uint8)

    cdef void clear(self) noexcept nogil:
        memset(&self.is_member[0], 0, self.problem.size)
        self.count = 0
        self.l2 = self.problem.penalty.l2

    cdef void take_over(self, Factor other, const Py_ssize_t[::1] places) noexcept:
        """Take another's factor. Its column j is places[j] here, unless that is negative."""
        cdef Py_ssize_t position
        for position in range(other.count - 1, -1, -1):
            if places[other.members[position]] < 0:
                other.remove(position)
        if other.count == 0 or other.jitter > LEAST_JITTER:
            return
        self.lower, self.new_rows, self.capacity = other.lower, other.new_rows, other.capacity
        self.count, self.l2 = other.count, other.l2
        for position in range(self.count):
            self.members[position] = places[other.members[position]]
            self.is_member[self.members[position]] = True

    cdef int reserve(self, Py_ssize_t size) except -1 with gil:
        cdef Py_ssize_t k
        # An odd stride keeps the columns from competing for the same cache sets.
        self.capacity = min(self.problem.size, max(size + size // 2, 128)) | 1
        cdef double[:, ::1] grown = pages.empty((self.capacity + FEW_COLUMNS, self.capacity))
        for k in range(self.count):
            memcpy(&grown[k, k], &self.lower[k, k], (self.count - k) * sizeof(double))
        self.lower, self.new_rows = grown[:self.capacity], grown[self.capacity:]
        return 0

    cdef double extension_cost(self, double count, double extra) noexcept nogil:
        cdef double total = count + extra
        if extra == 0:
            return 0
        return (
            GROUPED_COST * count * count
            + extra * (count + extra / 2) * (self.problem.storage.cross_cost + SCATTERED_COST)
            + BLOCKED_COST * (total * total * total - count * count * count) / 6
        )

    cdef int extend(self, Py_ssize_t total) except -1 nogil:
        """Take in members[count:total]. Returns 0, and is left empty, if rounding defeats it."""
        cdef Py_ssize_t end, before
        cdef bint factored
        if total > self.capacity:
            self.reserve(total)
        while self.count < total:
            before, end = self.count, min(total, self.count + 256)  # bounds the time between polls
            factored = self.add_rows(end) if end - before <= FEW_COLUMNS else self.add_panel(end)
            if not factored:
                self.stiffen()
                return 0
            self.count = end
            self.problem.meter.spend(self.extension_cost(before, end - before))
        return 1

    cdef void read_row(self, Py_ssize_t i, double* out) noexcept nogil:
        """Read row i of the Hessian as far as the diagonal, for a new member."""
        cdef Py_ssize_t j = self.members[i]
        self.is_member[j] = True
        self.problem.storage.cross(j, self.members, i, out)
        out[i] = self.problem.storage.curvature[j]
        self.problem.penalty.add_curvature(&self.problem.w[0], &self.members[0], i, out)
        out[i] = out[i] * (1 + self.jitter) + self.problem.penalty.ridge(j)

    cdef bint add_rows(self, Py_ssize_t end) noexcept nogil:
        cdef Py_ssize_t i, k, old = self.count
        cdef double* row
        for i in range(old, end):
            self.read_row(i, &self.new_rows[i - old, 0])
        level2.solve_forward_many(
            old, &self.lower[0, 0], self.capacity, end - old, &self.new_rows[0, 0], self.capacity
        )
        for i in range(old, end):
            row = &self.new_rows[i - old, 0]
            for k in range(old, i):
                row[k] = (row[k] - blas.dot(k, row, &self.new_rows[k - old, 0])) / self.lower[k, k]
            row[i] -= blas.dot(i, row, row)
            if not row[i] > 0:
                return False
            row[i] = self.lower[i, i] = sqrt(row[i])
        for k in range(end):
            for i in range(max(k + 1, old), end):
                self.lower[k, i] = self.new_rows[i - old, k]
        return True

    cdef bint add_panel(self, Py_ssize_t end) noexcept nogil:
        cdef Py_ssize_t i, k, band, first, last, old = self.count
        for band in range((end - old + FEW_COLUMNS - 1) // FEW_COLUMNS):
            first = old + band * FEW_COLUMNS
            last = min(first + FEW_COLUMNS, end)
            for i in range(first, last):
                self.read_row(i, &self.new_rows[i - first, 0])
            for k in range(last):
                for i in range(max(k, first), last):
                    self.lower[k, i] = self.new_rows[i - first, k]
        if old:
            blas.extend_cholesky(old, end - old, &self.lower[0, 0], self.capacity)
        return blas.cholesky(end - old, &self.lower[old, old], self.capacity)

    cdef void stiffen(self) noexcept nogil:
        """Start again with more jitter, after a factorisation or a step went wrong."""
        if self.jitter < 1e-3:
            self.jitter *= 30
        self.clear()

    cdef void remove(self, Py_ssize_t position) noexcept nogil:
        """Drop a member: rotate its column into those after it, and close the gap."""
        cdef Py_ssize_t k, last = self.count - 1
        cdef double radius
        cdef double* spill = &self.scratch[0]
        self.is_member[self.members[position]] = False
        self.count = last
        if position == last:
            return
        for k in range(position + 1, last + 1):
            spill[k] = self.lower[position, k]
        for k in range(position):
            memmove(
                &self.lower[k, position], &self.lower[k, position + 1],
                (last - position) * sizeof(double),
            )
        for k in range(position + 1, last + 1):
            radius = sqrt(self.lower[k, k] * self.lower[k, k] + spill[k] * spill[k])
            rotate_column(
                last + 1 - k, &self.lower[k, k], &spill[k], &self.lower[k - 1, k - 1],
                self.lower[k, k] / radius, spill[k] / radius,
            )
            self.members[k - 1] = self.members[k]

    cdef void modify(self, double* added, double* removed) noexcept nogil:
        """Follow the Hessian as it gains a a' and loses r r'. These are in the members' order."""
        cdef Py_ssize_t k
        cdef double pivot, raised, lowered
        cdef double[4] rotations
        for k in range(self.count):
            pivot = self.lower[k, k]
            raised = sqrt(pivot * pivot + added[k] * added[k])
            if not fabs(removed[k]) < (1 - 1e-6) * raised:
                self.clear()  # the pivot would be left with too few digits
                return
            lowered = sqrt((raised - removed[k]) * (raised + removed[k]))
            rotations[:] = [
                pivot / raised, added[k] / raised, lowered / raised, removed[k] / raised
            ]
            modify_column(self.count - k, &self.lower[k, k], added + k, removed + k, rotations)

    cdef double least_pivot(self) noexcept nogil:
        """Return the least share of a member's curvature that earlier members leave unexplained."""
        cdef Py_ssize_t k
        cdef double least = 1 if self.jitter == LEAST_JITTER else 0  # more jitter would hide it
        for k in range(self.count):
            least = min(least, self.lower[k, k] / self.problem.norm[self.members[k]])
        return least * least

    cdef void solve(self, double[::1] vector) noexcept nogil:
        level2.solve_forward(self.count, &self.lower[0, 0], self.capacity, &vector[0])
        level2.solve_backward(self.count, &self.lower[0, 0], self.capacity, &vector[0])
