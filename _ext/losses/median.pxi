# The weighted median, by selection: no sorting, and no branch that depends on the values.

from libc.math cimport INFINITY


cdef double weighted_median(
    Py_ssize_t count, double* values, double* weights, double guess
) noexcept nogil:
    """Return the median of non-negative values, each repeated by its weight. Spoils both arrays.

    Each round keeps the values in a narrower interval, and the first tries one about ``guess``.
    """
    cdef Py_ssize_t i, kept
    cdef double half = 0, before = 0, under, up_to, low, high, lower = 0, upper = INFINITY
    for i in range(count):
        half += weights[i] / 2
    # The slack recognises an exact half despite rounding, so the weights' scale is irrelevant.
    cdef double slack = 1e-12 * half
    low, high = 0.97 * guess, 1.03 * guess
    while count:
        under = up_to = before
        for i in range(count):
            under += weights[i] * (values[i] < low)
            up_to += weights[i] * (values[i] <= high)
        if fabs(under - half) <= slack or fabs(up_to - half) <= slack:
            # Exactly half lie to each side of an end: take the midpoint of its neighbours.
            for i in range(count):
                if weights[i] == 0:
                    continue
                if values[i] < low or (values[i] <= high and under < half - slack):
                    lower = max(lower, values[i])
                else:
                    upper = min(upper, values[i])
            return (lower + upper) / 2
        kept = 0
        if under > half:
            for i in range(count):
                values[kept], weights[kept] = values[i], weights[i]
                kept += values[i] < low
        elif up_to < half:
            before = up_to
            for i in range(count):
                values[kept], weights[kept] = values[i], weights[i]
                kept += values[i] > high
        elif low < high:
            before = under
            for i in range(count):
                values[kept], weights[kept] = values[i], weights[i]
                kept += (values[i] >= low) & (values[i] <= high)
        else:
            break
        count = kept
        low = high = values[count // 2]
    return low
