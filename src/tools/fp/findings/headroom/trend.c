#include "tools/fp/findings/headroom/trend.h"

#include <math.h>

enum {
    HORIZON = 6, /* in the distances between points */
    UNEVENNESS = 4,
    STEEPEST_BITS = 24, /* beyond that, a kernel is being given unrelated data */
    /* Healthy training also starts with growth, but far below these. */
    NEAR_BITS_F16 = 6,
    NEAR_BITS_WIDE = 88,
    SQUARE_BITS = 64
};

static int largest_exponent(FpFormat format)
{
    return 1 << (fp_layouts[format].exponent_bits - 1);
}

double level_magnitude(uint32_t level, FpFormat format)
{
    uint32_t cut = level - fp_level_bias(format), field = cut / FP_LEVELS_PER_BIT;
    double mantissa = (field > 0) + (double)(cut % FP_LEVELS_PER_BIT) / FP_LEVELS_PER_BIT;
    return ldexp(mantissa, (int)MAX(field, 1) + 1 - largest_exponent(format));
}

double level_headroom(uint32_t level, FpFormat format)
{
    return largest_exponent(format) - log2(level_magnitude(level, format));
}

/* One leap is no trend: the rises must be alike, and the middle one counts. */
static Outlook outlook_of(const TrendPoint *points, FpFormat format)
{
    int32_t sum = 0, least = INT32_MAX, most = 0;
    for (unsigned i = 1; i < TREND_POINTS; i++) {
        int32_t rise = (int32_t)(points[i - 1].level - points[i].level);
        sum += rise;
        least = MIN(least, rise);
        most = MAX(most, rise);
    }
    TrendPoint from = points[TREND_POINTS - 1], to = points[0];
    double bits = level_headroom(to.level, format);
    double rate = (double)(sum - least - most) / FP_LEVELS_PER_BIT;
    bool is_for_squares = format != FP_F16 && bits > SQUARE_BITS;
    double room = bits - (is_for_squares ? SQUARE_BITS : 0);
    if (from.level <= fp_level_bias(format) || least <= 0 || most > UNEVENNESS * least ||
        rate > STEEPEST_BITS || room > HORIZON * rate || to.time <= from.time ||
        bits > (format == FP_F16 ? NEAR_BITS_F16 : NEAR_BITS_WIDE))
        return (Outlook){0};
    double left = room * FP_LEVELS_PER_BIT / sum * (double)(to.time - from.time);
    return (Outlook){from, to, (uint64_t)fmin(fmax(left, 1), 1e15), is_for_squares};
}

Outlook trend_add(Trend *trend, uint64_t period, uint64_t time, uint32_t level, FpFormat format)
{
    Outlook outlook = {0};
    for (unsigned scale = 0; scale < TREND_SCALES; scale++) {
        TrendPoint *points = trend->scales[scale], point = {period >> 2 * scale, time, level};
        if (points->level && point.stretch > points->stretch)
            memmove(points + 1, points, (TREND_POINTS - 1) * sizeof *points);
        else if (points->level && (point.stretch < points->stretch || level <= points->level))
            continue;
        *points = point;
        outlook = outlook.time_left ? outlook : outlook_of(points, format);
    }
    return outlook;
}
