/* X' R for a few columns R, straight from X's own memory.
 *
 * BLAS first repacks X, which for so narrow an R takes longer than the multiplication. This
 * kernel is built for AVX2 whatever the compiler's target, and runs only where
 * panel_available() says it can. Elsewhere the caller uses BLAS.
 */
#ifndef REGSCALE_PANEL_H
#define REGSCALE_PANEL_H

#include <stddef.h>

#include "prefetch.h"

#define PANEL_WIDTH 8 /* columns of R: two vectors */
#define PANEL_DEPTH 6 /* columns of X: twelve accumulators, out of sixteen registers */

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_WIN32)
#include <immintrin.h>

static inline int panel_available(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

/* out[j, :8] += sum over i < rows of x[i, j] * panel[i, :8], for j < 6. Steps count elements.
 * `ahead` is the offset of the elements that a later tile will read. */
#define DEFINE_PANEL_TILE(name, type)                                                       \
    __attribute__((unused, target("avx2,fma"))) static void name(                           \
        const type *x, ptrdiff_t row_step, ptrdiff_t column_step, ptrdiff_t rows,           \
        ptrdiff_t ahead, const double *panel, double *out, ptrdiff_t width) {               \
        __m256d low[PANEL_DEPTH], high[PANEL_DEPTH];                                        \
        const type *next = x + ahead;                                                       \
        const ptrdiff_t next_step = row_step == 1 ? PANEL_DEPTH : row_step;                 \
        _Pragma("GCC unroll 6") for (int j = 0; j < PANEL_DEPTH; j++) {                     \
            low[j] = _mm256_loadu_pd(out + j * width);                                      \
            high[j] = _mm256_loadu_pd(out + j * width + 4);                                 \
        }                                                                                   \
        for (; rows; rows--, x += row_step, panel += PANEL_WIDTH, next += next_step) {      \
            const __m256d first = _mm256_loadu_pd(panel), second = _mm256_loadu_pd(panel + 4); \
            prefetch(next);                                                                 \
            _Pragma("GCC unroll 6") for (int j = 0; j < PANEL_DEPTH; j++) {                 \
                const __m256d entry = _mm256_set1_pd(x[j * column_step]);                   \
                low[j] = _mm256_fmadd_pd(entry, first, low[j]);                             \
                high[j] = _mm256_fmadd_pd(entry, second, high[j]);                          \
            }                                                                               \
        }                                                                                   \
        _Pragma("GCC unroll 6") for (int j = 0; j < PANEL_DEPTH; j++) {                     \
            _mm256_storeu_pd(out + j * width, low[j]);                                      \
            _mm256_storeu_pd(out + j * width + 4, high[j]);                                 \
        }                                                                                   \
    }

DEFINE_PANEL_TILE(panel_tile_double, double)
DEFINE_PANEL_TILE(panel_tile_float, float)

#else
#define panel_available() 0
#define panel_tile_double(...) ((void)0)
#define panel_tile_float(...) ((void)0)
#endif

#endif
