/* The sites and the code of --screen. */
#pragma once

#include "tools/fp/probes/analysis.h"

/* The values that can share a summary. */
typedef enum {
    FAMILY_F32,
    FAMILY_F16,
    FAMILY_BF16,
    FAMILY_F32_INF, /* which passes over a NaN */
    /* The high words of doubles are compared as integers, for each sign by itself. Where
       one instruction can first shift the sign out, the first of these takes both. */
    FAMILY_F64_POSITIVE,
    FAMILY_F64_NEGATIVE,
    FAMILY_COUNT
} FpFamily;

static inline bool screen_drops_sign(const Arch *arch)
{
    return arch->sm == 90;
}

static inline uint64_t screen_shape(FpSignal signal, FpFamily family)
{
    _Static_assert((SIGNAL_COUNT - 1) * FAMILY_COUNT <= 64, "a group has a bit for each");
    return (uint64_t)(signal - 1) * FAMILY_COUNT + family;
}

/* The format of a tally's summary; none for one of doubles. */
static inline FpFormat screen_summary_format(const Site *site)
{
    static const FpFormat formats[FAMILY_COUNT] = {FP_F32, FP_F16, FP_BF16, FP_F32};
    return formats[site->shape % FAMILY_COUNT];
}

/* A function or a division gives a NaN for a NaN, which a later place then sees if it matters. */
static inline bool screen_passes_nan(FpTag tag)
{
    return tag.operation == FP_FUNCTION || tag.operation == FP_DIVIDE ||
           tag.operation == FP_RSQRT || tag.operation == FP_EXP || tag.exponential;
}

Selection screen_select(Job *job, const Program *program, const Liveness *liveness,
                        const void *settings);
