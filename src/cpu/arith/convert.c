/* Conversions of one number: F2F, F2I, I2F, I2FP and FRND. */
#include "cpu/arith/arith.h"

enum {
    OPTION_TO = OPTION_FIRST,
    OPTION_FROM = OPTION_SECOND
}; /* a Format or an Integer */

typedef enum {
    U8,
    S8,
    U16,
    S16,
    U32,
    S32,
    U64,
    S64
} Integer;

static unsigned integer_bits(Integer type)
{
    return 8U << type / 2;
}

static bool is_signed(Integer type)
{
    return type % 2;
}

static inline double round_to_whole(double value, Rounding rounding)
{
    switch (rounding) {
    case ROUND_DOWN:
        return floor(value);
    case ROUND_UP:
        return ceil(value);
    case ROUND_TO_ZERO:
        return trunc(value);
    default:
        return nearbyint(value);
    }
}

static void write_scalar(Warp *warp, const Step *step, uint32_t mask, Doubles *value)
{
    const Operand *destination = &step->insn.operands[0];
    Format format = step->options[OPTION_TO];
    Rounding rounding = step->options[OPTION_ROUNDING];
    if (format == F64) {
        EACH_LANE (i)
            if (isnan(value->lane[i]))
                value->lane[i] = as_double(double_bits(value->lane[i]) | QUIET_64);
        write_f64(warp, destination, 0, mask, value);
        return;
    }
    if (format == F32 && step->insn.op == OP_F2F && has_flag(step, FLAG_FTZ)) {
        EACH_LANE (i)
            value->lane[i] = flush_after_rounding(F32, value->lane[i], rounding);
    }
    Lanes result;
    if (format == F32 && rounding == ROUND_NEAREST) {
        EACH_LANE (i)
            result.lane[i] = canonical_bits((float)value->lane[i]);
    } else {
        EACH_LANE (i)
            result.lane[i] = narrow(format, value->lane[i], rounding);
    }
    if (step->insn.op == OP_F2F && step->options[OPTION_FROM] == F64) {
        /* The f64 unit keeps a NaN's sign and the top of its payload. */
        EACH_LANE (i) {
            if (!isnan(value->lane[i]))
                continue;
            uint32_t bits = float_bits((float)value->lane[i]);
            result.lane[i] = format == F32    ? bits
                             : format == BF16 ? bits >> 16
                                              : (bits >> 16 & 0x8000) | (bits >> 13 & 0x7fff);
        }
    }
    write_result(warp, destination, 0, mask, &result);
}

static void run_float_to_float(Warp *warp, const Step *step, uint32_t mask)
{
    Doubles value;
    read_scalar(warp, step, step->options[OPTION_FROM], &value);
    write_scalar(warp, step, mask, &value);
}

LANEWISE static void run_round(Warp *warp, const Step *step, uint32_t mask)
{
    Doubles value;
    read_scalar(warp, step, step->options[OPTION_FROM], &value);
    EACH_LANE (i)
        value.lane[i] = round_to_whole(value.lane[i], step->options[OPTION_ROUNDING]);
    write_scalar(warp, step, mask, &value);
}

LANEWISE static void run_float_to_integer(Warp *warp, const Step *step, uint32_t mask)
{
    Integer type = step->options[OPTION_TO];
    uint64_t top_bit = UINT64_C(1) << (integer_bits(type) - 1);
    uint64_t least = is_signed(type) ? -top_bit : 0,
             most = is_signed(type) ? top_bit - 1 : 2 * top_bit - 1;
    double lower = (double)(int64_t)least, upper = (double)top_bit * (is_signed(type) ? 1 : 2);
    Doubles value;
    read_scalar(warp, step, step->options[OPTION_FROM], &value);
    Lanes low, high;
    EACH_LANE (i) {
        double whole = round_to_whole(value.lane[i], step->options[OPTION_ROUNDING]);
        uint64_t bits;
        if (isnan(whole))
            bits = has_flag(step, FLAG_NTZ) ? 0 : top_bit;
        else if (whole <= lower)
            bits = least;
        else if (whole >= upper)
            bits = most;
        else
            bits = type == U64 ? (uint64_t)whole : (uint64_t)(int64_t)whole;
        low.lane[i] = (uint32_t)bits;
        high.lane[i] = (uint32_t)(bits >> 32);
    }
    write_result(warp, &step->insn.operands[0], 0, mask, &low);
    if (integer_bits(type) == 64)
        write_result(warp, &step->insn.operands[0], 1, mask, &high);
}

/* Rounded as the step says if that is the result, and otherwise to odd. */
static double from_64_bits(const Step *step, uint32_t low, uint32_t high)
{
    double upper = (step->options[OPTION_FROM] == S64 ? (double)(int32_t)high : high) * 0x1p32;
    if (step->options[OPTION_TO] != F64)
        return add_to_odd(upper, low);
    double nearest = upper + low, error = low - (nearest - upper);
    Rounding rounding = step->options[OPTION_ROUNDING];
    if (rounding == ROUND_TO_ZERO)
        rounding = nearest < 0 ? ROUND_UP : ROUND_DOWN;
    if ((rounding == ROUND_DOWN && error < 0) || (rounding == ROUND_UP && error > 0))
        return nextafter(nearest, copysign(INFINITY, error));
    return nearest;
}

static void run_integer_to_float(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *source = &step->insn.operands[1];
    Integer type = step->options[OPTION_FROM];
    unsigned width = integer_bits(type);
    Lanes spare[2];
    const Lanes *low = read_source(warp, source, 0, &spare[0]);
    Doubles value;
    if (width == 64) {
        const Lanes *high = read_source(warp, source, 1, &spare[1]);
        EACH_LANE (i)
            value.lane[i] = from_64_bits(step, low->lane[i], high->lane[i]);
    } else {
        unsigned shift = source->suffix * width % 32;
        EACH_LANE (i) {
            uint32_t at_top = low->lane[i] >> shift << (32 - width);
            value.lane[i] = is_signed(type) ? (double)((int32_t)at_top >> (32 - width))
                                            : at_top >> (32 - width);
        }
    }
    write_scalar(warp, step, mask, &value);
}

LANEWISE static void run_s32_to_f32(Warp *warp, const Step *step, uint32_t mask)
{
    Lanes spare, result;
    const Lanes *source = read_source(warp, &step->insn.operands[1], 0, &spare);
    EACH_LANE (i)
        result.lane[i] = float_bits((float)(int32_t)source->lane[i]);
    write_result(warp, &step->insn.operands[0], 0, mask, &result);
}

/* The first format in `spelling`, which is moved past it; F32 if there is none. */
static Format next_format(const char **spelling)
{
    static const char *const names[] = {
        [F16] = ".F16", [BF16] = ".BF16", [TF32] = ".TF32", [F32] = ".F32", [F64] = ".F64"};
    for (; **spelling; ++*spelling) {
        for (Format format = F16; format <= F64; format++) {
            if (!strncmp(*spelling, names[format], strlen(names[format]))) {
                ++*spelling;
                return format;
            }
        }
    }
    return F32;
}

Handler choose_conversion(Step *step)
{
    const Insn *insn = &step->insn;
    char text[INSN_TEXT_SIZE];
    insn_spelling(insn, text);
    const char *rest = text;
    Format format = next_format(&rest);
    Integer integer = WHICH(insn, "U8", "S8", "U16", "S16", "U32", "S32", "U64", "S64");
    if (integer > S64)
        integer = S32;
    step->options[OPTION_TO] = step->options[OPTION_FROM] = format;
    switch (insn->op) {
    case OP_FRND:
        return run_round;
    case OP_F2F:
        step->options[OPTION_FROM] = next_format(&rest);
        return run_float_to_float;
    case OP_F2I:
        step->options[OPTION_TO] = integer;
        return run_float_to_integer;
    default:
        step->options[OPTION_FROM] = integer;
        if (integer_bits(integer) == 64 && insn->operands[1].kind == OPERAND_IMMEDIATE)
            return NULL;
        if (integer == S32 && format == F32 && step->options[OPTION_ROUNDING] == ROUND_NEAREST)
            return run_s32_to_f32;
        return run_integer_to_float;
    }
}
