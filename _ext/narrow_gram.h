/* Q' Q for a short queue of narrow rows Q, straight from its own memory.
 *
 * At this size BLAS spends a third of its time repacking Q and waiting for the result's memory.
 */
#ifndef REGSCALE_NARROW_GRAM_H
#define REGSCALE_NARROW_GRAM_H

#include "lanes.h"

#define GRAM_HEIGHT 4
#define GRAM_WIDTH 12
#define NARROW_ENTRIES 32768 /* a larger Q leaves the cache, and BLAS's repacking then pays */

static inline int narrow_gram_pays(ptrdiff_t size, ptrdiff_t count) {
    return has_tiles() && size >= GRAM_WIDTH && size <= NARROW_ENTRIES / count;
}

#define GRAM_EACH(i, v) \
    UNROLLED (int i = 0; i < GRAM_HEIGHT; i++) UNROLLED (int v = 0; v < span / LANES; v++)

/* Add a tile at (top, left), of a constant `span` of columns, as far as `height` and `width`. */
TILE static SIMD_INLINE void add_gram_tile(
    ptrdiff_t size, ptrdiff_t count, const double *q, const double *total, double weight,
    double *out, ptrdiff_t top, ptrdiff_t left, ptrdiff_t height, ptrdiff_t width, int span) {
    double *corner = out + top * size + left, tile[GRAM_HEIGHT][GRAM_WIDTH];
    lanes sums[GRAM_HEIGHT][GRAM_WIDTH / LANES];
    GRAM_EACH(i, v) {
        prefetch(corner + i * size + (LANES + 1) * v + 1);
        sums[i][v] = -total[top + i] / weight * LANES_AT(total + left + LANES * v);
    }
    FOUR_AT_A_TIME (const double *row = q; row < q + count * size; row += size)
        GRAM_EACH(i, v) sums[i][v] += row[top + i] * LANES_AT(row + left + LANES * v);
    if (width == span && height == GRAM_HEIGHT) {
        GRAM_EACH(i, v) LANES_AT(corner + i * size + LANES * v) += sums[i][v];
        return;
    }
    GRAM_EACH(i, v) LANES_AT(&tile[i][LANES * v]) = sums[i][v];
    for (ptrdiff_t i = 0; i < height; i++)
        for (ptrdiff_t j = 0; j < width; j++) corner[i * size + j] += tile[i][j];
}

/* out += Q' Q - total total' / weight, on and above the diagonal; some entries below it change too.
 * Q has `count` rows of `size` entries, and size is at least GRAM_WIDTH. Both are in row order. */
TILE static inline void add_narrow_gram(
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
                add_gram_tile(size, count, q, total, weight, out, top, left, height, width, 4);
            else if (width <= 8)
                add_gram_tile(size, count, q, total, weight, out, top, left, height, width, 8);
            else
                add_gram_tile(size, count, q, total, weight, out, top, left, height, width, 12);
        }
    }
}

#endif
