/* Loops that use wide vectors where the processor has them, in a wheel that runs anywhere.
 *
 * A function declared with SIMD_CLONES is compiled once for each instruction set, and the loader
 * picks one. The C library's exp and log would stop such a loop from being vectorised, so these
 * are without calls or branches. They are accurate to about one unit in the last place.
 */
#ifndef REGSCALE_SIMD_H
#define REGSCALE_SIMD_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "lanes.h"

/* A clone's callees get its instruction set only if they are inlined. Clang 14 compiles a clone
 * that is called before its definition to an empty function. */
#if !AVX2_AT_RUN_TIME || !defined(__GLIBC__) || (defined(__clang__) && __clang_major__ < 15)
#define SIMD_CLONES
#elif __GNUC__ >= 12
#define SIMD_CLONES __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define SIMD_CLONES __attribute__((target_clones("avx2", "default")))
#endif

#define SIMD_LN2_HIGH 0x1.62e42fee00000p-1 /* times an exponent, this is exact */
#define SIMD_LN2_LOW 0x1.a39ef35793c76p-33

static SIMD_INLINE uint64_t simd_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static SIMD_INLINE double simd_double(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* exp(x), with x held to [-700, 700] so that the result is never zero or infinite. */
static SIMD_INLINE double simd_exp(double x) {
    x = x > 700 ? 700 : x;
    x = x < -700 ? -700 : x;
    /* Adding 1.5 * 2^52 rounds to an integer k, and leaves it in the lowest bits. */
    const double rounded = x * 0x1.71547652b82fep0 + 0x1.8p52, k = rounded - 0x1.8p52;
    const double r = (x - k * SIMD_LN2_HIGH) - k * SIMD_LN2_LOW, q = r * r;
    /* Taylor's series for |r| <= ln(2) / 2, in two chains that do not wait for each other. */
    const double even = 1. / 2 + q * (1. / 24 + q * (1. / 720 + q * (1. / 40320
        + q * (1. / 3628800 + q * (1. / 479001600)))));
    const double odd = 1. / 6 + q * (1. / 120 + q * (1. / 5040 + q * (1. / 362880
        + q * (1. / 39916800 + q * (1. / 6227020800)))));
    return (1 + (r + q * (even + r * odd))) * simd_double((simd_bits(rounded) + 1023) << 52);
}

/* log(x), for a positive, finite and normal x. */
static SIMD_INLINE double simd_log(double x) {
    /* x = 2^k m, with m within a factor of sqrt(2) of one. */
    const uint64_t biased = (simd_bits(x) + simd_bits(1.0) - simd_bits(0x1.6a09e667f3bcdp-1)) >> 52;
    const double m = simd_double(simd_bits(x) + simd_bits(1.0) - (biased << 52));
    const double k = simd_double(biased | simd_bits(0x1p52)) - (0x1p52 + 1023);
    /* log(m) = 2 atanh(s). */
    const double s = (m - 1) / (m + 1), z = s * s, q = z * z;
    const double even = 2. / 3 + q * (2. / 7 + q * (2. / 11 + q * (2. / 15 + q * (2. / 19))));
    const double odd = 2. / 5 + q * (2. / 9 + q * (2. / 13 + q * (2. / 17 + q * (2. / 21))));
    return k * SIMD_LN2_HIGH + (2 * s + (s * z * (even + z * odd) + k * SIMD_LN2_LOW));
}

#endif
