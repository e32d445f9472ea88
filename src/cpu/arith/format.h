/* Binary floating-point formats, and exact passage between them and double. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef enum {
    F16,
    BF16,
    TF32,
    F32,
    F64,
    E5M2,
    E4M3
} Format;
typedef enum {
    ROUND_DOWN,
    ROUND_UP,
    ROUND_TO_ZERO,
    ROUND_NEAREST
} Rounding;

#define SIGN_32 0x80000000U
#define NAN_32 0x7fffffffU
#define ONE_32 0x3f800000U
#define SIGN_64 0x8000000000000000U
#define QUIET_64 0x0008000000000000U
#define NAN_64 0xfff8000000000000U

static inline float as_float(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double as_double(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Arithmetic in f32 has only one NaN. */
static inline uint32_t canonical_bits(float value)
{
    return isnan(value) ? NAN_32 : float_bits(value);
}

static inline uint32_t flush_f32(uint32_t bits)
{
    return bits & 0x7f800000 ? bits : bits & SIGN_32;
}

/* Clamps to [0, 1]; NaN gives 0. */
static inline double saturate(double value)
{
    return value > 1 ? 1 : value > 0 ? value : 0;
}

/* Exact. Bits above the format's are ignored, and a NaN keeps its sign and payload. */
double widen(Format format, uint64_t bits);

/* NaN gives the format's canonical one. Not for F64. A TF32 result has 19 bits. */
uint32_t narrow(Format format, double value, Rounding rounding);

double largest_finite(Format format);
int least_normal_exponent(Format format);

/* Zero, of the same sign, if `value` is subnormal in `format`. */
double flush_subnormal(Format format, double value);

/* Likewise, if it is still that small when rounded with an unbounded exponent. */
double flush_after_rounding(Format format, double value, Rounding rounding);

/* The sum, with its last bit set if it is inexact, so that narrow() does not round twice. */
static inline double add_to_odd(double a, double b)
{
    double sum = a + b;
    double from_b = sum - a;
    double error = (a - (sum - from_b)) + (b - from_b); /* NaN if the sum is not finite */
    uint64_t inexact = fabs(error) > 0 ? 1 : 0;
    uint64_t too_large = (double_bits(error) ^ double_bits(sum)) >> 63 & inexact;
    return as_double((double_bits(sum) - too_large) | inexact);
}

/* widen() for F16 and BF16, in a form that vectorises. */
static inline float widen_half(Format format, uint32_t bits)
{
    if (format == BF16)
        return as_float(bits << 16);
    uint32_t magnitude = bits & 0x7fff, subnormal = -(uint32_t)(magnitude < 0x400);
    uint32_t normal = (magnitude << 13) + ((magnitude >= 0x7c00 ? 255U - 31 : 127U - 15) << 23);
    uint32_t tiny = float_bits((float)(int32_t)magnitude * 0x1p-24F);
    return as_float((bits << 16 & SIGN_32) | (tiny & subnormal) | (normal & ~subnormal));
}

/* narrow() of a number or quiet NaN to the nearest F16 or BF16, likewise. The host rounds, in a sum
   with a power of two whose last place is the result's. */
static inline uint32_t narrow_half(Format format, double value)
{
    int32_t fraction_bits = format == BF16 ? 7 : 10, bias = format == BF16 ? 127 : 15;
    int32_t infinity = (2 * bias + 1) << fraction_bits;
    uint32_t high = (uint32_t)(double_bits(value) >> 32);
    int32_t exponent = (int32_t)(high >> 20 & 0x7ff) - 1023;
    int32_t held = exponent < 1 - bias ? 1 - bias : exponent > bias ? bias : exponent;
    double anchor = as_double((uint64_t)(held + 1023 + 52 - fraction_bits) << 52);
    uint32_t finite = (uint32_t)double_bits(fabs(value) + anchor) +
                      ((uint32_t)(held + bias - 1) << fraction_bits);
    uint32_t overflow = -(uint32_t)(exponent > bias),
             nan = -(uint32_t)((high & ~SIGN_32) > 0x7ff00000);
    uint32_t magnitude = (finite & ~overflow) | ((uint32_t)infinity & overflow);
    return (high >> 16 & 0x8000 & ~nan) | magnitude | (nan & 0x7fff);
}

/* For this thread's own arithmetic. Callers go back to ROUND_NEAREST. */
void set_host_rounding(Rounding rounding);
