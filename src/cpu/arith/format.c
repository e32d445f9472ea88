#include "cpu/arith/format.h"

#include <fenv.h>

typedef struct {
    int exponent_bits, fraction_bits;
    uint32_t largest; /* finite, as bits */
} Layout;

static const Layout layouts[] = {
    [F16] = {5, 10, 0x7bff},     [BF16] = {8, 7, 0x7f7f}, [TF32] = {8, 10, 0x3fbff},
    [F32] = {8, 23, 0x7f7fffff}, [F64] = {11, 52, 0},     [E5M2] = {5, 2, 0x7b},
    [E4M3] = {4, 3, 0x7e},
};

static double power_of_two(int exponent)
{
    return as_double((uint64_t)(exponent + 1023) << 52);
}

int least_normal_exponent(Format format)
{
    return 2 - (1 << (layouts[format].exponent_bits - 1));
}

double widen(Format format, uint64_t bits)
{
    if (format == F64)
        return as_double(bits);
    Layout layout = layouts[format];
    int width = layout.exponent_bits + layout.fraction_bits;
    uint64_t sign = (bits >> width & 1) << 63;
    uint64_t magnitude = bits & ((UINT64_C(1) << width) - 1);
    uint64_t implied = UINT64_C(1) << layout.fraction_bits;
    uint64_t fraction = magnitude & (implied - 1);
    if (magnitude > layout.largest)
        return as_double(sign | UINT64_C(0x7ff) << 52 | fraction << (52 - layout.fraction_bits));
    int exponent = (int)(magnitude >> layout.fraction_bits);
    int scale =
        least_normal_exponent(format) - layout.fraction_bits + (exponent ? exponent - 1 : 0);
    double value =
        (double)(int64_t)(exponent ? fraction | implied : fraction) * power_of_two(scale);
    return as_double(sign | double_bits(value));
}

uint32_t narrow(Format format, double value, Rounding rounding)
{
    Layout layout = layouts[format];
    uint32_t sign_bit = 1U << (layout.exponent_bits + layout.fraction_bits);
    if (isnan(value))
        return sign_bit - 1;
    uint64_t bits = double_bits(value);
    uint32_t sign = bits & SIGN_64 ? sign_bit : 0;
    if (isinf(value))
        return sign | (layout.largest + 1);
    if (value == 0)
        return sign;

    int above_least = (int)(bits >> 52 & 0x7ff) - 1023 - least_normal_exponent(format);
    int dropped = 52 - layout.fraction_bits - (above_least < 0 ? above_least : 0);
    dropped = dropped > 60 ? 60 : dropped;
    uint64_t significand = (bits & (2 * QUIET_64 - 1)) | 2 * QUIET_64;
    uint64_t unit = UINT64_C(1) << dropped;
    bool away = rounding == (sign ? ROUND_DOWN : ROUND_UP);
    if (rounding == ROUND_NEAREST)
        significand += unit / 2 - 1 + (significand >> dropped & 1);
    else if (away)
        significand += unit - 1;

    /* The leading bit carries into the exponent. */
    uint64_t magnitude = significand >> dropped;
    if (above_least > 0)
        magnitude += (uint64_t)above_least << layout.fraction_bits;
    if (magnitude > layout.largest)
        magnitude = layout.largest + (away || rounding == ROUND_NEAREST);
    return sign | (uint32_t)magnitude;
}

double largest_finite(Format format)
{
    return widen(format, layouts[format].largest);
}

double flush_subnormal(Format format, double value)
{
    return fabs(value) < power_of_two(least_normal_exponent(format)) ? copysign(0, value) : value;
}

double flush_after_rounding(Format format, double value, Rounding rounding)
{
    double rounded = widen(format, narrow(format, 2 * value, rounding)) / 2;
    return flush_subnormal(format, rounded) == 0 ? copysign(0, value) : value;
}

void set_host_rounding(Rounding rounding)
{
    static const int modes[] = {FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST};
    fesetround(modes[rounding]);
}
