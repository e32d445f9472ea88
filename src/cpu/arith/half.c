/* Arithmetic on pairs of f16 or bf16. */
#include "cpu/arith/arith.h"

enum {
    OPTION_NEGATE_HIGH = OPTION_FIRST
}; /* of the second factor */

static double product(const Step *step, double a, double b)
{
    return has_flag(step, FLAG_FMZ) && (a == 0 || b == 0) ? 0 : a * b;
}

static uint32_t finish(const Step *step, Format format, double value)
{
    if (has_flag(step, FLAG_SAT))
        value = saturate(value);
    if (has_flag(step, FLAG_RELU) && value <= 0)
        value = 0;
    uint32_t bits = narrow(format, value, ROUND_NEAREST);
    if (has_flag(step, FLAG_FTZ))
        bits = narrow(format, flush_subnormal(format, widen(format, bits)), ROUND_NEAREST);
    return bits;
}

static void run_pairs(Warp *warp, const Step *step, uint32_t mask)
{
    Op op = step->insn.op;
    Doubles a[2], b[2], c[2];
    read_halves(warp, step, 1, a);
    read_halves(warp, step, 2, b);
    if (op == OP_HFMA2)
        read_halves(warp, step, 3, c);
    Lanes result = {{0}};
    for (unsigned half = 0; half < 2; half++) {
        bool negate = half && step->options[OPTION_NEGATE_HIGH];
        EACH_LANE (i) {
            double x = a[half].lane[i], y = negate ? -b[half].lane[i] : b[half].lane[i];
            double value = op == OP_HADD2 ? add_to_odd(x, y) : product(step, x, y);
            if (op == OP_HFMA2)
                value = add_to_odd(value, c[half].lane[i]);
            result.lane[i] |= finish(step, half_format(step), value) << 16 * half;
        }
    }
    write_result(warp, &step->insn.operands[0], 0, mask, &result);
}

static void run_widening_add(Warp *warp, const Step *step, uint32_t mask)
{
    Doubles a[2], b[2];
    read_halves(warp, step, 1, a);
    read_halves(warp, step, 2, b);
    Lanes result;
    EACH_LANE (i)
        result.lane[i] = finish(step, F32, a[0].lane[i] + b[0].lane[i]);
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
        return insn->op == OP_HADD2 ? run_widening_add : NULL;
    /* This selector has a row of its own, so it shows only in the text. */
    char text[INSN_TEXT_SIZE];
    insn_print(arch_find(90), insn, 0, text);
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
