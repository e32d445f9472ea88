/* Arithmetic on pairs of f16 or bf16. */
#include "cpu/arith/arith.h"

enum {
    OPTION_NEGATE_HIGH = OPTION_FIRST
}; /* of the second factor */

static void apply_limits(const Step *step, Format format, Doubles *value)
{
    if (!has_flag(step, FLAG_SAT | FLAG_RELU | FLAG_FTZ))
        return;
    EACH_LANE (i) {
        if (has_flag(step, FLAG_SAT))
            value->lane[i] = saturate(value->lane[i]);
        if (has_flag(step, FLAG_RELU) && value->lane[i] <= 0)
            value->lane[i] = 0;
        if (has_flag(step, FLAG_FTZ))
            value->lane[i] = flush_after_rounding(format, value->lane[i], ROUND_NEAREST);
    }
}

/* Leaves the result in `a`. Products are exact. */
static inline void compute(const Step *step, Doubles *a, const Doubles *b, const Doubles *c)
{
    Op op = step->insn.op;
    if (has_flag(step, FLAG_FMZ)) {
        EACH_LANE (i)
            a->lane[i] = a->lane[i] == 0 || b->lane[i] == 0 ? 0 : a->lane[i] * b->lane[i];
    } else if (op != OP_HADD2) {
        EACH_LANE (i)
            a->lane[i] *= b->lane[i];
    }
    if (op != OP_HMUL2) {
        const Doubles *addend = op == OP_HADD2 ? b : c;
        EACH_LANE (i)
            a->lane[i] = add_to_odd(a->lane[i], addend->lane[i]);
    }
}

LANEWISE static void run_pairs(Warp *warp, const Step *step, uint32_t mask)
{
    Format format = half_format(step);
    Doubles a[2], b[2], c[2];
    read_halves(warp, step, 1, a);
    read_halves(warp, step, 2, b);
    if (step->insn.op == OP_HFMA2)
        read_halves(warp, step, 3, c);
    if (step->options[OPTION_NEGATE_HIGH]) {
        EACH_LANE (i)
            b[1].lane[i] = -b[1].lane[i];
    }
    Lanes result = {{0}};
    for (unsigned half = 0; half < 2; half++) {
        compute(step, &a[half], &b[half], &c[half]);
        apply_limits(step, format, &a[half]);
        EACH_LANE (i)
            result.lane[i] |= narrow_half(format, a[half].lane[i]) << 16 * half;
    }
    write_result(warp, &step->insn.operands[0], 0, mask, &result);
}

LANEWISE static void run_widening(Warp *warp, const Step *step, uint32_t mask)
{
    Doubles a[2], b[2];
    read_halves(warp, step, 1, a);
    read_halves(warp, step, 2, b);
    compute(step, a, b, b);
    apply_limits(step, F32, a);
    Lanes result;
    EACH_LANE (i)
        result.lane[i] = canonical_bits((float)a[0].lane[i]);
    write_result(warp, &step->insn.operands[0], 0, mask, &result);
}

static bool is_same_in_all_lanes(const Insn *insn)
{
    for (unsigned i = 1; i < insn->operand_count; i++)
        if (!operand_is_zero(&insn->operands[i]) && insn->operands[i].kind != OPERAND_IMMEDIATE)
            return false;
    return true;
}

LANEWISE static void run_constant(Warp *warp, const Step *step, uint32_t mask)
{
    Lanes result;
    EACH_LANE (i)
        result.lane[i] = step->options[OPTION_SECOND];
    write_result(warp, &step->insn.operands[0], 0, mask, &result);
}

/* The compiler loads constants with HFMA2.MMA, often in loops, so those are worked out once. */
static Handler fold_constant(Step *step)
{
    Lanes result = {{0}};
    Step trial = *step;
    trial.insn.operands[0].reg = 0;
    run_pairs(&(Warp){.regs = &result}, &trial, ALL_LANES);
    step->options[OPTION_SECOND] = result.lane[0];
    return run_constant;
}

Handler choose_half(Step *step)
{
    const Insn *insn = &step->insn;
    const Operand *predicate = insn_operand(insn, OPERAND_PRED);
    if (insn_has(insn, "OOB") || (predicate && !is_true(*predicate)))
        return NULL;
    if (insn_has(insn, "F32"))
        return insn->op != OP_HFMA2 ? run_widening : NULL;
    /* This selector has a row of its own, so it shows only in the text. */
    char text[INSN_TEXT_SIZE];
    insn_print(step->arch, insn, 0, text);
    step->options[OPTION_NEGATE_HIGH] = strstr(text, "H0_NH1") != NULL;
    return is_same_in_all_lanes(insn) ? fold_constant(step) : run_pairs;
}

uint32_t atomic_add_halves(uint32_t a, uint32_t b, bool bf16)
{
    Format format = bf16 ? BF16 : F16;
    uint32_t sums = 0;
    for (unsigned shift = 0; shift < 32; shift += 16)
        sums |= narrow(format, add_to_odd(widen(format, a >> shift), widen(format, b >> shift)),
                       ROUND_NEAREST)
                << shift;
    return sums;
}
