/* The vector types and compiler extensions that the kernels use, each with a form in plain C.
 *
 * A loop over `lanes` is written once. GCC and clang turn it into AVX2 or NEON, and any other
 * compiler sees vectors of one number.
 */
#ifndef REGSCALE_LANES_H
#define REGSCALE_LANES_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

/* Not on Windows, where GCC does not align the stack for 32-byte vectors. */
#if defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32)
#define AVX2_AT_RUN_TIME 1
#else
#define AVX2_AT_RUN_TIME 0
#endif

#if defined(__GNUC__)
#define VECTOR_BYTES (AVX2_AT_RUN_TIME ? 32 : 16)
#define LANES (VECTOR_BYTES / 8)
#define WORD_LANES (VECTOR_BYTES / 4)
/* These need no more alignment than their entries do. */
typedef double lanes __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));
typedef float float_lanes __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
typedef int32_t word_lanes __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
typedef int64_t lane_bits __attribute__((vector_size(VECTOR_BYTES)));
#define LANES_ABS(v) ((lanes)((lane_bits)(v) & INT64_MAX))
#if AVX2_AT_RUN_TIME
#define LANES_TOTAL(v) (((v)[0] + (v)[2]) + ((v)[1] + (v)[3]))
#else
#define LANES_TOTAL(v) ((v)[0] + (v)[1])
#endif
#define WORDS_TO_FLOATS(v) __builtin_convertvector(v, float_lanes)
#if defined(__clang__)
#define UNROLLED for /* a pragma would act before inlining has made the count a constant */
#define FOUR_AT_A_TIME for
#else
#define UNROLLED _Pragma("GCC unroll 8") for
#define FOUR_AT_A_TIME _Pragma("GCC unroll 4") for
#endif
#define SIMD_INLINE __attribute__((always_inline)) inline
/* A hint that never faults. Reads fill the second-level cache, which can wait on more lines. */
#define prefetch(address) __builtin_prefetch(address, 0, 2)
#define prefetch_to_write(address) __builtin_prefetch(address, 1, 3)
#else
#define LANES 1
#define WORD_LANES 1
typedef double lanes;
typedef float float_lanes;
typedef int32_t word_lanes;
#define LANES_ABS(v) fabs(v)
#define LANES_TOTAL(v) (v)
#define WORDS_TO_FLOATS(v) ((float)(v))
#define UNROLLED for
#define FOUR_AT_A_TIME for
#define SIMD_INLINE inline
#define prefetch(address) ((void)(address))
#define prefetch_to_write(address) ((void)(address))
#endif

#define LANES_AT(place) (*(lanes *)(place))
#define FLOATS_AT(place) (*(float_lanes *)(place))
#define WORDS_AT(place) (*(const word_lanes *)(place))

/* A tile keeps 48 sums in registers: 12 of AVX2's 16, or 24 of NEON's 32. Where they do not fit,
 * BLAS is faster. A function marked TILE may be called only if has_tiles(). */
#if AVX2_AT_RUN_TIME
#define TILE __attribute__((target("avx2,fma")))
#define has_tiles() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#elif defined(__GNUC__) && defined(__aarch64__)
#define TILE
#define has_tiles() 1
#else
#define TILE
#define has_tiles() 0
#endif

#endif
