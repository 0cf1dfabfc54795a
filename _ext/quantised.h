/* Products of columns that were rounded to 16 bits: a quarter of the memory and four times the
 * arithmetic of float64. As in panel.h, this runs only where panel_available() says it can.
 */
#ifndef REGSCALE_QUANTISED_H
#define REGSCALE_QUANTISED_H

#include <stdint.h>

#include "panel.h"

#define TILE_COLUMNS 16 /* two vectors */
#define TILE_RESIDUALS 4

#if defined(__x86_64__) && defined(__GNUC__) && !defined(_WIN32)
/* Set out[r, j] to, or add to it, x_steps[j] r_steps[r] Σ x[i, j] residuals[i, r], for r < 4 and j < 16.
 * A word holds two rows of one column, and both tiles are 16 words wide. */
__attribute__((target("avx2,fma"))) static void add_tile_product(
    ptrdiff_t pairs, const int32_t *x, const float *x_steps, const int32_t *residuals,
    const float *r_steps, int adding, float *out, ptrdiff_t out_stride) {
    __m256i sums[TILE_RESIDUALS][2] = {0};
    for (; pairs; pairs--, x += TILE_COLUMNS, residuals += TILE_COLUMNS) {
        const __m256i low = _mm256_loadu_si256((const __m256i *)x);
        const __m256i high = _mm256_loadu_si256((const __m256i *)(x + 8));
        prefetch(x + 64 * TILE_COLUMNS);
#pragma GCC unroll 4
        for (int r = 0; r < TILE_RESIDUALS; r++) {
            const __m256i pair = _mm256_set1_epi32(residuals[r]);
            sums[r][0] = _mm256_add_epi32(sums[r][0], _mm256_madd_epi16(low, pair));
            sums[r][1] = _mm256_add_epi32(sums[r][1], _mm256_madd_epi16(high, pair));
            /* Without this, GCC copies every sum from one register to another on each turn. */
            __asm__("" : "+x"(sums[r][0]), "+x"(sums[r][1]));
        }
    }
#pragma GCC unroll 8
    for (int k = 0; k < 2 * TILE_RESIDUALS; k++) {
        const int r = k / 2, half = k % 2;
        float *place = out + r * out_stride + 8 * half;
        const __m256 step = _mm256_mul_ps(
            _mm256_loadu_ps(x_steps + 8 * half), _mm256_set1_ps(r_steps[r]));
        const __m256 before = adding ? _mm256_loadu_ps(place) : _mm256_setzero_ps();
        _mm256_storeu_ps(place, _mm256_fmadd_ps(_mm256_cvtepi32_ps(sums[r][half]), step, before));
    }
}
#else
#define add_tile_product(...) ((void)0)
#endif

#endif
