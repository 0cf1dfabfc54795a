# A Cholesky factor of the Hessian on a changing set of columns.

# The diagonal is raised by this fraction, so that dependent columns can be factored too. An exact
# step then runs far along the null direction, and stops where it first zeroes a coefficient.
cdef double LEAST_JITTER = 1e-13
cdef double BLOCKED_COST = 0.4  # of a multiply-add in a BLAS level-3 routine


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


@cython.final
cdef class Factor:
    """L L' = X'X + diag(l2) on members[:count]. Column j of L is row j of `lower`."""

    cdef QuadraticProblem problem
    cdef double[:, ::1] lower
    cdef double[::1] scratch
    cdef Py_ssize_t[::1] members
    cdef unsigned char[::1] is_member
    cdef Py_ssize_t count, capacity
    cdef double l2, jitter

    def __init__(self, QuadraticProblem problem):
        self.problem, self.jitter = problem, LEAST_JITTER
        self.scratch = np.empty(problem.size)
        self.members = np.empty(problem.size, dtype=np.intp)
        self.is_member = np.zeros(problem.size, dtype=np.uint8)

    cdef void clear(self) noexcept nogil:
        memset(&self.is_member[0], 0, self.problem.size)
        self.count = 0
        self.l2 = self.problem.penalty.l2

    cdef int reserve(self, Py_ssize_t size) except -1 with gil:
        # An odd stride keeps the columns from competing for the same cache sets.
        self.capacity = min(self.problem.size, max(size + size // 2, 128)) | 1
        grown = np.empty((self.capacity, self.capacity))
        if self.count:
            grown[:self.count, :self.count] = self.lower[:self.count, :self.count]
        self.lower = grown
        return 0

    cdef double extension_cost(self, double count, double extra) noexcept nogil:
        cdef double total = count + extra
        if extra == 0:
            return 0
        return (
            count * count
            + extra * (count + extra / 2) * (self.problem.storage.cross_cost + SCATTERED_COST)
            + BLOCKED_COST * (total * total * total - count * count * count) / 6
        )

    cdef int extend(self, Py_ssize_t total) except -1 nogil:
        """Take in members[count:total]. Returns 0, and is left empty, if rounding defeats it."""
        cdef Py_ssize_t i, k, j, old = self.count
        if total > self.capacity:
            self.reserve(total)
        for i in range(old, total):
            j = self.members[i]
            self.is_member[j] = True
            self.problem.storage.cross(j, self.members, i, &self.scratch[0])
            for k in range(i):
                self.lower[k, i] = self.scratch[k]
            self.lower[i, i] = (
                self.problem.storage.curvature[j] * (1 + self.jitter)
                + self.problem.penalty.ridge(j)
            )
            self.problem.meter.spend(i * self.problem.storage.cross_cost)
        # Panels bound the time between polls.
        while self.count < total:
            k = min(total - self.count, 256)
            if self.count:
                blas.extend_cholesky(self.count, k, &self.lower[0, 0], self.capacity)
            if not blas.cholesky(k, &self.lower[self.count, self.count], self.capacity):
                self.stiffen()
                return 0
            self.count += k
            self.problem.meter.spend(BLOCKED_COST * k * self.count * self.count / 2)
        return 1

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
            blas.rotate(
                last + 1 - k, &self.lower[k, k], &spill[k],
                self.lower[k, k] / radius, spill[k] / radius,
            )
            memcpy(&self.lower[k - 1, k - 1], &self.lower[k, k], (last + 1 - k) * sizeof(double))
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
        blas.solve_lower(False, self.count, &self.lower[0, 0], self.capacity, &vector[0])
        blas.solve_lower(True, self.count, &self.lower[0, 0], self.capacity, &vector[0])
