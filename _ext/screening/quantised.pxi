# Cosines between columns and residuals, to within a proved margin, from 16-bit copies of both.

cdef extern from "quantised.h" nogil:
    enum:
        TILE_COLUMNS
        TILE_RESIDUALS
    void prefetch(const void*)
    void add_tile_product(
        Py_ssize_t pairs, const int32_t* x, const float* x_steps, const int32_t* residuals,
        const float* r_steps, bint adding, float* out, Py_ssize_t out_stride,
    )

cdef enum:
    BAND = 256  # rows that share a step
    TILES_BETWEEN_POLLS = 16384

# Each band of a column is scaled to this length. Its entries then fit in 16 bits, and by Cauchy
# and Schwarz every partial sum of a product fits in 32.
cdef float LENGTH = 32700


@cython.final
cdef class QuantisedColumns:
    """The columns roots * (X - shift) * scale, each of length one or zero, in tiles."""

    cdef int32_t[:, :, ::1] words  # (tile, pair of rows, column)
    cdef float[:, :, ::1] steps  # (tile, band, column)
    cdef Py_ssize_t n_rows, n_columns
    cdef object ones, found
    cdef readonly double margin  # the largest error of a cosine

    def __init__(self, Py_ssize_t n_rows, Py_ssize_t n_columns):
        cdef Py_ssize_t tiles = (n_columns + TILE_COLUMNS - 1) // TILE_COLUMNS
        cdef Py_ssize_t bands = (n_rows + BAND - 1) // BAND
        self.n_rows, self.n_columns = n_rows, n_columns
        self.words = pages.empty((tiles, (n_rows + 1) // 2, TILE_COLUMNS), dtype=np.int32)
        self.steps = np.empty((tiles, bands, TILE_COLUMNS), dtype=np.float32)
        # Rounding moves each entry by half a step, and so a band by this share of its length.
        cdef double error = sqrt(min(n_rows, BAND)) / (2 * LENGTH)
        self.margin = error * (2 + error) + (bands + 16) * FLT_EPSILON

    def fill(
        self, const floating[:, :] X, const double[::1] shift, const double[::1] scale,
        const double[::1] roots, poll,
    ):
        cdef Py_ssize_t tiles = self.steps.shape[0], bands = self.steps.shape[1]
        cdef Py_ssize_t turn, tile, band, top, left, height
        cdef Py_ssize_t row_step = X.strides[0] // <Py_ssize_t>sizeof(floating)
        cdef Py_ssize_t column_step = X.strides[1] // <Py_ssize_t>sizeof(floating)
        cdef bint by_rows = abs(column_step) < abs(row_step)
        cdef float[(BAND + 1) * TILE_COLUMNS] values
        with nogil:
            for turn in range(tiles * bands):
                if turn % TILES_BETWEEN_POLLS == TILES_BETWEEN_POLLS - 1:
                    with gil:
                        poll()
                tile = turn % tiles if by_rows else turn // bands
                band = turn // tiles if by_rows else turn % bands
                top, left = band * BAND, tile * TILE_COLUMNS
                height = min(BAND, self.n_rows - top)
                read_tile(
                    height, min(TILE_COLUMNS, self.n_columns - left), &X[top, left], row_step,
                    column_step, &shift[left], &scale[left], &roots[top], values,
                )
                round_tile(
                    (height + 1) // 2, values, &self.words[tile, top // 2, 0],
                    &self.steps[tile, band, 0],
                )

    def cosines(self, residuals, poll):
        """Return the cosines with each row of residuals, and those rows' lengths.

        The cosines run on past the last column, and the next call overwrites them.
        """
        cdef Py_ssize_t count = len(residuals), tile, band, group, r
        cdef Py_ssize_t groups = (count + TILE_RESIDUALS - 1) // TILE_RESIDUALS
        lengths, inverses = row_lengths(residuals)
        cdef QuantisedColumns rounded = QuantisedColumns(self.n_rows, count)
        if self.ones is None:
            self.ones = np.ones(self.n_rows)
        rounded.fill(residuals.T, np.zeros(count), inverses, self.ones, poll)
        if self.found is None or count > len(self.found):
            shape = groups * TILE_RESIDUALS, self.steps.shape[0] * TILE_COLUMNS
            self.found = pages.empty(shape, dtype=np.float32)
        cdef float[:, ::1] out = self.found
        with nogil:
            for tile in range(self.steps.shape[0]):
                for band in range(self.steps.shape[1]):
                    if (tile * self.steps.shape[1] + band + 1) % TILES_BETWEEN_POLLS == 0:
                        with gil:
                            poll()
                    for group in range(groups):
                        r = group * TILE_RESIDUALS
                        add_tile_product(
                            (min(BAND, self.n_rows - band * BAND) + 1) // 2,
                            &self.words[tile, band * BAND // 2, 0], &self.steps[tile, band, 0],
                            &rounded.words[r // TILE_COLUMNS, band * BAND // 2, r % TILE_COLUMNS],
                            &rounded.steps[r // TILE_COLUMNS, band, r % TILE_COLUMNS],
                            band > 0, &out[r, tile * TILE_COLUMNS], out.shape[1],
                        )
        return self.found[:count], lengths


def row_lengths(const double[:, ::1] rows):
    """Return each row's length, and one over that or else zero."""
    cdef Py_ssize_t r
    found = np.empty((2, rows.shape[0]))
    cdef double[:, ::1] out = found
    for r in range(rows.shape[0]):
        out[0, r] = sqrt(blas.dot(rows.shape[1], &rows[r, 0], &rows[r, 0]))
        out[1, r] = 1 / out[0, r] if out[0, r] > 0 else 0
    return found[0], found[1]


cdef simd.loop read_tile(
    Py_ssize_t height, Py_ssize_t width, const floating* x, Py_ssize_t row_step,
    Py_ssize_t column_step, const double* shift, const double* scale, const double* roots,
    float* out,
) noexcept nogil:
    """Copy some rows in float32, with zeros to their right and in one row below."""
    cdef Py_ssize_t i, j
    cdef const floating* line
    cdef float[BAND] column
    memset(out + height * TILE_COLUMNS, 0, TILE_COLUMNS * sizeof(float))
    if width < TILE_COLUMNS:
        memset(out, 0, height * TILE_COLUMNS * sizeof(float))
    if column_step == 1 and width == TILE_COLUMNS:
        for i in range(height):
            line = x + i * row_step
            prefetch(line + 2 * TILE_COLUMNS)
            prefetch(line + 2 * TILE_COLUMNS + 8)
            for j in range(TILE_COLUMNS):
                out[i * TILE_COLUMNS + j] = (line[j] - shift[j]) * roots[i] * scale[j]
        return
    for j in range(width):
        line = x + j * column_step
        if row_step == 1:  # spelled out so that the compiler uses vectors
            for i in range(height * <Py_ssize_t>sizeof(floating) // 64):
                prefetch(<const char*>(line + 2 * column_step) + 64 * i)
            for i in range(height):
                column[i] = (line[i] - shift[j]) * roots[i] * scale[j]
        else:
            for i in range(height):
                column[i] = (line[i * row_step] - shift[j]) * roots[i] * scale[j]
        for i in range(height):
            out[i * TILE_COLUMNS + j] = column[i]


cdef simd.loop round_tile(
    Py_ssize_t pairs, const float* values, int32_t* words, float* steps
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef float[2 * TILE_COLUMNS] squares
    cdef float[TILE_COLUMNS] inverse
    cdef const float* rows
    memset(squares, 0, sizeof(squares))
    for i in range(pairs):
        rows = values + 2 * TILE_COLUMNS * i
        for j in range(2 * TILE_COLUMNS):
            squares[j] += rows[j] * rows[j]
    for j in range(TILE_COLUMNS):
        # The floor keeps a step clear of underflow. What it rounds away is far within the margin.
        steps[j] = sqrtf(squares[j] + squares[j + TILE_COLUMNS] + <float>1e-24) / LENGTH
        inverse[j] = 1 / steps[j]
    for i in range(pairs):
        rows = values + 2 * TILE_COLUMNS * i
        for j in range(TILE_COLUMNS):
            words[i * TILE_COLUMNS + j] = (
                rounded(rows[j] * inverse[j]) | rounded(rows[j + TILE_COLUMNS] * inverse[j]) << 16
            )


cdef inline uint32_t rounded(float value) noexcept nogil:
    """Return the nearest integer's low 16 bits: adding 1.5 * 2^23 leaves them in the mantissa."""
    cdef uint32_t bits
    value += <float>12582912
    memcpy(&bits, &value, sizeof(bits))
    return bits & 0xFFFFu
