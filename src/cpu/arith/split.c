/* Instructions that do the work of two plain ones, and run as those. */
#include "cpu/arith/arith.h"
#include "sass/table/operands.h"

static void run_plain(Warp *warp, const Step *step, const Insn *insn, uint32_t mask)
{
    Step plain = {.arch = step->arch, .insn = *insn};
    if (prepare_float(&plain))
        plain.run(warp, &plain, mask);
}

/* The second half must see the registers as they were. */
static void run_halves(Warp *warp, const Step *step, uint32_t mask)
{
    unsigned low = step->insn.operands[0].reg;
    if (low == RZ)
        return;
    Insn first = insn_half(step->arch, &step->insn, 0),
         second = insn_half(step->arch, &step->insn, 1);
    Lanes before = warp->regs[low];
    run_plain(warp, step, &first, mask);
    Lanes after = warp->regs[low];
    warp->regs[low] = before;
    run_plain(warp, step, &second, mask);
    warp->regs[low] = after;
}

static void run_extreme_of_three(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *operands = step->insn.operands;
    Lanes values[3];
    Warp aside = *warp;
    aside.regs = values;
    Insn insn = step->insn;
    insn.op = OP_FMNMX;
    insn.operand_count = 4;
    insn.operands[0] = insn.operands[1] = reg(0);
    insn.operands[3] = operands[4];
    for (unsigned i = 0; i < 3; i++)
        values[i] = *read_f32(warp, &operands[1 + i], false, &values[i]);
    for (unsigned i = 1; i < 3; i++) {
        insn.operands[2] = reg(i);
        run_plain(&aside, step, &insn, ALL_LANES);
    }
    write_result(warp, &operands[0], 0, mask, &values[0]);
}

Handler choose_split(Step *step)
{
    return step->insn.op == OP_FMNMX3 ? run_extreme_of_three : run_halves;
}
