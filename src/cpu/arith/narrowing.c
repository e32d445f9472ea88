/* Saturating conversions to narrow integers: I2I, and I2IP, which packs two. */
#include "cpu/arith/arith.h"

enum {
    OPTION_BITS = OPTION_FIRST,
    OPTION_SIGNED = OPTION_SECOND
};

static uint32_t clamp(const Step *step, uint32_t bits)
{
    int32_t range = 1 << step->options[OPTION_BITS];
    int32_t least = step->options[OPTION_SIGNED] ? -range / 2 : 0;
    return (uint32_t)MIN(MAX((int32_t)bits, least), least + range - 1);
}

static void run_one(Warp *warp, const Step *step, uint32_t mask)
{
    Lanes spare, result;
    const Lanes *source = read_source(warp, &step->insn.operands[1], 0, &spare);
    EACH_LANE (i)
        result.lane[i] = clamp(step, source->lane[i]);
    write_result(warp, &step->insn.operands[0], 0, mask, &result);
}

static void run_pair(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *operands = step->insn.operands;
    uint32_t width = step->options[OPTION_BITS], field = (1U << width) - 1;
    Lanes spare[3], result;
    const Lanes *a = read_source(warp, &operands[1], 0, &spare[0]);
    const Lanes *b = read_source(warp, &operands[2], 0, &spare[1]);
    const Lanes *c = read_source(warp, &operands[3], 0, &spare[2]);
    EACH_LANE (i) {
        uint32_t above = c->lane[i] >> (operands[3].suffix ? 16 : 0);
        above = above << width | (clamp(step, a->lane[i]) & field);
        result.lane[i] = above << width | (clamp(step, b->lane[i]) & field);
    }
    write_result(warp, &operands[0], 0, mask, &result);
}

Handler choose_narrowing(Step *step)
{
    if (!has_flag(step, FLAG_SAT))
        return NULL;
    uint32_t type = WHICH(&step->insn, "U2", "S2", "U4", "S4", "U8", "S8", "U16");
    step->options[OPTION_BITS] = 2U << type / 2;
    step->options[OPTION_SIGNED] = type % 2;
    return step->insn.op == OP_I2I ? run_one : run_pair;
}
