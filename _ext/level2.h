/* Matrix-vector loops that take several rows at a time, for matrices that sit in cache.
 *
 * BLAS cannot read scattered rows in one call, and its triangular solves go a column at a time.
 * Either way the vector is loaded and stored once for each row, and here once for four or eight.
 */
#ifndef REGSCALE_LEVEL2_H
#define REGSCALE_LEVEL2_H

#include "simd.h"

#define MOST_ROWS 8
#define SOLVE_ROWS 4

/* y[first:size] -= the sum of steps[k] rows[k]. The count is a constant wherever this is inlined. */
static SIMD_INLINE void subtract_group(
    ptrdiff_t first, ptrdiff_t size, int count, const double *const *rows, const double *steps,
    double *y) {
    const double *row[MOST_ROWS];
    double step[MOST_ROWS];
    UNROLLED (int k = 0; k < count; k++) row[k] = rows[k], step[k] = steps[k];
    ptrdiff_t i = first;
    for (; i + LANES <= size; i += LANES) {
        lanes rest = LANES_AT(y + i);
        UNROLLED (int k = 0; k < count; k++) rest -= step[k] * LANES_AT(row[k] + i);
        LANES_AT(y + i) = rest;
    }
    for (; i < size; i++) {
        double rest = y[i];
        UNROLLED (int k = 0; k < count; k++) rest -= step[k] * row[k][i];
        y[i] = rest;
    }
}

/* y -= the sum of steps[k] rows[k], for k < count <= MOST_ROWS. */
SIMD_CLONES static inline void subtract_rows(
    ptrdiff_t size, int count, const double *const *rows, const double *steps, double *y) {
    if (count & 8) subtract_group(0, size, 8, rows, steps, y);
    if (count & 4) subtract_group(0, size, 4, rows, steps, y);
    if (count & 2) subtract_group(0, size, 2, rows + (count & 4), steps + (count & 4), y);
    if (count & 1) subtract_group(0, size, 1, rows + (count & 6), steps + (count & 6), y);
}

/* Solve for x[j:j + SOLVE_ROWS] in one or two vectors, and take that from the entries below. */
static SIMD_INLINE void eliminate(
    ptrdiff_t j, ptrdiff_t size, const double *column, ptrdiff_t stride, const double *inverse,
    int count, double *x, ptrdiff_t x_stride) {
    double z[2][SOLVE_ROWS];
    UNROLLED (int v = 0; v < count; v++)
        UNROLLED (int k = 0; k < SOLVE_ROWS; k++) {
            z[v][k] = x[v * x_stride + j + k];
            UNROLLED (int m = 0; m < k; m++) z[v][k] -= column[m * stride + j + k] * z[v][m];
            x[v * x_stride + j + k] = z[v][k] *= inverse[k];
        }
    for (ptrdiff_t i = j + SOLVE_ROWS; i < size; i += LANES) {
        lanes entries[SOLVE_ROWS];
        UNROLLED (int k = 0; k < SOLVE_ROWS; k++) entries[k] = LANES_AT(column + k * stride + i);
        UNROLLED (int v = 0; v < count; v++) {
            lanes rest = LANES_AT(x + v * x_stride + i);
            UNROLLED (int k = 0; k < SOLVE_ROWS; k++) rest -= z[v][k] * entries[k];
            LANES_AT(x + v * x_stride + i) = rest;
        }
    }
}

/* Overwrite `count` vectors x, `x_stride` apart, with L⁻¹ x. Column j of L starts at a + j stride. */
SIMD_CLONES static inline void solve_forward_many(
    ptrdiff_t size, const double *a, ptrdiff_t stride, ptrdiff_t count, double *vectors,
    ptrdiff_t x_stride) {
    double *const end = vectors + count * x_stride;
    /* The odd columns go first, so that the rows below each group fill whole vectors. */
    const ptrdiff_t odd = size % SOLVE_ROWS;
    for (double *x = vectors; x < end; x += x_stride) {
        const double *columns[SOLVE_ROWS];
        for (ptrdiff_t j = 0; j < odd; j++) {
            columns[j] = a + j * stride;
            x[j] /= columns[j][j];
            for (ptrdiff_t i = j + 1; i < odd; i++) x[i] -= columns[j][i] * x[j];
        }
        if (odd & 2) subtract_group(odd, size, 2, columns, x, x);
        if (odd & 1) subtract_group(odd, size, 1, columns + odd - 1, x + odd - 1, x);
    }
    for (ptrdiff_t j = odd; j < size; j += SOLVE_ROWS) {
        const double *column = a + j * stride;
        double inverse[SOLVE_ROWS], *x = vectors;
        UNROLLED (int k = 0; k < SOLVE_ROWS; k++) inverse[k] = 1 / column[k * stride + j + k];
        for (; x + x_stride < end; x += 2 * x_stride)
            eliminate(j, size, column, stride, inverse, 2, x, x_stride);
        if (x < end) eliminate(j, size, column, stride, inverse, 1, x, x_stride);
    }
}

static inline void solve_forward(ptrdiff_t size, const double *a, ptrdiff_t stride, double *x) {
    solve_forward_many(size, a, stride, 1, x, size);
}

/* Overwrite x with L'⁻¹ x. */
SIMD_CLONES static inline void solve_backward(ptrdiff_t size, const double *a, ptrdiff_t stride, double *x) {
    ptrdiff_t end = size;
    /* Groups run back from the last column, so the rows below each fill whole vectors. */
    for (; end >= SOLVE_ROWS; end -= SOLVE_ROWS) {
        const ptrdiff_t j = end - SOLVE_ROWS;
        const double *column = a + j * stride;
        lanes even[SOLVE_ROWS] = {0}, odd[SOLVE_ROWS] = {0};
        ptrdiff_t i = size;
        /* The entries found last are read last, when they have reached the cache. */
        for (; i - 2 * LANES >= end; i -= 2 * LANES)
            UNROLLED (int k = 0; k < SOLVE_ROWS; k++) {
                even[k] += LANES_AT(column + k * stride + i - LANES) * LANES_AT(x + i - LANES);
                odd[k] += LANES_AT(column + k * stride + i - 2 * LANES) * LANES_AT(x + i - 2 * LANES);
            }
        if (i > end)
            UNROLLED (int k = 0; k < SOLVE_ROWS; k++)
                even[k] += LANES_AT(column + k * stride + end) * LANES_AT(x + end);
        double z[SOLVE_ROWS];
        UNROLLED (int k = SOLVE_ROWS - 1; k >= 0; k--) {
            even[k] += odd[k];
            z[k] = x[j + k] - LANES_TOTAL(even[k]);
            UNROLLED (int m = SOLVE_ROWS - 1; m > k; m--) z[k] -= column[k * stride + j + m] * z[m];
            x[j + k] = z[k] *= 1 / column[k * stride + j + k];
        }
    }
    while (end--) {
        double value = x[end];
        for (ptrdiff_t i = end + 1; i < size; i++) value -= a[end * stride + i] * x[i];
        x[end] = value / a[end * stride + end];
    }
}

#endif
