/* Arithmetic in f32. */
#include "cpu/arith/arith.h"

#define LEAST_NORMAL 0x00800000U

enum {
    OPTION_SCALE = OPTION_FIRST
}; /* the bits of FMUL's power of two */

static inline float compute(Op op, uint32_t a, uint32_t b, uint32_t c)
{
    if (op == OP_FADD)
        return as_float(a) + as_float(b);
    if (op == OP_FMUL)
        return as_float(a) * as_float(b);
    return fmaf(as_float(a), as_float(b), as_float(c));
}

static inline void run_plain(Warp *warp, const Step *step, uint32_t mask, Op op)
{
    const Operand *operands = step->insn.operands;
    Lanes spare[3], result;
    const Lanes *a = read_f32(warp, &operands[1], false, &spare[0]);
    const Lanes *b = read_f32(warp, &operands[2], false, &spare[1]);
    const Lanes *c = op == OP_FFMA ? read_f32(warp, &operands[3], false, &spare[2]) : b;
    EACH_LANE (i)
        result.lane[i] = canonical_bits(compute(op, a->lane[i], b->lane[i], c->lane[i]));
    write_result(warp, &operands[0], 0, mask, &result);
}

LANEWISE static void run_add(Warp *warp, const Step *step, uint32_t mask)
{
    run_plain(warp, step, mask, OP_FADD);
}

LANEWISE static void run_multiply(Warp *warp, const Step *step, uint32_t mask)
{
    run_plain(warp, step, mask, OP_FMUL);
}

LANEWISE static void run_fused(Warp *warp, const Step *step, uint32_t mask)
{
    run_plain(warp, step, mask, OP_FFMA);
}

/* A function of its own, so that the arithmetic stays between the changes of rounding mode. */
LANEWISE static void compute_lanes(const Step *step, const Lanes *a, const Lanes *b, const Lanes *c,
                                   Lanes *restrict result)
{
    double scale = as_float(step->options[OPTION_SCALE]);
    if (step->insn.op == OP_FADD) {
        EACH_LANE (i)
            result->lane[i] = canonical_bits(compute(OP_FADD, a->lane[i], b->lane[i], 0));
    } else if (step->insn.op == OP_FMUL) {
        EACH_LANE (i)
            result->lane[i] =
                canonical_bits((float)(scale * as_float(a->lane[i]) * as_float(b->lane[i])));
    } else {
        EACH_LANE (i)
            result->lane[i] = canonical_bits(compute(OP_FFMA, a->lane[i], b->lane[i], c->lane[i]));
    }
}

/* FTZ rounds with an unbounded exponent before it flushes, so a result that reached the least
   normal number only through the subnormals' coarser rounding becomes zero. */
static void flush_rounded_up(const Step *step, const Lanes *a, const Lanes *b, const Lanes *c,
                             Lanes *result)
{
    Lanes twice_a, twice_c, twice_result;
    EACH_LANE (i) {
        twice_a.lane[i] = float_bits(2 * as_float(a->lane[i]));
        twice_c.lane[i] = float_bits(2 * as_float(c->lane[i]));
    }
    compute_lanes(step, &twice_a, b, &twice_c, &twice_result);
    EACH_LANE (i)
        if ((result->lane[i] & ~SIGN_32) == LEAST_NORMAL &&
            twice_result.lane[i] == result->lane[i] + LEAST_NORMAL - 1)
            result->lane[i] &= SIGN_32;
}

LANEWISE static void run_modified(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *operands = step->insn.operands;
    bool flush = has_flag(step, FLAG_FTZ);
    Lanes spare[3], result;
    const Lanes *a = read_f32(warp, &operands[1], flush, &spare[0]);
    const Lanes *b = read_f32(warp, &operands[2], flush, &spare[1]);
    const Lanes *c = step->insn.op == OP_FFMA ? read_f32(warp, &operands[3], flush, &spare[2]) : b;
    if (has_flag(step, FLAG_FMZ)) {
        /* Flushing has put both factors in their spares. */
        EACH_LANE (i)
            if (!(a->lane[i] & ~SIGN_32) || !(b->lane[i] & ~SIGN_32))
                spare[0].lane[i] = spare[1].lane[i] = 0;
    }
    Rounding rounding = step->options[OPTION_ROUNDING];
    if (rounding != ROUND_NEAREST)
        set_host_rounding(rounding);
    compute_lanes(step, a, b, c, &result);
    if (flush) {
        uint32_t borderline = 0;
        EACH_LANE (i) {
            borderline |= (result.lane[i] & ~SIGN_32) == LEAST_NORMAL;
            result.lane[i] = flush_f32(result.lane[i]);
        }
        if (borderline && step->insn.op != OP_FADD)
            flush_rounded_up(step, a, b, c, &result);
    }
    if (rounding != ROUND_NEAREST)
        set_host_rounding(ROUND_NEAREST);
    if (has_flag(step, FLAG_SAT)) {
        EACH_LANE (i)
            result.lane[i] = result.lane[i] >= NAN_32 ? 0 : MIN(result.lane[i], ONE_32);
    }
    write_result(warp, &operands[0], 0, mask, &result);
}

LANEWISE static void run_select(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *operands = step->insn.operands;
    Lanes spare[2], result;
    const Lanes *a = read_f32(warp, &operands[1], has_flag(step, FLAG_FTZ), &spare[0]);
    const Lanes *b = read_f32(warp, &operands[2], has_flag(step, FLAG_FTZ), &spare[1]);
    uint32_t first = read_predicate(warp, &operands[3]);
    EACH_LANE (i) {
        uint32_t picked = -(first >> i & 1);
        result.lane[i] = (a->lane[i] & picked) | (b->lane[i] & ~picked);
    }
    write_result(warp, &operands[0], 0, mask, &result);
}

/* True where the reciprocal, the quotient or the remainder of a / b could leave the normal range.
 */
LANEWISE static void run_division_check(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *operands = step->insn.operands;
    Lanes spare[2];
    const Lanes *a = read_source(warp, &operands[1], 0, &spare[0]);
    const Lanes *b = read_source(warp, &operands[2], 0, &spare[1]);
    uint32_t unsafe = 0;
    EACH_LANE (i) {
        int dividend = (int)(a->lane[i] >> 23 & 0xff) - 127,
            divisor = (int)(b->lane[i] >> 23 & 0xff) - 127;
        int quotient = dividend - divisor;
        unsafe |= (uint32_t)((dividend <= -103) | (dividend >= 128) | (divisor <= -126) |
                             (divisor >= 125) | (quotient <= -125) | (quotient >= 127))
                  << i;
    }
    write_predicate(warp, &operands[0], mask, unsafe);
}

Handler choose_single(Step *step)
{
    static const float scales[] = {0.125F, 0.25F, 0.5F, 2, 4, 8, 1};
    Op op = step->insn.op;
    if (op == OP_FSEL)
        return run_select;
    if (op == OP_FCHK)
        return run_division_check;
    step->options[OPTION_SCALE] =
        float_bits(scales[WHICH(&step->insn, "D8", "D4", "D2", "M2", "M4", "M8")]);
    if (step->options[OPTION_FLAGS] || step->options[OPTION_ROUNDING] != ROUND_NEAREST ||
        step->options[OPTION_SCALE] != ONE_32)
        return run_modified;
    return op == OP_FADD ? run_add : op == OP_FMUL ? run_multiply : run_fused;
}

uint32_t atomic_add_f32(uint32_t a, uint32_t b, bool flush)
{
    if (flush)
        return flush_f32(canonical_bits(compute(OP_FADD, flush_f32(a), flush_f32(b), 0)));
    return canonical_bits(compute(OP_FADD, a, b, 0));
}
