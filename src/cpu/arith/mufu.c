/* The special-function unit. Results are accurate, where the hardware's come from tables. */
#include "cpu/arith/arith.h"

enum {
    OPTION_FUNCTION = OPTION_FIRST,
    OPTION_FORMAT = OPTION_SECOND
};

typedef enum {
    COS,
    SIN,
    EX2,
    LG2,
    RCP,
    RSQ,
    SQRT,
    TANH
} Special;

/* The hardware cuts an angle to 25 bits after the point, so the sine of a tiny one is zero. */
static double part_of_turn(double turns)
{
    return floor((fabs(turns) - floor(fabs(turns))) * 0x1p25) * 0x1p-25;
}

/* Folded into the first quadrant, so that the zeros are exact. A half turn gives -0. */
static double sine_of_turns(double turns)
{
    double part = turns - floor(turns), in_half = part < 0.5 ? part : part - 0.5;
    double magnitude = sin(2 * M_PI * (in_half > 0.25 ? 0.5 - in_half : in_half));
    return part < 0.5 ? magnitude : -magnitude;
}

static double evaluate(Special function, double x)
{
    switch (function) {
    case COS:
        return sine_of_turns(part_of_turn(x) + 0.25);
    case SIN:
        return copysign(1, x) * sine_of_turns(part_of_turn(x));
    case EX2:
        return exp2(x);
    case LG2:
        return log2(x);
    case RCP:
        return 1 / x;
    case RSQ:
        return 1 / sqrt(x);
    case SQRT:
        return sqrt(x);
    default:
        return tanh(x);
    }
}

LANEWISE static void run_f32(Warp *warp, const Step *step, uint32_t mask)
{
    Special function = step->options[OPTION_FUNCTION];
    bool flush = function != TANH;
    Lanes spare, result;
    const Lanes *x = read_f32(warp, &step->insn.operands[1], flush, &spare);
    if (function == RCP) {
        EACH_LANE (i)
            result.lane[i] = canonical_bits(1 / as_float(x->lane[i]));
    } else if (function == RSQ) {
        EACH_LANE (i)
            result.lane[i] = canonical_bits((float)evaluate(RSQ, as_float(x->lane[i])));
    } else {
        EACH_LANE (i)
            result.lane[i] = canonical_bits((float)evaluate(function, as_float(x->lane[i])));
    }
    if (flush) {
        EACH_LANE (i)
            result.lane[i] = flush_f32(result.lane[i]);
    }
    write_result(warp, &step->insn.operands[0], 0, mask, &result);
}

static void run_half(Warp *warp, const Step *step, uint32_t mask)
{
    Special function = step->options[OPTION_FUNCTION];
    Format format = step->options[OPTION_FORMAT];
    Doubles x;
    read_scalar(warp, step, format, &x);
    Lanes result;
    EACH_LANE (i) {
        double value = evaluate(function, x.lane[i]);
        if (format == BF16 && function != TANH)
            value = flush_subnormal(format, value);
        else if (function == EX2 && format == F16 &&
                 value < 0x1p-24) /* never rounds up to a subnormal */
            value = 0;
        result.lane[i] = narrow(format, value, ROUND_NEAREST);
    }
    write_result(warp, &step->insn.operands[0], 0, mask, &result);
}

static void run_high_word(Warp *warp, const Step *step, uint32_t mask)
{
    Lanes spare, result;
    const Lanes *high = read_signed(warp, &step->insn.operands[1], 0, SIGN_32, &spare);
    EACH_LANE (i) {
        double x = flush_subnormal(F64, as_double((uint64_t)high->lane[i] << 32));
        double value = flush_subnormal(F64, evaluate(step->options[OPTION_FUNCTION], x));
        result.lane[i] = isnan(value) ? NAN_32 : (uint32_t)(double_bits(value) >> 32);
    }
    write_result(warp, &step->insn.operands[0], 0, mask, &result);
}

Handler choose_mufu(Step *step)
{
    const Insn *insn = &step->insn;
    if (insn_has(insn, "RCP64H") || insn_has(insn, "RSQ64H")) {
        step->options[OPTION_FUNCTION] = insn_has(insn, "RCP64H") ? RCP : RSQ;
        return run_high_word;
    }
    step->options[OPTION_FUNCTION] = WHICH(insn, "COS", "SIN", "EX2", "LG2", "RCP", "RSQ", "SQRT");
    step->options[OPTION_FORMAT] = insn_has(insn, "BF16") ? BF16 : F16;
    return insn_has(insn, "F16") || insn_has(insn, "BF16") ? run_half : run_f32;
}
