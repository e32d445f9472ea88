/* Arithmetic in f64. */
#include "cpu/arith/arith.h"

/* The NaN of an operation on these sources. The host's choice depends on the compiler's. */
static double chosen_nan(double a, double b, double c)
{
    double source = isnan(b) ? b : isnan(c) ? c : a;
    return as_double(isnan(source) ? double_bits(source) | QUIET_64 : NAN_64);
}

static inline double compute(Op op, double a, double b, double c)
{
    return op == OP_DADD ? a + b : op == OP_DMUL ? a * b : fma(a, b, c);
}

static inline void run_lanes(Warp *warp, const Step *step, uint32_t mask, Op op)
{
    const Operand *operands = step->insn.operands;
    Doubles a, b, addend, result;
    read_f64(warp, &operands[1], 0, &a);
    read_f64(warp, &operands[2], 0, &b);
    if (op == OP_DFMA)
        read_f64(warp, &operands[3], 0, &addend);
    const Doubles *c = op == OP_DFMA ? &addend : &b;
    uint64_t any_nan = 0;
    EACH_LANE (i) {
        result.lane[i] = compute(op, a.lane[i], b.lane[i], c->lane[i]);
        any_nan |= isnan(result.lane[i]) ? UINT64_MAX : 0;
    }
    if (any_nan) {
        EACH_LANE (i)
            if (isnan(result.lane[i]))
                result.lane[i] = chosen_nan(a.lane[i], b.lane[i], c->lane[i]);
    }
    write_f64(warp, &operands[0], 0, mask, &result);
}

LANEWISE static void run_add(Warp *warp, const Step *step, uint32_t mask)
{
    run_lanes(warp, step, mask, OP_DADD);
}

LANEWISE static void run_multiply(Warp *warp, const Step *step, uint32_t mask)
{
    run_lanes(warp, step, mask, OP_DMUL);
}

LANEWISE static void run_fused(Warp *warp, const Step *step, uint32_t mask)
{
    run_lanes(warp, step, mask, OP_DFMA);
}

static Handler plain_handler(Op op)
{
    return op == OP_DADD ? run_add : op == OP_DMUL ? run_multiply : run_fused;
}

static void run_directed(Warp *warp, const Step *step, uint32_t mask)
{
    set_host_rounding(step->options[OPTION_ROUNDING]);
    plain_handler(step->insn.op)(warp, step, mask);
    set_host_rounding(ROUND_NEAREST);
}

Handler choose_double(Step *step)
{
    return step->options[OPTION_ROUNDING] == ROUND_NEAREST ? plain_handler(step->insn.op)
                                                           : run_directed;
}

double fused_f64(double a, double b, double c)
{
    double result = fma(a, b, c);
    return isnan(result) ? chosen_nan(a, b, c) : result;
}

uint64_t atomic_add_f64(uint64_t a, uint64_t b)
{
    /* Memory's adder passes a NaN on as it is, even a signalling one. */
    if (isunordered(as_double(a), as_double(b)))
        return isnan(as_double(b)) ? b : a;
    return double_bits(fused_f64(as_double(a), 1, as_double(b)));
}
