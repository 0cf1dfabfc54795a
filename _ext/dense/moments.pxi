# The means and covariances of (X, y) over sets of rows.
#
# Each set's rows are packed a batch at a time as Z = sqrt(share) [(X, y) - shift, 1], and Z'Z is
# summed. So X is read once and never copied whole.

cdef enum:
    SHIFT_SAMPLE = 32
    SHORT_BATCH = 64  # rows whose strip of a tile's width stays in the first-level cache

cdef double PRODUCTS_BETWEEN_POLLS = 4e9

cdef struct Workspace:
    Py_ssize_t height, stride  # the rows of a batch, and the entries from one set's Z to the next
    double* Z
    const double* zeros
    Delivery* deliveries  # room for every row of Z, twice
    Py_ssize_t* starts


def short_batch(Py_ssize_t n_columns):
    """Return a height at which `measure` runs at full speed without BLAS, or else zero."""
    return SHORT_BATCH * narrow_gram.pays(n_columns + 2, SHORT_BATCH)


def measure(
    const floating[:, :] X, const double[::1] y, const double[::1] weights, list row_lists,
    list totals, Py_ssize_t height, double limit, poll,
):
    """Return the means, variances and scatters of sets of rows, whose weights have these totals.

    Each set is multiplied, `height` rows at a time, about the mean of a few of its rows, and again
    about the true mean if that was more than `limit` variances off. The scatters are flattened,
    and run on past their ends.
    """
    cdef Py_ssize_t p = blas.checked(X.shape[1] + 2) - 2, n_sets = len(totals), k, j
    cdef Py_ssize_t size = p + 2, together = 1 if by_rows(X) else n_sets
    cdef double[:, ::1] Z = np.empty((together, size * (height + LINE)))
    cdef double[::1] zeros = np.zeros(size)
    cdef Py_ssize_t[::1] starts = np.empty(together * height + 1, dtype=np.intp)
    deliveries = bytearray(2 * together * height * sizeof(Delivery))
    cdef Workspace space = Workspace(
        height, Z.shape[1], &Z[0, 0], &zeros[0], <Delivery*><char*>deliveries, &starts[0]
    )
    found = np.empty((n_sets, p + 1)), np.empty((n_sets, p + 1)), np.zeros((n_sets, size * size))
    cdef double[:, ::1] means = found[0], variances = found[1], sums = found[2]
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
        for k in range(n_sets // together):
            add_products(X, y, sets + k, together, &means[k, 0], space, &sums[k, 0], poll)
        for k in range(n_sets):
            if find_variances(p + 1, &sums[k, 0], limit, &variances[k, 0]):
                for j in range(p + 1):
                    means[k, j] += sums[k, j * size + p + 1]
                memset(&sums[k, 0], 0, sums.shape[1] * sizeof(double))
                add_products(X, y, sets + k, 1, &means[k, 0], space, &sums[k, 0], poll)
                find_variances(p + 1, &sums[k, 0], limit, &variances[k, 0])
            centre(p + 1, &sums[k, 0], &means[k, 0], sets[k].weight)
    return found


cdef bint find_variances(
    Py_ssize_t size, const double* sums, double limit, double* variances
) noexcept nogil:
    """Read them from Z'Z. Returns whether some mean is over `limit` of them from its shift."""
    cdef Py_ssize_t j
    cdef double offset
    cdef bint far = False
    for j in range(size):
        offset = sums[j * (size + 1) + size]
        variances[j] = sums[j * (size + 2)] - offset * offset
        far |= offset * offset > limit * variances[j]
    return far


def centre_sums(double[:, ::1] sums, double[::1] mean):
    """Given the upper triangle of Z'Z, add the mean less the shift to `mean`.

    The start of the memory of `sums` then holds the covariance, which is one smaller each way.
    """
    with nogil:
        centre(mean.shape[0], &sums[0, 0], &mean[0], 1)


cdef simd.loop centre(Py_ssize_t size, double* sums, double* mean, double times) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double* offset = sums + size * (size + 1)  # the last row is free, and is not overwritten
    for i in range(size):
        offset[i] = sums[i * (size + 1) + size]
        mean[i] += offset[i]
    for i in range(size):
        for j in range(i, size):
            sums[i * size + j] = (sums[i * (size + 1) + j] - offset[i] * offset[j]) * times
    mirror(size, sums)


cdef simd.loop mirror(Py_ssize_t size, double* matrix) noexcept nogil:
    """Copy the upper triangle to the lower, so that whole cache lines are read and written."""
    cdef Py_ssize_t band, top, i, j
    cdef double[LINE] values
    for band in range((size + LINE - 1) // LINE):
        top = band * LINE
        for i in range(top, min(top + LINE, size)):
            for j in range(top, i):
                matrix[i * size + j] = matrix[j * size + i]
        for i in range(top + LINE, size):
            for j in range(LINE):
                values[j] = matrix[(top + j) * size + i]
            memcpy(matrix + i * size + top, values, sizeof(values))


cdef void rough_mean(
    const floating[:, :] X, const double[::1] y, RowSet given, double* mean
) noexcept nogil:
    """Average a few rows about the heaviest, so that a constant comes out exactly."""
    cdef Py_ssize_t i, j, k, heaviest = 0, p = X.shape[1]
    # Among root(count) / 4 rows, one outlier moves the mean by at most four standard deviations.
    cdef Py_ssize_t step = 1 + max(given.count // SHIFT_SAMPLE, <Py_ssize_t>(4 * sqrt(given.count)))
    cdef double total, part
    for i in range(given.count if given.weights else 0):
        if given.weights[given.rows[i]] > given.weights[given.rows[heaviest]]:
            heaviest = i
    cdef Py_ssize_t anchor = given.rows[heaviest], row
    total = share(given, heaviest)
    memset(mean, 0, (p + 1) * sizeof(double))
    for k in range(1, 1 + given.count // step):
        row, part = given.rows[k * step - 1], share(given, k * step - 1)
        total += part
        for j in range(p):
            mean[j] += part * (<double>X[row, j] - X[anchor, j])
        mean[p] += part * (y[row] - y[anchor])
    for j in range(p + 1):
        mean[j] = mean[j] / total + (X[anchor, j] if j < p else y[anchor])


cdef int add_products(
    const floating[:, :] X, const double[::1] y, const RowSet* sets, Py_ssize_t n_sets,
    const double* shifts, Workspace space, double* sums, poll,
) except -1 nogil:
    """Add each set's Z'Z to the upper triangle of its sums."""
    cdef Py_ssize_t p = X.shape[1], size = p + 2, height = space.height, longest = 0, done, k, count
    cdef double work = 0
    cdef double* Z
    cdef bint transposed
    for k in range(n_sets):
        longest = max(longest, sets[k].count)
    for done in range((longest + height - 1) // height):
        transposed = pack_batches(X, y, sets, n_sets, done * height, shifts, space)
        for k in range(n_sets):
            count, Z = batch(sets[k], done * height, height).count, space.Z + k * space.stride
            if not transposed and height <= SHORT_BATCH and narrow_gram.pays(size, height):
                narrow_gram.add(size, count, Z, space.zeros, 1, sums + k * size * size)
            else:
                blas.add_gram(
                    transposed, size, count, Z, height + LINE if transposed else size,
                    sums + k * size * size,
                )
            work += <double>count * p * p
            if work > PRODUCTS_BETWEEN_POLLS:
                work = 0
                with gil:
                    poll()
    return 0


cdef bint pack_batches(
    const floating[:, :] X, const double[::1] y, const RowSet* sets, Py_ssize_t n_sets,
    Py_ssize_t done, const double* shifts, Workspace space,
) noexcept nogil:
    """Pack the next batch of each set. Returns whether Z is in column order."""
    cdef Py_ssize_t p = X.shape[1], count = 0, k
    cdef RowSet first = batch(sets[0], done, space.height)
    if n_sets == 1 and not by_rows(X) and is_stretch(X, first):
        pack_stretch(X, y, first, shifts, space.Z, space.height + LINE)
        return True
    for k in range(n_sets):
        count += address(
            p, y, batch(sets[k], done, space.height), shifts + k * (p + 1),
            space.Z + k * space.stride, space.deliveries + count,
        )
    if by_rows(X):
        deliver_by_rows(X, space.deliveries, count)
    else:
        sort_deliveries(space.deliveries, count, space.starts, space.deliveries + count)
        deliver_by_columns(X, space.deliveries + count, count)
    return False
