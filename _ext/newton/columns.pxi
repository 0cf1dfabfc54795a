# The working columns, as the Newton loop reads them: a block of rows at a time, so that a block
# serves both the fit and the gradient while it is in cache.
#
# With several outputs, variable k * size + j is the coefficient of column j in output k.

# The variables of a Gram matrix. A column past the last is the intercept's.
cdef struct Variables:
    Py_ssize_t count
    const Py_ssize_t* column
    const Py_ssize_t* output


cdef class Columns:
    cdef Py_ssize_t n_rows, size, block
    cdef const double[::1] shift  # what is still to be subtracted from each column
    cdef double read_cost  # of one column

    cdef void select(self, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
        """Choose the rows for the next two methods."""

    cdef void add_fit(self, Py_ssize_t outputs, const double* w, double* eta) noexcept nogil:
        """eta += X w. Each output of eta is n_rows entries after the last."""

    cdef void add_products(self, Py_ssize_t outputs, const double* r, double* out) noexcept nogil:
        """out += X' r. Each output of r has an entry for each selected row."""

    cdef double gram_cost(self, double count, bint single) noexcept nogil:
        return 0

    cdef int add_gram(
        self, Variables variables, const double[:, ::1] roots, bint single, double* out, Meter meter
    ) except -1 nogil:
        """Add Z'Z to the upper triangle of out, where Z[:, a] = roots[output[a]] x[column[a]].

        `single` allows float32.
        """
        return 0

    cdef double product(self, Py_ssize_t j, const double* weights, const double* r) noexcept nogil:
        """Return Σ x_j weights r over all the rows. `weights` may be NULL."""
        return 0

    cdef void add(self, Py_ssize_t j, double a, const double* weights, double* r) noexcept nogil:
        """r += a x_j weights"""

    cdef double square(self, Py_ssize_t j, const double* weights) noexcept nogil:
        """Return Σ x_j² weights."""
        return 0


@cython.final
cdef class SparseColumns(Columns):
    """CSC. Gram matrices need the same entries as CSR too, with rising columns."""

    cdef const double[::1] values, row_values
    cdef const int[::1] rows, row_columns
    cdef const Py_ssize_t[::1] starts, row_starts
    cdef double pairs  # of entries that share a row

    def __init__(self, by_columns, by_rows):
        self.n_rows = self.block = blas.checked(by_columns.shape[0])
        self.size = by_columns.shape[1]
        self.values, self.rows, self.starts = compressed(by_columns)
        self.shift = np.zeros(self.size)
        self.read_cost = CALL_COST + SCATTERED_COST * by_columns.nnz / max(self.size, 1)
        if by_rows is not None:
            self.row_values, self.row_columns, self.row_starts = compressed(by_rows)
            self.pairs = np.square(np.diff(by_rows.indptr) + 1.0).sum() / 2

    cdef void add_fit(self, Py_ssize_t outputs, const double* w, double* eta) noexcept nogil:
        cdef Py_ssize_t j, k, at
        for k in range(outputs):
            for j in range(self.size):
                if w[j] != 0:
                    for at in range(self.starts[j], self.starts[j + 1]):
                        eta[self.rows[at]] += w[j] * self.values[at]
            w, eta = w + self.size, eta + self.n_rows

    cdef void add_products(self, Py_ssize_t outputs, const double* r, double* out) noexcept nogil:
        cdef Py_ssize_t j, k
        for k in range(outputs):
            for j in range(self.size):
                out[k * self.size + j] += self.product(j, NULL, r + k * self.n_rows)

    cdef double gram_cost(self, double count, bint single) noexcept nogil:
        return 2 * SCATTERED_COST * self.pairs * (count / (self.size + 1)) ** 2 + (
            self.size * self.read_cost
        )

    cdef int add_gram(
        self, Variables variables, const double[:, ::1] roots, bint single, double* out, Meter meter
    ) except -1 nogil:
        cdef Py_ssize_t[:, ::1] place
        cdef Py_ssize_t[::1] places
        cdef double[::1] entries
        cdef Py_ssize_t i, k, a, b, at, found, outputs = roots.shape[0]
        cdef double* line
        with gil:
            place = np.full((outputs, self.size + 1), -1, dtype=np.intp)
            places, entries = np.empty(variables.count + 1, np.intp), np.empty(variables.count + 1)
        for a in range(variables.count):
            place[variables.output[a], variables.column[a]] = a
        for i in range(self.n_rows):
            found = 0
            for k in range(outputs):
                for at in range(self.row_starts[i], self.row_starts[i + 1]):
                    places[found] = place[k, self.row_columns[at]]
                    entries[found] = roots[k, i] * self.row_values[at]
                    found += places[found] >= 0
            for k in range(outputs):
                places[found], entries[found] = place[k, self.size], roots[k, i]
                found += places[found] >= 0
            for a in range(found):
                line = out + places[a] * variables.count
                for b in range(a, found):
                    line[places[b]] += entries[a] * entries[b]
            meter.spend(SCATTERED_COST * found * found)
        return 0

    cdef double product(self, Py_ssize_t j, const double* weights, const double* r) noexcept nogil:
        cdef Py_ssize_t at, first = self.starts[j], count = self.starts[j + 1] - first
        cdef double total = 0
        if weights == NULL:
            return gathered_dot(count, &self.values[first], &self.rows[first], r) if count else 0
        for at in range(first, first + count):
            total += self.values[at] * weights[self.rows[at]] * r[self.rows[at]]
        return total

    cdef void add(self, Py_ssize_t j, double a, const double* weights, double* r) noexcept nogil:
        cdef Py_ssize_t at, row
        for at in range(self.starts[j], self.starts[j + 1]):
            row = self.rows[at]
            r[row] += a * self.values[at] * weights[row]

    cdef double square(self, Py_ssize_t j, const double* weights) noexcept nogil:
        cdef Py_ssize_t at
        cdef double total = 0
        for at in range(self.starts[j], self.starts[j + 1]):
            total += self.values[at] * self.values[at] * weights[self.rows[at]]
        return total


cdef tuple compressed(matrix):
    return (
        matrix.data,
        matrix.indices.astype(np.intc, copy=False),
        matrix.indptr.astype(np.intp, copy=False),
    )
