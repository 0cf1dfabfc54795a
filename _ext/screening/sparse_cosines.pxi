# Cosines between sparse columns and a few residuals.

ctypedef fused index:
    int
    long long

cdef enum:
    WIDTH = 8  # residuals that one cache line holds for a row


def sparse_cosines(
    const double[::1] values, const index[::1] rows, const index[::1] starts,
    const double[::1] column_scale, const double[:, :] residuals, const double[::1] residual_scale,
    float[:, ::1] out,
):
    """Set out[r, j] to column j of a CSC matrix times residual r, each times its scale."""
    cdef Py_ssize_t count = residuals.shape[0], n = residuals.shape[1], panel, first, size, i, k
    cdef double[::1] room = np.zeros((n + 1) * WIDTH)
    cdef double* lines = &room[(-<size_t>&room[0] // sizeof(double)) % WIDTH]
    with nogil:
        for panel in range((count + WIDTH - 1) // WIDTH):
            first = panel * WIDTH
            size = min(WIDTH, count - first)
            for i in range(n):
                for k in range(size):
                    lines[i * WIDTH + k] = residuals[first + k, i] * residual_scale[first + k]
            multiply_sparse(
                column_scale.shape[0], &values[0], &rows[0], &starts[0], &column_scale[0], lines,
                size, &out[first, 0], out.shape[1],
            )


cdef simd.loop multiply_sparse(
    Py_ssize_t n_columns, const double* values, const index* rows, const index* starts,
    const double* scale, const double* lines, Py_ssize_t size, float* out, Py_ssize_t out_stride,
) noexcept nogil:
    cdef Py_ssize_t j, k, entry
    cdef double[WIDTH] sums
    cdef const double* line
    for j in range(n_columns):
        memset(sums, 0, sizeof(sums))
        for entry in range(starts[j], starts[j + 1]):
            line = lines + WIDTH * <Py_ssize_t>rows[entry]
            for k in range(WIDTH):
                sums[k] += values[entry] * line[k]
        for k in range(size):
            out[k * out_stride + j] = sums[k] * scale[j]
