"""Risk and best threshold of the soft-thresholded normal estimate.

Everything is in units of the estimate's standard deviation: t is the true value and L the
threshold. The estimate survives upwards when the noise Z exceeds a = L - t and, unless it is
clipped at zero (positive), downwards when -Z exceeds b = L + t. With density φ and upper tail Q,
half the rate at which the risk falls with L is Σ [φ(x) - L Q(x)] over those one or two x.

The best L is the root of that sum, and depends smoothly on t alone. So the safeguarded solver runs
on import, at Chebyshev nodes, and a polynomial through those roots gives every other one as
accurately as a further Newton step would, in a fraction of the time.
"""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, M_LN2, M_PI, M_SQRT1_2, cos, erfc, exp, fabs, log, nextafter, sqrt
from scipy.special.cython_special cimport erfcx

cimport simd

cdef extern from *:
    """
    #define ROOT_HALF_PI 1.2533141373155002512
    #define DENSITY_AT_ZERO 0.39894228040143267794
    """
    const double ROOT_HALF_PI, DENSITY_AT_ZERO

cdef enum:
    # Past this t, the limit L = φ(t) (twice that if two-sided) is exact to rounding.
    LARGE_T = 9
    PIECES_PER_UNIT = 32
    PIECES = LARGE_T * PIECES_PER_UNIT
    NODES = 8
    # Where erfcx hands over to a continued fraction, before cancellation costs two digits.
    FRACTION_FROM = 3
    MAX_STEPS = 100  # more than bisection alone would need
    BATCH = 512  # roots at a time, so that each pass over them stays in cache

# Newton's method squares the error, so after a relative step this small none is left.
cdef double LAST_STEP = 1e-9

# log(L t) on each piece, as a polynomial in the position there, from -1/2 to 1/2.
cdef double coefficients[2][PIECES][NODES]


cdef struct Tail:
    # E[(Z - x)**k; Z > x] / φ(x) for k = 0, 1, 2
    double mass
    double first
    double second


cdef struct Slope:
    double value
    double derivative


cdef inline Tail tail(double x) noexcept nogil:
    """The moments of the normal tail beyond x, which must be above -37."""
    cdef double mass, first, step, near, far
    cdef int k
    if x < FRACTION_FROM:
        mass = ROOT_HALF_PI * erfcx(M_SQRT1_2 * x)
        first = 1 - x * mass
        return Tail(mass, first, mass - x * first)
    # That recurrence cancels at large x. Run downwards it has only positive terms, and is
    # Laplace's continued fraction 1 / (x + 1 / (x + 2 / (x + ...))).
    step = 1 / x
    near = far = 1
    for k in range(<int>(6 + 100 * step + 300 * step * step), 2, -1):
        near, far = near + k * step * step * far, near
    first = near + 2 * step * step * far
    mass = step / (first + step * step * near)
    return Tail(mass * first, mass * step * near, 2 * mass * step * step * far)


cdef inline Slope descent(double L, double t, bint positive) noexcept nogil:
    """Σ [φ(x) - L Q(x)] / φ(a), and its derivative in L. Positive below the best L only."""
    cdef Tail up = tail(L - t), down
    cdef Slope slope
    cdef double ratio, term
    # The two forms are equal. The first cancels at large L, the second at large t.
    slope.value = 1 - L * up.mass if L < t else up.first - t * up.mass
    slope.derivative = t * up.first - up.second
    if not positive:
        down = tail(L + t)
        ratio = exp(-2 * L * t)  # φ(b) / φ(a)
        term = down.first + t * down.mass
        slope.value += ratio * term
        slope.derivative -= ratio * (down.second + t * down.first + 2 * t * term)
    return slope


cdef double solve(double L, double t, bint positive) noexcept nogil:
    """Newton's method from the guess L. A step that leaves the bracket becomes a bisection."""
    cdef double low = 1e-20, high = 2 / t, step
    cdef Slope slope
    for _ in range(MAX_STEPS):
        slope = descent(L, t, positive)
        step = slope.value / slope.derivative
        if fabs(step) <= LAST_STEP * L:
            return L - step
        if slope.value > 0:
            low = L
        else:
            high = L
        L -= step
        if not low < L < high:
            L = sqrt(low * high)
    return L


cdef void tabulate(bint positive) noexcept nogil:
    """Solve at every node, starting each from the last, and fit the pieces."""
    cdef Py_ssize_t piece, k, order
    cdef double product = 1, t
    cdef double nodes[NODES]
    cdef double* d
    for k in range(NODES):
        nodes[k] = -0.5 * cos(M_PI * (k + 0.5) / NODES)
    for piece in range(PIECES):
        d = coefficients[positive][piece]
        for k in range(NODES):
            t = (piece + 0.5 + nodes[k]) / PIECES_PER_UNIT
            product = t * solve(product / t, t, positive)
            d[k] = log(product)
        # Newton's divided differences, and from them the coefficients of the powers.
        for order in range(1, NODES):
            for k in range(NODES - 1, order - 1, -1):
                d[k] = (d[k] - d[k - 1]) / (nodes[k] - nodes[k - order])
        for order in range(NODES - 2, -1, -1):
            for k in range(order, NODES - 1):
                d[k] -= nodes[order] * d[k + 1]


cdef simd.loop log_best(
    Py_ssize_t size, const double* truths, bint positive, double* out
) noexcept nogil:
    """Passes without branches, so that each works on several roots at once."""
    cdef double limit = log(DENSITY_AT_ZERO if positive else 2 * DENSITY_AT_ZERO)
    cdef double t, x, value, mirror = 0 if positive else -1
    cdef double last = nextafter(PIECES, 0)
    cdef double magnitudes[BATCH]
    cdef double positions[BATCH]
    cdef int pieces[BATCH]
    cdef const double* c
    cdef Py_ssize_t i, j
    for i in range(size):
        magnitudes[i] = max(truths[i], mirror * truths[i])
        positions[i] = min(magnitudes[i] * PIECES_PER_UNIT, last)
    for i in range(size):  # in the same loop, a compiler would branch to skip this at `last`
        pieces[i] = <int>positions[i]
        positions[i] = positions[i] - pieces[i] - 0.5
    for i in range(size):
        c, x = coefficients[positive][pieces[i]], positions[i]
        value = c[NODES - 1]
        for j in range(NODES - 2, -1, -1):
            value = c[j] + x * value
        positions[i] = value
    for i in range(size):
        t = magnitudes[i]
        # The vectorised logarithm takes no subnormal number.
        value = positions[i] - simd.log(t * 2.0**64 if t < DBL_MIN else t)
        value += 64 * M_LN2 if t < DBL_MIN else 0
        value = value if t < LARGE_T else limit - 0.5 * t * t
        out[i] = value if t > 0 else INFINITY


cdef inline double overshoot(double x, double t) noexcept nogil:
    """E[(Z - x + t)² - t²; Z > x], for x >= 0."""
    if x > 40:
        return 0
    cdef Tail beyond = tail(x)
    return DENSITY_AT_ZERO * exp(-0.5 * x * x) * (beyond.second + 2 * t * beyond.first)


cdef inline double risk(double L, double t, double unit, bint positive) noexcept nogil:
    """Correct the risk of the likelier outcome, zero or a shifted estimate, so nothing cancels."""
    cdef double bias, rest = 0
    if not positive:
        t = fabs(t)
        rest = overshoot(L + t, t)
    if L >= t:
        bias, rest = t * unit, rest + overshoot(L - t, -t)
    else:
        bias, rest = L * unit, rest + 1 - overshoot(t - L, t)
    return bias * bias + rest * unit * unit


def log_thresholds(const double[::1] t, bint positive, double[::1] out):
    """Set out to the logarithm of the best threshold for each t. It may be t itself."""
    cdef Py_ssize_t start = 0, size = t.shape[0]
    with nogil:
        while start < size:
            log_best(min(size - start, BATCH), &t[start], positive, &out[start])
            start += BATCH


def risks(
    const double[:] L, const double[:] t, const double[:] unit, bint positive, double[::1] out
):
    """Set out to the mean squared error, where the estimate's standard deviation is unit."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(t.shape[0]):
            out[i] = risk(L[i], t[i], unit[i], positive)


def shared_descent(double L, const double[::1] t, const double[::1] counts):
    """A positive multiple of the rate at which the summed two-sided risk falls with L.

    t is ascending and not negative. Once L passes every t, the multiple keeps the sum from
    underflowing.
    """
    cdef Py_ssize_t i
    cdef double top = t[t.shape[0] - 1], total = 0, a, b, term
    with nogil:
        for i in range(t.shape[0]):
            a, b = L - t[i], L + t[i]
            if a < 0:
                term = exp(-0.5 * a * a) + exp(-0.5 * b * b)
                term -= L * ROOT_HALF_PI * (erfc(M_SQRT1_2 * a) + erfc(M_SQRT1_2 * b))
            else:
                term = exp(-0.5 * (a * a if L < top else (top - t[i]) * (a + L - top)))
                term *= descent(L, t[i], False).value
            total += counts[i] * term
    return total


tabulate(False)
tabulate(True)
