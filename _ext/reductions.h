/* Sums and counts over vectors. A compiler may not reorder a sum, so it would add one at a time. */
#ifndef REGSCALE_REDUCTIONS_H
#define REGSCALE_REDUCTIONS_H

#include "simd.h"

/* Σ weights[i] |x[i]| */
SIMD_CLONES static inline double weighted_absolute(ptrdiff_t size, const double *weights, const double *x) {
    lanes sums[4] = {0};
    ptrdiff_t i = 0;
    for (; i + 4 * LANES <= size; i += 4 * LANES)
        UNROLLED (int k = 0; k < 4; k++)
            sums[k] += LANES_AT(weights + i + k * LANES) * LANES_ABS(LANES_AT(x + i + k * LANES));
    for (; i + LANES <= size; i += LANES)
        sums[0] += LANES_AT(weights + i) * LANES_ABS(LANES_AT(x + i));
    sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    double total = LANES_TOTAL(sums[0]);
    for (; i < size; i++) total += weights[i] * fabs(x[i]);
    return total;
}

/* Add Σ weights[i] (x[i] - shift) to *first, and Σ weights[i] (x[i] - shift)² to *second. */
SIMD_CLONES static inline void add_weighted_powers(
    ptrdiff_t size, const double *weights, const double *x, double shift, double *first,
    double *second) {
    lanes sums[2] = {0}, squares[2] = {0};
    ptrdiff_t i = 0;
    for (; i + 2 * LANES <= size; i += 2 * LANES)
        UNROLLED (int k = 0; k < 2; k++) {
            const lanes value = LANES_AT(x + i + k * LANES) - shift;
            const lanes weighted = LANES_AT(weights + i + k * LANES) * value;
            sums[k] += weighted;
            squares[k] += weighted * value;
        }
    sums[0] += sums[1], squares[0] += squares[1];
    double sum = LANES_TOTAL(sums[0]), square = LANES_TOTAL(squares[0]);
    for (; i < size; i++) {
        sum += weights[i] * (x[i] - shift);
        square += weights[i] * (x[i] - shift) * (x[i] - shift);
    }
    *first += sum, *second += square;
}

/* The lesser of |x - ratio y|² and |x + ratio y|², over as many entries as fill vectors. */
SIMD_CLONES static inline double distance_up_to_sign(
    ptrdiff_t size, const double *x, double ratio, const double *y) {
    lanes squares = {0}, products = {0};
    for (ptrdiff_t i = 0; i + LANES <= size; i += LANES) {
        const lanes a = LANES_AT(x + i), b = ratio * LANES_AT(y + i);
        squares += a * a + b * b;
        products += a * b;
    }
    return LANES_TOTAL(squares) - 2 * fabs(LANES_TOTAL(products));
}

SIMD_CLONES static inline ptrdiff_t count_non_zeros(ptrdiff_t size, const double *x) {
    ptrdiff_t count = 0;
    for (ptrdiff_t i = 0; i < size; i++) count += x[i] != 0;
    return count;
}

/* Count the x[i] above level times scale[i]. */
SIMD_CLONES static inline ptrdiff_t count_above(
    ptrdiff_t size, const double *x, double level, const double *scale) {
    ptrdiff_t count = 0;
    for (ptrdiff_t i = 0; i < size; i++) count += x[i] > level * scale[i];
    return count;
}

/* Count the places where the signs differ. Zero has a sign of its own. */
SIMD_CLONES static inline ptrdiff_t count_sign_changes(ptrdiff_t size, const double *a, const double *b) {
    ptrdiff_t count = 0;
    for (ptrdiff_t i = 0; i < size; i++)
        count += ((a[i] > 0) & (b[i] <= 0)) | ((a[i] < 0) & (b[i] >= 0)) | ((a[i] == 0) & (b[i] != 0));
    return count;
}

#endif
