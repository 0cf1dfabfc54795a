/* X' R for a few columns R, straight from X's own memory.
 *
 * BLAS first repacks X, which for so narrow an R takes longer than the multiplication.
 */
#ifndef REGSCALE_PANEL_H
#define REGSCALE_PANEL_H

#include "lanes.h"

#define PANEL_WIDTH 8 /* columns of R */
#define PANEL_DEPTH 6 /* columns of X */

#define PANEL_EACH(j, v) \
    UNROLLED (int j = 0; j < PANEL_DEPTH; j++) UNROLLED (int v = 0; v < PANEL_WIDTH / LANES; v++)

/* out[j, :8] += sum over i < rows of x[i, j] * panel[i, :8], for j < 6. Steps count elements.
 * `ahead` is the offset of the elements that a later tile will read. */
#define DEFINE_PANEL_TILE(name, type)                                                   \
    TILE static inline void name(                                                       \
        const type *x, ptrdiff_t row_step, ptrdiff_t column_step, ptrdiff_t rows,       \
        ptrdiff_t ahead, const double *panel, double *out, ptrdiff_t width) {           \
        lanes sums[PANEL_DEPTH][PANEL_WIDTH / LANES];                                   \
        const type *next = x + ahead;                                                   \
        const ptrdiff_t next_step = row_step == 1 ? PANEL_DEPTH : row_step;             \
        PANEL_EACH(j, v) sums[j][v] = LANES_AT(out + j * width + v * LANES);            \
        for (; rows; rows--, x += row_step, panel += PANEL_WIDTH, next += next_step) {  \
            prefetch(next);                                                             \
            PANEL_EACH(j, v)                                                            \
                sums[j][v] += (double)x[j * column_step] * LANES_AT(panel + v * LANES); \
        }                                                                               \
        PANEL_EACH(j, v) LANES_AT(out + j * width + v * LANES) = sums[j][v];            \
    }

DEFINE_PANEL_TILE(panel_tile_double, double)
DEFINE_PANEL_TILE(panel_tile_float, float)

#endif
