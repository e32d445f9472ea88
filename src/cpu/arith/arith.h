/* What the floating-point instructions share: their modifiers, and sources with signs applied. */
#pragma once

#include "cpu/arith/format.h"
#include "cpu/warp.h"

/* Step.options. The last two mean what each file says. */
enum {
    OPTION_FLAGS,
    OPTION_ROUNDING,
    OPTION_FIRST,
    OPTION_SECOND
};

enum {
    FLAG_FTZ = 1 << 0,
    FLAG_FMZ = 1 << 1, /* zero times anything is zero; comes with FLAG_FTZ */
    FLAG_SAT = 1 << 2,
    FLAG_RELU = 1 << 3,
    FLAG_BF16 = 1 << 4,
    FLAG_NAN = 1 << 5,
    FLAG_XORSIGN = 1 << 6,
    FLAG_SATFINITE = 1 << 7,
    FLAG_NTZ = 1 << 8, /* NaN to zero */
    FLAG_BF = 1 << 9,  /* true is 1.0 */
    FLAG_H_AND = 1 << 10,
};

/* Sets OPTION_FLAGS and OPTION_ROUNDING. */
void decode_common_modifiers(Step *step);

/* Each gives null for an instruction that it does not implement. */
Handler choose_single(Step *step);
Handler choose_double(Step *step);
Handler choose_half(Step *step);
Handler choose_comparison(Step *step);
Handler choose_conversion(Step *step);
Handler choose_packing(Step *step);
Handler choose_narrowing(Step *step);
Handler choose_mufu(Step *step);
Handler choose_split(Step *step);

/* Helpers must be inlined before the handler is cloned, or they would run without AVX2. */
#ifdef __clang__ /* which refuses the two attributes together */
#define LANEWISE VECTORISED
#else
#define LANEWISE VECTORISED __attribute__((flatten))
#endif

typedef struct {
    _Alignas(64) double lane[LANES];
} Doubles;

static inline bool has_flag(const Step *step, uint32_t flag)
{
    return step->options[OPTION_FLAGS] & flag;
}

static inline Format half_format(const Step *step)
{
    return has_flag(step, FLAG_BF16) ? BF16 : F16;
}

/* Register `word` of a source, with |x| and -x applied to the bits in `signs`. */
static inline const Lanes *read_signed(const Warp *warp, const Operand *source, unsigned word,
                                       uint32_t signs, Lanes *spare)
{
    const Lanes *raw = read_source(warp, source, word, spare);
    if (!source->absolute && !source->negated)
        return raw;
    uint32_t keep = source->absolute ? ~signs : UINT32_MAX, flip = source->negated ? signs : 0;
    EACH_LANE (i)
        spare->lane[i] = (raw->lane[i] & keep) ^ flip;
    return spare;
}

static inline const Lanes *read_f32(const Warp *warp, const Operand *source, bool flush,
                                    Lanes *spare)
{
    const Lanes *value = read_signed(warp, source, 0, SIGN_32, spare);
    if (!flush)
        return value;
    EACH_LANE (i)
        spare->lane[i] = flush_f32(value->lane[i]);
    return spare;
}

/* The double in registers `word` and `word + 1`. A NaN keeps its sign under |x| and -x. */
static inline void read_f64(const Warp *warp, const Operand *source, unsigned word, Doubles *value)
{
    Lanes spare[2];
    const Lanes *low = source->kind == OPERAND_IMMEDIATE
                           ? &zero_lanes
                           : read_source(warp, source, word, &spare[0]);
    const Lanes *high = read_source(warp, source, word + 1, &spare[1]);
    EACH_LANE (i)
        value->lane[i] = as_double((uint64_t)high->lane[i] << 32 | low->lane[i]);
    if (!source->absolute && !source->negated)
        return;
    uint64_t keep = source->absolute ? ~SIGN_64 : UINT64_MAX, flip = source->negated ? SIGN_64 : 0;
    EACH_LANE (i) {
        double raw = value->lane[i];
        value->lane[i] = isnan(raw) ? raw : as_double((double_bits(raw) & keep) ^ flip);
    }
}

static inline void write_f64(Warp *warp, const Operand *result, unsigned word, uint32_t mask,
                             const Doubles *value)
{
    Lanes low, high;
    EACH_LANE (i) {
        low.lane[i] = (uint32_t)double_bits(value->lane[i]);
        high.lane[i] = (uint32_t)(double_bits(value->lane[i]) >> 32);
    }
    write_result(warp, result, word, mask, &low);
    write_result(warp, result, word + 1, mask, &high);
}

/* Both halves of operand `index`, low first, with its selector, signs and FTZ applied. */
void read_halves(const Warp *warp, const Step *step, unsigned index, Doubles halves[2]);

/* Operand 1 as one number of `format`, with its selector, signs and FTZ applied. */
void read_scalar(const Warp *warp, const Step *step, Format format, Doubles *value);

/* a * b + c with the hardware's choice of NaN, in the host's rounding mode. */
double fused_f64(double a, double b, double c);
