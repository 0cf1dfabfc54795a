# Copying a batch of rows of X into Z = sqrt(share) [(X, y) - shift, 1].

cdef extern from "lanes.h" nogil:
    void prefetch(const void*)
    void prefetch_to_write(const void*)


cdef enum:
    STREAMS = 8
    ROWS_A_TURN = 256  # long enough to read a column at full speed, short enough to stay in cache

cdef struct RowSet:
    const Py_ssize_t* rows
    Py_ssize_t count
    const double* weights  # of all the rows of X, or NULL
    double weight  # of the whole set, even where this is a batch of it


cdef struct Delivery:
    Py_ssize_t row
    double root
    const double* shift
    double* out


cdef inline double share(RowSet given, Py_ssize_t i) noexcept nogil:
    return (given.weights[given.rows[i]] if given.weights else 1) / given.weight


cdef inline RowSet batch(RowSet given, Py_ssize_t done, Py_ssize_t height) noexcept nogil:
    done = min(done, given.count)
    return RowSet(given.rows + done, min(height, given.count - done), given.weights, given.weight)


cdef Py_ssize_t address(
    Py_ssize_t p, const double[::1] y, RowSet given, const double* shift, double* out,
    Delivery* deliveries,
) noexcept nogil:
    """Give each row its place in a Z of row order, and fill its last two entries. Counts them."""
    cdef Py_ssize_t i
    cdef double root
    for i in range(given.count):
        root = sqrt(share(given, i))
        deliveries[i] = Delivery(given.rows[i], root, shift, out)
        out[p], out[p + 1] = (y[given.rows[i]] - shift[p]) * root, root
        out += p + 2
    return given.count


cdef void deliver_by_rows(
    const floating[:, :] X, const Delivery* deliveries, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i, j, p = X.shape[1]
    cdef const char* ahead
    cdef Delivery one
    for i in range(count):
        one = deliveries[i]
        if X.strides[1] == sizeof(floating):
            # A row is too short for the processor to see the next one coming.
            ahead = <const char*>&X[deliveries[min(i + 2, count - 1)].row, 0]
            for j in range(min(p, 256) * <Py_ssize_t>sizeof(floating) // 64 + 1):
                prefetch(ahead + 64 * j)
            pack_row(p, &X[one.row, 0], one.shift, one.root, one.out)
        else:
            for j in range(p):
                one.out[j] = (X[one.row, j] - one.shift[j]) * one.root


cdef simd.loop pack_row(
    Py_ssize_t size, const floating* x, const double* shift, double root, double* out
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(size):
        out[j] = (x[j] - shift[j]) * root


cdef void sort_deliveries(
    const Delivery* given, Py_ssize_t count, Py_ssize_t* starts, Delivery* out
) noexcept nogil:
    """Order by row, to within the mean gap between rows. `starts` has room for count + 1."""
    cdef Py_ssize_t i, low = given[0].row, high = low, bits = 0
    cdef Py_ssize_t* place
    for i in range(count):
        low, high = min(low, given[i].row), max(high, given[i].row)
    while (high - low) >> bits >= count:
        bits += 1
    memset(starts, 0, (count + 1) * sizeof(Py_ssize_t))
    for i in range(count):
        starts[1 + ((given[i].row - low) >> bits)] += 1
    for i in range(count):
        starts[i + 1] += starts[i]
    for i in range(count):
        place = starts + ((given[i].row - low) >> bits)
        out[place[0]] = given[i]
        place[0] += 1


cdef simd.loop deliver_by_columns(
    const floating[:, :] X, const Delivery* deliveries, Py_ssize_t count
) noexcept nogil:
    """Read STREAMS columns down rising rows, so that all the sets share each cache line of X."""
    cdef Py_ssize_t turn, group, i, k, j, line, p = X.shape[1]
    cdef Py_ssize_t down = X.strides[0] // <Py_ssize_t>sizeof(floating)
    cdef Py_ssize_t across = X.strides[1] // <Py_ssize_t>sizeof(floating)
    cdef const floating* x
    cdef Delivery one
    cdef double[STREAMS] values
    for turn in range((count + ROWS_A_TURN - 1) // ROWS_A_TURN):
        for group in range(p // STREAMS):
            j, line = group * STREAMS, -1
            for i in range(turn * ROWS_A_TURN, min((turn + 1) * ROWS_A_TURN, count)):
                one = deliveries[i]
                x = &X[0, j] + one.row * down
                if one.row // LINE != line:
                    line = one.row // LINE
                    for k in range(STREAMS):
                        prefetch(x + (STREAMS + k) * across)
                prefetch_to_write(one.out + j + 2 * STREAMS - 1)
                for k in range(STREAMS):  # all are read before any is written, to vectorise
                    values[k] = (x[k * across] - one.shift[j + k]) * one.root
                for k in range(STREAMS):
                    one.out[j + k] = values[k]
        for i in range(turn * ROWS_A_TURN, min((turn + 1) * ROWS_A_TURN, count)):
            one = deliveries[i]
            for j in range(p - p % STREAMS, p):
                one.out[j] = (X[one.row, j] - one.shift[j]) * one.root


cdef inline bint is_stretch(const floating[:, :] X, RowSet given) noexcept nogil:
    """Say whether the rows are adjacent in memory."""
    cdef Py_ssize_t i
    cdef bint adjacent = X.strides[0] == sizeof(floating)
    for i in range(given.count):
        adjacent &= given.rows[i] == given.rows[0] + i
    return adjacent


cdef simd.loop pack_stretch(
    const floating[:, :] X, const double[::1] y, RowSet given, const double* shift, double* out,
    Py_ssize_t out_stride,
) noexcept nogil:
    """Fill a Z of column order, STREAMS columns together: one is too short to read at speed."""
    cdef Py_ssize_t i, j, group, line, left, right, p = X.shape[1], first = given.rows[0]
    cdef double* roots = out + (p + 1) * out_stride
    for i in range(given.count):
        roots[i] = sqrt(share(given, i))
        out[p * out_stride + i] = (y[first + i] - shift[p]) * roots[i]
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
