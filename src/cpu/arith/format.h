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

/* The sum, with its last bit set if it is inexact, so that narrow() does not round twice. */
double add_to_odd(double a, double b);

/* For this thread's own arithmetic. Callers go back to ROUND_NEAREST. */
void set_host_rounding(Rounding rounding);
