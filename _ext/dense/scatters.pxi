# What scatter matrices give without their rows: the scatter of a union, and the error of a fit.

cdef enum:
    SOLUTIONS_A_PRODUCT = 16


def merge(list weights, list means, list scatters):
    """Return the mean and the scatter of the union of some disjoint sets of rows.

    A set with a negative weight is taken out of the others.
    """
    cdef Py_ssize_t count = len(weights), size = len(means[0]), heaviest = 0, k, i, j, group
    cdef double total = sum(weights)
    cdef double[::1] weight = np.array(weights)
    cdef double[:, ::1] offsets = np.array(means)
    cdef const double[:, ::1] given
    cdef size_t[::1] starts = np.empty(count, dtype=np.uintp)
    cdef const double* rows[level2.MOST_ROWS]
    cdef double[level2.MOST_ROWS] steps
    cdef int taken
    for k in range(count):
        given, heaviest = scatters[k], k if weight[k] > weight[heaviest] else heaviest
        if given.shape[0] != size or given.shape[1] != size:
            raise ValueError("the scatters to merge differ in shape")
        starts[k] = <size_t>&given[0, 0]
    merged = np.zeros(size), np.empty((size, size))
    cdef double[::1] mean = merged[0]
    cdef double[:, ::1] out = merged[1]
    with nogil:
        for k in range(count):  # about the heaviest, so that a constant comes out exactly
            for j in range(size):
                mean[j] += weight[k] / total * (offsets[k, j] - offsets[heaviest, j])
        for j in range(size):
            mean[j] += offsets[heaviest, j]
        for k in range(count):
            for j in range(size):
                offsets[k, j] -= mean[j]
        for group in range((2 * count + level2.MOST_ROWS - 1) // level2.MOST_ROWS):
            taken = min(level2.MOST_ROWS, 2 * count - group * level2.MOST_ROWS)
            for i in range(size):
                for j in range(0, taken, 2):
                    k = (group * level2.MOST_ROWS + j) // 2
                    rows[j] = <const double*>starts[k] + i * size + i
                    steps[j] = -1 if weight[k] > 0 else 1
                    rows[j + 1], steps[j + 1] = &offsets[k, i], -weight[k] * offsets[k, i]
                if group == 0:
                    memset(&out[i, i], 0, (size - i) * sizeof(double))
                level2.subtract_rows(size - i, taken, rows, steps, &out[i, i])
        mirror(size, &out[0, 0])
    return merged


cdef inline void pick(
    Py_ssize_t count, const double* values, const Py_ssize_t* places, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = values[places[i]]


def residual_scatters(const double[:, ::1] scatter, const double[:, ::1] coefs):
    """Return d' scatter d for d = (w, -1) and each row w of coefs.

    Columns are put in the order in which they enter, so that a solution costs only those in use.
    """
    cdef Py_ssize_t count = coefs.shape[0], p = coefs.shape[1], size = 1, t, i, j, group, first, end
    cdef Py_ssize_t[::1] order = np.empty(p + 1, dtype=np.intp), sizes = np.empty(count, np.intp)
    with nogil:
        order[0] = p
        for j in range(p):
            order[j + 1] = j
        for t in range(count):
            for i in range(size, p + 1):
                if coefs[t, order[i]] != 0:
                    order[i], order[size] = order[size], order[i]
                    size += 1
            sizes[t] = size
    cdef double[:, ::1] half = np.empty((size, size))
    cdef double[:, :, ::1] work = np.empty((2, SOLUTIONS_A_PRODUCT, size))
    found = np.empty(count)
    cdef double[::1] out = found
    with nogil:
        for i in range(size):
            pick(i + 1, &scatter[order[i], 0], &order[0], &half[i, 0])
            half[i, i] /= 2
        for group in range((count + SOLUTIONS_A_PRODUCT - 1) // SOLUTIONS_A_PRODUCT):
            first = group * SOLUTIONS_A_PRODUCT
            end = min(first + SOLUTIONS_A_PRODUCT, count)
            for t in range(end - first):
                work[0, t, 0] = -1
                if sizes[end - 1] > 1:
                    pick(sizes[end - 1] - 1, &coefs[first + t, 0], &order[1], &work[0, t, 1])
                memcpy(&work[1, t, 0], &work[0, t, 0], sizes[end - 1] * sizeof(double))
            blas.multiply_upper(sizes[end - 1], end - first, &half[0, 0], size, &work[1, 0, 0])
            for t in range(end - first):
                out[first + t] = 2 * blas.dot(sizes[end - 1], &work[0, t, 0], &work[1, t, 0])
    return found
