/* Products of columns that were rounded to 16 bits, which take a quarter of float64's memory. */
#ifndef REGSCALE_QUANTISED_H
#define REGSCALE_QUANTISED_H

#include "lanes.h"

#define TILE_COLUMNS 16
#define TILE_RESIDUALS 4

#define TILE_EACH(r, v)                           \
    UNROLLED (int r = 0; r < TILE_RESIDUALS; r++) \
    UNROLLED (int v = 0; v < TILE_COLUMNS / WORD_LANES; v++)

#if AVX2_AT_RUN_TIME
#include <immintrin.h>
#endif

/* To each sum, add the inner product of a word's two halves with those of `pair`. */
TILE static SIMD_INLINE word_lanes add_pair_products(word_lanes sums, word_lanes words, int32_t pair) {
#if AVX2_AT_RUN_TIME
    /* GCC does not find this instruction. Without the asm, it copies every sum on each turn. */
    sums += (word_lanes)_mm256_madd_epi16((__m256i)words, _mm256_set1_epi32(pair));
    __asm__("" : "+x"(sums));
    return sums;
#else
    const word_lanes low = ((words & 0xFFFF) ^ 0x8000) - 0x8000, high = words >> 16;
    return sums + low * (int32_t)(int16_t)pair + high * (pair >> 16);
#endif
}

/* Set out[r, j] to, or add to it, x_steps[j] r_steps[r] Σ x[i, j] residuals[i, r], for r < 4 and j < 16.
 * A word holds two rows of one column, and both tiles are 16 words wide. */
TILE static inline void add_tile_product(
    ptrdiff_t pairs, const int32_t *x, const float *x_steps, const int32_t *residuals,
    const float *r_steps, int adding, float *out, ptrdiff_t out_stride) {
    word_lanes sums[TILE_RESIDUALS][TILE_COLUMNS / WORD_LANES] = {0};
    for (; pairs; pairs--, x += TILE_COLUMNS, residuals += TILE_COLUMNS) {
        prefetch(x + 64 * TILE_COLUMNS);
        TILE_EACH(r, v)
            sums[r][v] = add_pair_products(sums[r][v], WORDS_AT(x + v * WORD_LANES), residuals[r]);
    }
    TILE_EACH(r, v) {
        float *place = out + r * out_stride + v * WORD_LANES;
        const float_lanes step = FLOATS_AT(x_steps + v * WORD_LANES) * r_steps[r];
        if (adding) FLOATS_AT(place) += WORDS_TO_FLOATS(sums[r][v]) * step;
        else FLOATS_AT(place) = WORDS_TO_FLOATS(sums[r][v]) * step;
    }
}

#endif
