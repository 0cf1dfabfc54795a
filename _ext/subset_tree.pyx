"""Branch and bound over all subsets, on the tree of Gatu and Kontoghiorghes.

A node has chosen some columns, and has m others free. It holds the triangular factor R of the free
columns and y, with the chosen ones projected out. Its child j chooses the first j free columns too,
and drops the next. No subset in that child fits better than all of the child's columns together.

Free columns are sorted by what dropping each would cost, so that the largest subtrees have the
highest bounds. R changes only by rotations, which keep it accurate on collinear columns.

A small subset must drop many columns, and its bound can count them all. Dropping the set D costs
b' C⁻¹ b over D, where b_j² is column j's own cost and C holds the correlations of the estimates.
C is at most the diagonal matrix of its absolute row sums g, so D costs at least Σ b_j² / g_j.
"""

from libc.math cimport fabs, sqrt
from libc.string cimport memcpy, memset

import numpy as np

cimport blas

cdef double WORK_BETWEEN_POLLS = 2e7
cdef double NODE_WORK = 200  # a node's fixed cost, in multiply-adds
cdef double LEAST_VARIANCE = 1e-20  # a column with less of its own depends on the chosen ones
cdef double MOST_INFLATION = 1e11  # past this, R⁻¹ is too inexact for a bound
cdef double TINY_SQUARE = 1e-200  # rounding noise, which a rotation would underflow on


cdef class Tree:
    """Improves least[s] and members[s] for the sizes s that are wanted.

    `root` is the triangular factor of (X, y), whose columns have unit norm or less. `least` holds
    residual sums to beat, and members[s, :s] receives the columns that beat one. Sums that
    differ by less than `slack` are equal.
    """

    cdef readonly double work
    cdef double[::1] least, target
    cdef Py_ssize_t[:, ::1] members
    cdef unsigned char[::1] unproved
    cdef const double[:, ::1] root
    cdef double[::1] triangles, scratch, inverse, minus_gradient
    cdef double[:, :, ::1] rises  # for each level: the costs, their shares, and sums of the least
    cdef Py_ssize_t[:, ::1] columns
    cdef Py_ssize_t[::1] chosen
    cdef double slack, budget, next_poll
    cdef object poll

    def __cinit__(self, root, least, members, double slack, poll):
        self.root, self.least, self.members, self.poll = root, least, members, poll
        self.slack = slack
        width = len(root)
        self.triangles = np.empty(width * (width + 1) * (width + 2) // 3)
        self.scratch = np.empty(2 * width)
        self.inverse, self.minus_gradient = np.empty((2, width * width))
        self.rises = np.empty((width, 3, width))
        self.columns = np.empty((width, width), dtype=np.intp)
        self.chosen = np.empty(width, dtype=np.intp)

    def prove(self, wanted, double budget):
        """Search until `work` reaches the budget. Return a mask of the wanted sizes now proved."""
        cdef Py_ssize_t m = self.root.shape[0] - 1, j
        target = np.full(m + 3, -np.inf)
        target[: len(wanted)][wanted] = np.asarray(self.least)[wanted] - self.slack
        unproved = np.zeros(m + 3, dtype=np.uint8)
        self.target, self.unproved, self.budget = target, unproved, budget
        memcpy(&self.triangles[0], &self.root[0, 0], (m + 1) * (m + 1) * sizeof(double))
        for j in range(m):
            self.columns[0, j] = j
        with nogil:
            self.visit(&self.triangles[0], m, 0, 0)
        return wanted & (unproved[: len(wanted)] == 0)

    cdef int visit(
        self, double* R, Py_ssize_t m, Py_ssize_t size, Py_ssize_t level
    ) except -1 nogil:
        """Search below a node of `size` chosen columns. R has m + 1 rows, in row order."""
        cdef Py_ssize_t width = m + 1, usable = 0, j, s
        cdef Py_ssize_t* columns = &self.columns[level, 0]
        cdef double* costs = &self.rises[level, 0, 0]
        cdef double* shares = &self.rises[level, 1, 0]
        cdef double* least_shares = &self.rises[level, 2, 0]
        cdef bint promising
        cdef double* child = R + width * width
        cdef double bound = R[width * width - 1] ** 2, rest
        self.spend(NODE_WORK + m * m)
        self.try_each_column(R, m, size, columns)
        if not self.promises(bound, size + 2, size + m):
            return 0
        self.measure(R, m, costs, shares)
        self.sort(R, m, columns, costs, shares)
        sum_the_least(shares, m, least_shares)
        while usable < m and R[usable * (width + 1)] ** 2 > LEAST_VARIANCE:
            self.chosen[size + usable] = columns[usable]
            usable += 1
        rest = bound
        for j in range(m, 0, -1):
            if j <= usable:
                self.offer(size + j, rest)
            rest += R[(j - 1) * width + m] ** 2
        # The last children keep the strongest columns, and so find good subsets first.
        for j in range(min(usable, m - 2), -1, -1):
            promising = False
            for s in range(size + j + 1, size + m):
                rest = max(costs[j], shares[j] + least_shares[size + m - 1 - s])
                if bound + rest < self.target[s]:
                    promising = True
                    self.unproved[s] |= self.work > self.budget
            if not promising or self.work > self.budget:
                continue
            drop(R, m, j, child)
            self.spend(3 * (m - j) * (m - j))
            memcpy(&self.columns[level + 1, 0], columns + j + 1, (m - j - 1) * sizeof(Py_ssize_t))
            self.visit(child, m - j - 1, size + j, level + 1)
        return 0

    cdef inline bint promises(self, double bound, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
        """Say whether this bound leaves room for a better subset of a size from first to last."""
        cdef Py_ssize_t s
        for s in range(first, last + 1):
            if bound < self.target[s]:
                return True
        return False

    cdef inline void offer(self, Py_ssize_t size, double residual) noexcept nogil:
        """Keep the first `size` chosen columns if they are the best so far."""
        if residual < self.target[size]:
            self.least[size], self.target[size] = residual, residual - self.slack
            memcpy(&self.members[size, 0], &self.chosen[0], size * sizeof(Py_ssize_t))

    cdef int spend(self, double work) except -1 nogil:
        self.work += work
        if self.work > self.next_poll:
            self.next_poll = self.work + WORK_BETWEEN_POLLS
            with gil:
                self.poll()
        return 0

    cdef void try_each_column(
        self, const double* R, Py_ssize_t m, Py_ssize_t size, const Py_ssize_t* columns
    ) noexcept nogil:
        """Settle the subsets of one more column, which is cheaper than visiting them."""
        cdef double* squares = &self.scratch[0]
        cdef double* products = squares + m + 1
        cdef const double* row
        cdef Py_ssize_t i, j
        for j in range(m + 1):
            squares[j] = products[j] = 0
        for i in range(m + 1):
            row = R + i * (m + 1)
            for j in range(i, m + 1):
                squares[j] += row[j] * row[j]
                products[j] += row[j] * row[m]
        for j in range(m):
            if squares[j] > LEAST_VARIANCE:
                self.chosen[size] = columns[j]
                self.offer(size + 1, squares[m] - products[j] * products[j] / squares[j])

    cdef void measure(
        self, const double* R, Py_ssize_t m, double* costs, double* shares
    ) noexcept nogil:
        """Set each column's cost, the rise of the residual sum without it, and its share b² / g.

        With u the column's row of R⁻¹ and z the last column of R, the cost is (u'z)² / u'u. On
        dependent columns that is no bound, so it is made negative, in the same order.
        """
        cdef Py_ssize_t width = m + 1, i, j, k
        cdef double* reciprocals = &self.scratch[0]
        cdef double* C = &self.minus_gradient[0]
        cdef double* u
        cdef double least_pivot = 1 / sqrt(MOST_INFLATION), entry, square
        cdef bint singular = False
        for i in range(m):
            entry = R[i * (width + 1)]
            reciprocals[i] = 1 / (entry if fabs(entry) >= least_pivot else least_pivot / 2)
        memset(&self.inverse[0], 0, m * width * sizeof(double))
        for i in range(m):
            u = &self.inverse[i * width]
            u[i], square = 1, 0
            for k in range(i, m):
                entry = u[k] * reciprocals[k]
                u[k] = entry
                square += entry * entry
                for j in range(k + 1, width):
                    u[j] -= entry * R[k * width + j]
            costs[i], shares[i] = u[m] * u[m] / square, 0
            singular |= not square < MOST_INFLATION
            entry = 1 / sqrt(square)
            for k in range(i, m):
                u[k] *= entry
        self.work += m * m * (m / 4.0 + 6)
        if singular:
            for i in range(m):
                costs[i] = -1 / (1 + costs[i]) if costs[i] >= 0 else -1
            return
        memset(C, 0, m * m * sizeof(double))
        blas.add_gram(True, m, m, &self.inverse[0], width, C)
        for i in range(m):
            entry = 1
            for j in range(i + 1, m):
                entry += fabs(C[i * m + j])
                shares[j] += fabs(C[i * m + j])
            shares[i] = costs[i] / (shares[i] + entry)

    cdef void sort(
        self, double* R, Py_ssize_t m, Py_ssize_t* columns, double* costs, double* shares
    ) noexcept nogil:
        """Order the columns by falling cost. The parent's order leaves little to do."""
        cdef Py_ssize_t width = m + 1, i, j, k
        cdef double* pair
        for i in range(1, m):
            for j in range(i, 0, -1):
                if not costs[j] > costs[j - 1]:
                    break
                costs[j - 1], costs[j] = costs[j], costs[j - 1]
                shares[j - 1], shares[j] = shares[j], shares[j - 1]
                columns[j - 1], columns[j] = columns[j], columns[j - 1]
                for k in range(j + 1):
                    pair = R + k * width + j - 1
                    pair[0], pair[1] = pair[1], pair[0]
                rotate(R + (j - 1) * (width + 1), R + j * width + j - 1, m - j + 2)
                self.work += 30 + 4 * m


cdef inline void sum_the_least(const double* values, Py_ssize_t size, double* out) noexcept nogil:
    """Set out[k] to the sum of the k least values, which are nearly in falling order."""
    cdef Py_ssize_t i, j
    out[0] = 0
    for i in range(1, size + 1):
        j = i
        while j > 1 and out[j - 1] > values[size - i]:
            out[j] = out[j - 1]
            j -= 1
        out[j] = values[size - i]
    for i in range(1, size + 1):
        out[i] += out[i - 1]


cdef inline void drop(const double* R, Py_ssize_t m, Py_ssize_t j, double* child) noexcept nogil:
    """Write the factor of the columns after j, with those before it projected out.

    It takes one more row than it keeps.
    """
    cdef Py_ssize_t width = m - j, i
    for i in range(width + 1):
        memcpy(child + i * width, R + (j + i) * (m + 1) + j + 1, width * sizeof(double))
    for i in range(width):
        rotate(child + i * (width + 1), child + (i + 1) * width + i, width - i)


cdef inline void rotate(double* upper, double* lower, Py_ssize_t count) noexcept nogil:
    """Rotate two rows so that the lower one starts with zero."""
    cdef double square = upper[0] * upper[0] + lower[0] * lower[0], norm, cosine, sine, top
    cdef Py_ssize_t j
    if square > TINY_SQUARE:
        norm = sqrt(square)
        cosine, sine, upper[0] = upper[0] / norm, lower[0] / norm, norm
        for j in range(1, count):
            top = upper[j]
            upper[j] = cosine * top + sine * lower[j]
            lower[j] = cosine * lower[j] - sine * top
    lower[0] = 0
