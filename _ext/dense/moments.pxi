# The means and covariances of (X, y) over sets of rows.
#
# Each set's rows are packed a batch at a time as Z = sqrt(share) [(X, y) - shift, 1], in X's own
# order, and Z'Z is summed. So X is read once and never copied whole.

cdef extern from "prefetch.h" nogil:
    void prefetch(const void*)


cdef enum:
    STREAMS = 8
    BAND = 64
    SHIFT_SAMPLE = 32

cdef double PRODUCTS_BETWEEN_POLLS = 4e9

cdef struct RowSet:
    const Py_ssize_t* rows
    Py_ssize_t count
    const double* weights  # of all the rows of X, or NULL
    double weight  # of the whole set, even where this is a batch of it


cdef inline double share(RowSet given, Py_ssize_t i) noexcept nogil:
    return (given.weights[given.rows[i]] if given.weights else 1) / given.weight


def measure(
    const floating[:, :] X, const double[::1] y, const double[::1] weights, list row_lists,
    list totals, Py_ssize_t height, double limit, poll,
):
    """Return the means and the covariances of sets of rows, whose weights have these totals.

    Each set is multiplied, `height` rows at a time, about the mean of a few of its rows, and again
    about the true mean if that was more than `limit` variances off. The covariances are flattened,
    and run on past their ends.
    """
    cdef Py_ssize_t p = blas.checked(X.shape[1] + 2) - 2, n_sets = len(totals), k, j
    cdef bint across = by_rows(X), far
    cdef double offset
    cdef double[:, :, ::1] Z = np.empty(
        [1, height, p + 2] if across else [n_sets, p + 2, height + LINE]
    )
    found = np.empty((n_sets, p + 1)), np.zeros((n_sets, (p + 2) * (p + 2)))
    cdef double[:, ::1] means = found[0], sums = found[1]
    cdef const Py_ssize_t[::1] rows
    room = bytearray(n_sets * sizeof(RowSet))
    cdef RowSet* sets = <RowSet*><char*>room
    for k in range(n_sets):
        rows = row_lists[k]
        sets[k] = RowSet(&rows[0], rows.shape[0], NULL, totals[k])
        if weights is not None:
            sets[k].weights = &weights[0]
    with nogil:
        for k in range(n_sets):
            rough_mean(X, y, sets[k], &means[k, 0])
        # In column order a set's rows lie one to a cache line, so the sets share the reading.
        for k in range(n_sets // Z.shape[0]):
            add_products(X, y, sets + k, Z.shape[0], &means[k, 0], Z, &sums[k, 0], poll)
        for k in range(n_sets):
            far = False
            for j in range(p + 1):
                offset = sums[k, j * (p + 2) + p + 1]
                far |= offset * offset > limit * (sums[k, j * (p + 3)] - offset * offset)
            if far:
                for j in range(p + 1):
                    means[k, j] += sums[k, j * (p + 2) + p + 1]
                memset(&sums[k, 0], 0, sums.shape[1] * sizeof(double))
                add_products(X, y, sets + k, 1, &means[k, 0], Z, &sums[k, 0], poll)
            centre(p + 1, &sums[k, 0], &means[k, 0])
    return found


def centre_sums(double[:, ::1] sums, double[::1] mean):
    """Given the upper triangle of Z'Z, add the mean less the shift to `mean`.

    The start of the memory of `sums` then holds the covariance, which is one smaller each way.
    """
    with nogil:
        centre(mean.shape[0], &sums[0, 0], &mean[0])


cdef void centre(Py_ssize_t size, double* sums, double* mean) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double* offset = sums + size * (size + 1)  # the last row is free, and is not overwritten
    for i in range(size):
        offset[i] = sums[i * (size + 1) + size]
        mean[i] += offset[i]
    for i in range(size):
        for j in range(i, size):
            sums[i * size + j] = sums[i * (size + 1) + j] - offset[i] * offset[j]
    mirror(size, sums)


cdef void mirror(Py_ssize_t size, double* matrix) noexcept nogil:
    """Copy the upper triangle to the lower, a band at a time so that reading stays in cache."""
    cdef Py_ssize_t band, i, j
    for band in range((size + BAND - 1) // BAND):
        for i in range(band * BAND, size):
            for j in range(band * BAND, min(i, (band + 1) * BAND)):
                matrix[i * size + j] = matrix[j * size + i]


cdef void rough_mean(
    const floating[:, :] X, const double[::1] y, RowSet given, double* mean
) noexcept nogil:
    """Average a few rows about the heaviest, so that a constant comes out exactly."""
    cdef Py_ssize_t i, j, k, heaviest = 0, p = X.shape[1], step = 1 + given.count // SHIFT_SAMPLE
    cdef double total, part
    for i in range(given.count if given.weights else 0):
        if given.weights[given.rows[i]] > given.weights[given.rows[heaviest]]:
            heaviest = i
    cdef Py_ssize_t anchor = given.rows[heaviest], row
    total = share(given, heaviest)
    memset(mean, 0, (p + 1) * sizeof(double))
    for k in range((given.count + step - 1) // step):
        row, part = given.rows[k * step], share(given, k * step)
        total += part
        for j in range(p):
            mean[j] += part * (<double>X[row, j] - X[anchor, j])
        mean[p] += part * (y[row] - y[anchor])
    for j in range(p + 1):
        mean[j] = mean[j] / total + (X[anchor, j] if j < p else y[anchor])


cdef int add_products(
    const floating[:, :] X, const double[::1] y, const RowSet* sets, Py_ssize_t n_sets,
    const double* shifts, double[:, :, ::1] Z, double* sums, poll,
) except -1 nogil:
    """Add each set's Z'Z to the upper triangle of its sums."""
    cdef bint across = by_rows(X)
    cdef Py_ssize_t p = X.shape[1], height = Z.shape[1] if across else Z.shape[2] - LINE
    cdef Py_ssize_t done = 0, longest = 0, k, i, j, count
    cdef double work = 0
    cdef double* roots
    for k in range(n_sets):
        longest = max(longest, sets[k].count)
    while done < longest:
        if across:
            pack_rows(X, y, batch(sets[0], done, height), shifts, &Z[0, 0, 0])
        else:
            for k in range(n_sets):
                roots = &Z[k, p + 1, 0]
                for i in range(min(height, sets[k].count - done)):
                    roots[i] = sqrt(share(sets[k], done + i))
                    Z[k, p, i] = (y[sets[k].rows[done + i]] - shifts[k * (p + 1) + p]) * roots[i]
            if n_sets == 1 and is_stretch(X, batch(sets[0], done, height)):
                pack_stretch(X, batch(sets[0], done, height), shifts, &Z[0, 0, 0], Z.shape[2])
            else:
                for j in range(p):
                    for k in range(n_sets):
                        pack_column(
                            X, j, batch(sets[k], done, height), shifts[k * (p + 1) + j],
                            &Z[k, p + 1, 0], &Z[k, j, 0], Z.shape[2],
                        )
        for k in range(n_sets):
            count = batch(sets[k], done, height).count
            blas.add_gram(
                not across, p + 2, count, &Z[k, 0, 0], Z.shape[2], sums + k * (p + 2) * (p + 2)
            )
            work += <double>count * p * p
            if work > PRODUCTS_BETWEEN_POLLS:
                work = 0
                with gil:
                    poll()
        done += height
    return 0


cdef inline RowSet batch(RowSet given, Py_ssize_t done, Py_ssize_t height) noexcept nogil:
    done = min(done, given.count)
    return RowSet(given.rows + done, min(height, given.count - done), given.weights, given.weight)


cdef void pack_rows(
    const floating[:, :] X, const double[::1] y, RowSet given, const double* shift, double* out
) noexcept nogil:
    cdef Py_ssize_t i, j, row, p = X.shape[1]
    cdef double root
    cdef const char* ahead
    for i in range(given.count):
        row, root = given.rows[i], sqrt(share(given, i))
        if X.strides[1] == sizeof(floating):
            # A row is too short for the processor to see the next one coming.
            ahead = <const char*>&X[given.rows[min(i + 2, given.count - 1)], 0]
            for j in range(min(p, 256) * <Py_ssize_t>sizeof(floating) // 64 + 1):
                prefetch(ahead + 64 * j)
            pack_row(p, &X[row, 0], shift, root, out)
        else:
            for j in range(p):
                out[j] = (X[row, j] - shift[j]) * root
        out[p], out[p + 1] = (y[row] - shift[p]) * root, root
        out += p + 2


cdef simd.loop pack_row(
    Py_ssize_t size, const floating* x, const double* shift, double root, double* out
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(size):
        out[j] = (x[j] - shift[j]) * root


cdef inline void pack_column(
    const floating[:, :] X, Py_ssize_t j, RowSet given, double centre, const double* roots,
    double* out, Py_ssize_t out_stride,
) noexcept nogil:
    """Pack one column, and fetch the next, which the processor would not see coming."""
    cdef Py_ssize_t i, step = X.strides[0] // <Py_ssize_t>sizeof(floating)
    cdef const floating* column = &X[0, j]
    cdef const floating* following = &X[0, min(j + 1, X.shape[1] - 1)]
    for i in range((given.count + LINE - 1) // LINE):
        prefetch(out + out_stride + i * LINE)
    for i in range(given.count):
        prefetch(following + given.rows[i] * step)
        out[i] = (column[given.rows[i] * step] - centre) * roots[i]


cdef inline bint is_stretch(const floating[:, :] X, RowSet given) noexcept nogil:
    """Say whether the rows are adjacent in memory."""
    cdef Py_ssize_t i
    cdef bint adjacent = X.strides[0] == sizeof(floating)
    for i in range(given.count):
        adjacent &= given.rows[i] == given.rows[0] + i
    return adjacent


cdef simd.loop pack_stretch(
    const floating[:, :] X, RowSet given, const double* shift, double* out, Py_ssize_t out_stride
) noexcept nogil:
    """Pack STREAMS columns together, since one's stretch is too short to read at full speed."""
    cdef Py_ssize_t i, j, group, line, left, right, p = X.shape[1], first = given.rows[0]
    cdef const double* roots = out + (p + 1) * out_stride
    for group in range((p + STREAMS - 1) // STREAMS):
        left, right = group * STREAMS, min((group + 1) * STREAMS, p)
        for line in range(given.count // LINE):
            i = line * LINE
            for j in range(left, right):
                prefetch(&X[first + i, min(j + STREAMS, p - 1)])
                pack_line(&X[first + i, j], shift[j], roots + i, out + j * out_stride + i)
        for j in range(left, right):
            for i in range(given.count - given.count % LINE, given.count):
                out[j * out_stride + i] = (X[first + i, j] - shift[j]) * roots[i]


cdef inline void pack_line(
    const floating* x, double centre, const double* roots, double* out
) noexcept nogil:
    cdef double[LINE] values  # all are read before any is written, so the loops vectorise
    cdef Py_ssize_t i
    for i in range(LINE):
        values[i] = (x[i] - centre) * roots[i]
    for i in range(LINE):
        out[i] = values[i]
