/* Q' Q for a short queue of narrow rows Q, straight from its own memory.
 *
 * At this size BLAS spends a third of its time repacking Q and waiting for the result's memory. As
 * in panel.h, this is built for AVX2 and runs only where panel_available() says it can.
 */
#ifndef REGSCALE_NARROW_GRAM_H
#define REGSCALE_NARROW_GRAM_H

#include "panel.h"

#define GRAM_HEIGHT 4
#define GRAM_WIDTH 12 /* three vectors: twelve accumulators, out of sixteen registers */
#define NARROW_ENTRIES 32768 /* a larger Q leaves the cache, and BLAS's repacking then pays */

static inline int narrow_gram_pays(ptrdiff_t size, ptrdiff_t count) {
    return panel_available() && size >= GRAM_WIDTH && size <= NARROW_ENTRIES / count;
}

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_WIN32)
#define GRAM_EACH(i, v)                                                                            \
    _Pragma("GCC unroll 4") for (int i = 0; i < GRAM_HEIGHT; i++)                                  \
    _Pragma("GCC unroll 3") for (int v = 0; v < vectors; v++)

/* Add a tile at (top, left), of a constant number of vectors, as far as `height` and `width`. */
__attribute__((target("avx2,fma"), always_inline)) static inline void add_gram_tile(
    ptrdiff_t size, ptrdiff_t count, const double *q, const double *total, double weight,
    double *out, ptrdiff_t top, ptrdiff_t left, ptrdiff_t height, ptrdiff_t width, int vectors) {
    double *corner = out + top * size + left, tile[GRAM_HEIGHT][GRAM_WIDTH];
    __m256d sums[GRAM_HEIGHT][GRAM_WIDTH / 4];
    GRAM_EACH(i, v) {
        prefetch(corner + i * size + 5 * v + 1);
        sums[i][v] = _mm256_mul_pd(
            _mm256_set1_pd(-total[top + i] / weight), _mm256_loadu_pd(total + left + 4 * v));
    }
#pragma GCC unroll 4
    for (const double *row = q; row < q + count * size; row += size) {
        GRAM_EACH(i, v) sums[i][v] = _mm256_fmadd_pd(
            _mm256_set1_pd(row[top + i]), _mm256_loadu_pd(row + left + 4 * v), sums[i][v]);
    }
    if (width == 4 * vectors && height == GRAM_HEIGHT) {
        GRAM_EACH(i, v) {
            double *entry = corner + i * size + 4 * v;
            _mm256_storeu_pd(entry, _mm256_add_pd(_mm256_loadu_pd(entry), sums[i][v]));
        }
        return;
    }
    GRAM_EACH(i, v) _mm256_storeu_pd(&tile[i][4 * v], sums[i][v]);
    for (ptrdiff_t i = 0; i < height; i++)
        for (ptrdiff_t j = 0; j < width; j++) corner[i * size + j] += tile[i][j];
}

/* out += Q' Q - total total' / weight, on and above the diagonal; some entries below it change too.
 * Q has `count` rows of `size` entries, and size is at least GRAM_WIDTH. Both are in row order. */
__attribute__((target("avx2,fma"))) static void add_narrow_gram(
    ptrdiff_t size, ptrdiff_t count, const double *q, const double *total, double weight,
    double *out) {
    for (ptrdiff_t k = 0; k < count * size; k += 8) prefetch(q + k);
    /* Tiles run back from the last row and column. Those cut off at zero move in, and add only the
     * entries that are their own. Those on the diagonal start there. */
    for (ptrdiff_t right = size; right > 0; right -= GRAM_WIDTH) {
        for (ptrdiff_t bottom = right; bottom > 0; bottom -= GRAM_HEIGHT) {
            const ptrdiff_t top = bottom > GRAM_HEIGHT ? bottom - GRAM_HEIGHT : 0;
            const ptrdiff_t left = right - top > GRAM_WIDTH ? right - GRAM_WIDTH : top;
            const ptrdiff_t height = bottom - top, width = right - left;
            if (width <= 4)
                add_gram_tile(size, count, q, total, weight, out, top, left, height, width, 1);
            else if (width <= 8)
                add_gram_tile(size, count, q, total, weight, out, top, left, height, width, 2);
            else
                add_gram_tile(size, count, q, total, weight, out, top, left, height, width, 3);
        }
    }
}
#else
#define add_narrow_gram(...) ((void)0)
#endif

#endif
