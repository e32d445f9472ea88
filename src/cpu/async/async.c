/* Hands each of Hopper's instructions to its part, and keeps the pool of registers. */
#include "cpu/async/backlog.h"

/* A warp gets only what others have given back. The compiler's loop asks again. */
static void resize_registers(Warp *warp, const Step *step, uint32_t mask)
{
    RunningWarp *own = running(warp);
    ThreadBlock *block = own->block;
    const Operand *granted = insn_operand(&step->insn, OPERAND_UPRED);
    uint32_t wanted = (uint32_t)last_operand(&step->insn)->value, taken = wanted;
    for (const RunningWarp *other = block->warps; other < block->warps + block->warp_count; other++)
        taken += other == own ? 0 : other->owned_registers;
    bool fits = !granted || taken <= block->warp_count * first_registers(block->launch);
    block->has_resized_registers = true;
    if (fits)
        own->owned_registers = wanted;
    if (granted)
        write_predicate(warp, granted, mask, fits ? ALL_LANES : 0);
    own->waits_in_vain |= !fits;
}

static void manage_cache(Warp *warp, const Step *step, uint32_t mask)
{
    (void)warp, (void)step, (void)mask;
}

static Handler choose(Step *step)
{
    const Insn *insn = &step->insn;
    if (is_group_product(insn))
        return prepare_product(step);
    if (starts_deferred(insn))
        return prepare_copy(step);
    switch (insn->op) {
    case OP_SYNCS:
    case OP_ARRIVES:
        return prepare_mbarrier(step);
    case OP_UTMACMDFLUSH:
        return commit_copies;
    case OP_USETMAXREG:
        return resize_registers;
    case OP_UTMACCTL: /* a tensor map is read anew for each copy */
    case OP_UTMAPF:
    case OP_UBLKPF:
        return manage_cache;
    default:
        return NULL;
    }
}

bool prepare_async(Step *step)
{
    step->run = step->arch->sm == HOPPER_SM ? choose(step) : NULL;
    return step->run;
}

bool starts_deferred(const Insn *insn)
{
    Op op = insn->op;
    return op == OP_UBLKCP || op == OP_UBLKRED || op == OP_UTMALDG || op == OP_UTMASTG ||
           op == OP_UTMAREDG || op == OP_STAS || op == OP_REDAS || is_group_product(insn);
}

void note_exit(RunningWarp *warp)
{
    ThreadBlock *block = warp->block;
    if (block->backlog)
        products_advance(warp);
    if (!block->live_warps)
        copies_finish(block);
    if (block->launch->grid->cluster[0])
        cluster_advance(block);
}
