# Dense columns, read where they lie: float32 or float64, with any strides.

from cython cimport floating


cdef extern from "lanes.h" nogil:
    void prefetch(const void*)


# Entries in a block of rows. Separate columns need long stretches to be read at full speed.
cdef Py_ssize_t ROW_MAJOR_BLOCK = 1 << 15, COLUMN_MAJOR_BLOCK = 1 << 18
cdef Py_ssize_t GRAM_ROWS = 256  # deep enough for syrk to reach full speed
cdef Py_ssize_t SINGLE_SUMS = 32  # blocks summed in float32 before they are added up in float64


# Some rows of X in float64. Entry (i, j) is at first[i * row_step + j * column_step].
cdef struct Tile:
    const double* first
    Py_ssize_t count, row_step, column_step


cdef inline void convert(
    const floating* x, Py_ssize_t step, Py_ssize_t count, const double* mean,
    Py_ssize_t mean_step, double* out,
) noexcept nogil:
    cdef Py_ssize_t i
    if step == 1:  # spelled out so that the compiler uses vectors
        for i in range(count):
            out[i] = x[i] - mean[i * mean_step]
    else:
        for i in range(count):
            out[i] = x[i * step] - mean[i * mean_step]


cdef simd.loop scale_column(
    Py_ssize_t count, const double* x, double shift, double scale, const double* roots,
    floating* out,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = <floating>((x[i] - shift) * scale * roots[i])


cdef simd.loop weighted_sums(
    Py_ssize_t count, const double* x, const double* y, const double* z, double* sums
) noexcept nogil:
    """Set sums[0] = Σ x y z, from partial sums that vectors can hold."""
    cdef Py_ssize_t i, lane, whole = count - count % 16
    cdef double[16] partial
    memset(partial, 0, sizeof(partial))
    for i in range(0, whole, 16):
        for lane in range(16):
            partial[lane] += x[i + lane] * y[i + lane] * z[i + lane]
    sums[0] = 0
    for i in range(whole, count):
        sums[0] += x[i] * y[i] * z[i]
    for lane in range(16):
        sums[0] += partial[lane]


cdef simd.loop add_weighted(
    Py_ssize_t count, double a, const double* x, const double* weights, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] += a * x[i] * weights[i]


@cython.final
cdef class DenseColumns(Columns):
    """The columns X - mean, whose root mean squares are `norms`.

    With `direct`, BLAS works on X itself, which must be contiguous float64 with modest means.
    Otherwise each block is converted first. The methods for a single column need direct columns
    that are contiguous and already centred.
    """

    cdef object X
    cdef const char* data
    cdef bint direct, by_rows, is_single
    cdef Py_ssize_t row_step, column_step
    cdef const double[::1] mean, norms
    cdef double[::1] buffer
    cdef Tile tile

    def __init__(self, X, mean, norms, bint direct):
        self.X, self.mean, self.norms, self.direct = X, mean, norms, direct
        self.n_rows, self.size = blas.checked(X.shape[0]), blas.checked(X.shape[1])
        self.data = <const char*><size_t>X.__array_interface__["data"][0]
        self.is_single = X.itemsize == sizeof(float)
        self.row_step, self.column_step = X.strides[0] // X.itemsize, X.strides[1] // X.itemsize
        self.by_rows = abs(self.column_step) < abs(self.row_step)
        if direct:  # the stride of an axis of length one means nothing
            self.by_rows = not X.flags.f_contiguous
            self.row_step = self.size if self.by_rows else 1
            self.column_step = 1 if self.by_rows else self.n_rows
        entries = COLUMN_MAJOR_BLOCK if direct and not self.by_rows else ROW_MAJOR_BLOCK
        self.block = min(self.n_rows, max(entries // (self.size + 8) // 8 * 8, GRAM_ROWS))
        self.shift, self.read_cost = mean, CALL_COST + self.n_rows
        if not direct:
            self.shift, self.buffer = np.zeros(self.size), np.empty(self.block * self.size + 1)

    cdef void select(self, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t line, at, first = start * self.row_step
        if self.direct:
            self.tile = Tile(<double*>self.data + first, count, self.row_step, self.column_step)
            return
        cdef Py_ssize_t length = self.size if self.by_rows else count
        cdef Py_ssize_t step = self.column_step if self.by_rows else self.row_step
        cdef const double* mean
        cdef double* out = &self.buffer[0]
        self.tile = Tile(out, count, length if self.by_rows else 1, 1 if self.by_rows else length)
        for line in range(count if self.by_rows else self.size):
            at = first + line * (self.row_step if self.by_rows else self.column_step)
            mean = &self.mean[0 if self.by_rows else line]
            if self.is_single:
                convert(<float*>self.data + at, step, length, mean, self.by_rows, out)
            else:
                convert(<double*>self.data + at, step, length, mean, self.by_rows, out)
            out += length

    cdef void add_fit(self, Py_ssize_t outputs, const double* w, double* eta) noexcept nogil:
        cdef Py_ssize_t j, k, used = 0
        cdef Tile tile = self.tile
        cdef const double* columns[level2.MOST_ROWS]
        cdef double[level2.MOST_ROWS] steps
        for j in range(outputs * self.size):
            used += w[j] != 0
        if used == 0:
            return
        if self.by_rows or (outputs > 1 and used > 2 * self.size):
            blas.add_product(
                self.by_rows, tile.count, outputs, self.size, tile.first,
                max(tile.row_step, tile.column_step), w, self.size, eta, self.n_rows,
            )
            return
        for k in range(outputs):
            used = 0
            for j in range(self.size):
                columns[used] = tile.first + j * tile.column_step
                steps[used] = -w[k * self.size + j]
                used += steps[used] != 0
                if used == level2.MOST_ROWS or j == self.size - 1:
                    level2.subtract_rows(tile.count, used, columns, steps, eta + k * self.n_rows)
                    used = 0

    cdef void add_products(self, Py_ssize_t outputs, const double* r, double* out) noexcept nogil:
        cdef Tile tile = self.tile
        if self.size:
            blas.add_product(
                not self.by_rows, self.size, outputs, tile.count, tile.first,
                max(tile.row_step, tile.column_step), r, tile.count, out, self.size,
            )

    cdef double gram_cost(self, double count, bint single) noexcept nogil:
        return self.n_rows * count * (2 + BLOCKED_COST * count / (4 if single else 2))

    cdef int add_gram(
        self, Variables variables, const double[:, ::1] roots, bint single, double* out, Meter meter
    ) except -1 nogil:
        cdef Py_ssize_t m = variables.count, height = min(self.n_rows, GRAM_ROWS)
        cdef Py_ssize_t number, start, a, b, blocks = (self.n_rows + height - 1) // height
        cdef Py_ssize_t lead = m if self.by_rows else height
        # Z, then each variable's scale, then the float32 sums.
        cdef double* Z = <double*>calloc(height * m + m + single * (m * m // 2 + 1), sizeof(double))
        if Z == NULL:
            with gil:
                raise MemoryError(f"no room for a Hessian of {m:,} coefficients")
        cdef double* scale = Z + height * m
        cdef float* sums = <float*>(scale + m)
        for a in range(m):  # float32 has too little range for columns in their own units
            b = variables.column[a]
            scale[a] = 1 / self.norms[b] if single and b < self.size else 1
        try:
            for number in range(blocks):
                start = number * height
                self.select(start, min(height, self.n_rows - start))
                if single:
                    pack(self, variables, roots, start, scale, <float*>Z, lead)
                    blas.add_single_gram(
                        not self.by_rows, m, self.tile.count, <float*>Z, lead, sums
                    )
                else:
                    pack(self, variables, roots, start, scale, Z, lead)
                    blas.add_gram(not self.by_rows, m, self.tile.count, Z, lead, out)
                if single and (number + 1 == blocks or (number + 1) % SINGLE_SUMS == 0):
                    for a in range(m):
                        for b in range(a, m):
                            out[a * m + b] += sums[a * m + b] / (scale[a] * scale[b])
                            sums[a * m + b] = 0
                meter.spend(self.gram_cost(m, single) / blocks)
        finally:
            free(Z)
        return 0

    cdef inline const double* column(self, Py_ssize_t j) noexcept nogil:
        return <const double*>self.data + j * self.n_rows

    cdef double product(self, Py_ssize_t j, const double* weights, const double* r) noexcept nogil:
        cdef double total
        if weights == NULL:
            return blas.dot(self.n_rows, self.column(j), r)
        weighted_sums(self.n_rows, self.column(j), weights, r, &total)
        return total

    cdef void add(self, Py_ssize_t j, double a, const double* weights, double* r) noexcept nogil:
        add_weighted(self.n_rows, a, self.column(j), weights, r)

    cdef double square(self, Py_ssize_t j, const double* weights) noexcept nogil:
        return self.product(j, weights, self.column(j))


cdef void pack(
    DenseColumns columns, Variables variables, const double[:, ::1] roots, Py_ssize_t start,
    const double* scale, floating* Z, Py_ssize_t lead,
) noexcept nogil:
    """Write the selected rows of `Columns.add_gram`'s Z, scaled, in the order of X itself."""
    cdef Py_ssize_t i, a, j, slopes = variables.count
    cdef Tile tile = columns.tile
    cdef const double* x
    while slopes and variables.column[slopes - 1] == columns.size:
        slopes -= 1
        for i in range(tile.count):
            Z[i * lead + slopes if columns.by_rows else slopes * lead + i] = (
                <floating>roots[variables.output[slopes], start + i]
            )
    if columns.by_rows:
        for i in range(tile.count):
            x = tile.first + i * tile.row_step
            for a in range(slopes):
                j = variables.column[a]
                Z[i * lead + a] = <floating>(
                    (x[j] - columns.shift[j]) * scale[a] * roots[variables.output[a], start + i]
                )
        return
    for a in range(slopes):
        # A column's stretch is too short for the processor to see the next one coming.
        x = tile.first + variables.column[min(a + 2, slopes - 1)] * tile.column_step
        for i in range(0, tile.count, 8):
            prefetch(x + i)
        j = variables.column[a]
        scale_column(
            tile.count, tile.first + j * tile.column_step, columns.shift[j], scale[a],
            &roots[variables.output[a], start], Z + a * lead,
        )
