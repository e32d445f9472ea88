#include "cpu/sched/apart.h"

static Uniforms shared_uniforms(const Warp *warp)
{
    Uniforms uniforms;
    memcpy(uniforms.preds, warp->upreds, sizeof uniforms.preds);
    memcpy(uniforms.regs, warp->uregs, sizeof uniforms.regs);
    return uniforms;
}

void apart_start(RunningWarp *warp, bool has_copies)
{
    Apart *apart = warp->scheduled;
    apart->has_copies = has_copies;
    apart->loaded = 0;
    EACH_ACTIVE (lane, has_copies ? ALL_LANES : 0)
        apart->copies[lane] = shared_uniforms(&warp->warp);
}

Uniforms lane_uniforms(const RunningWarp *warp, unsigned lane)
{
    const Apart *apart = warp->block->launch->scheduler->state_size ? warp->scheduled : NULL;
    return apart && apart->has_copies ? apart->copies[lane] : shared_uniforms(&warp->warp);
}

static void load_uniforms(RunningWarp *warp, uint32_t lanes)
{
    Apart *apart = warp->scheduled;
    if (!apart->has_copies || !lanes || apart->loaded == (unsigned)__builtin_ctz(lanes))
        return;
    apart->loaded = (unsigned)__builtin_ctz(lanes);
    const Uniforms *copy = &apart->copies[apart->loaded];
    memcpy(warp->warp.upreds, copy->preds, sizeof copy->preds);
    memcpy(warp->warp.uregs, copy->regs, sizeof copy->regs);
}

static void store_uniforms(RunningWarp *warp, const Insn *insn, uint32_t lanes)
{
    Apart *apart = warp->scheduled;
    for (unsigned id = regset_next(&insn->defs, FIRST_UPRED);
         apart->has_copies && id < FIRST_UREG + UNIFORM_REGISTERS;
         id = regset_next(&insn->defs, id + 1)) {
        EACH_ACTIVE (lane, lanes) {
            if (id < FIRST_UREG)
                apart->copies[lane].preds[id - FIRST_UPRED] = warp->warp.upreds[id - FIRST_UPRED];
            else
                apart->copies[lane].regs[id - FIRST_UREG] = warp->warp.uregs[id - FIRST_UREG];
        }
    }
}

uint32_t needed_lanes(const RunningWarp *warp, const Path *path)
{
    const Node *node = path->node;
    const Operand *guard = &node->step.insn.guard;
    uint32_t needed = path->lanes;
    if (!node->is_collective)
        return needed;
    uint32_t acting = guard->kind == OPERAND_PRED ? read_predicate(&warp->warp, guard) : ALL_LANES;
    EACH_ACTIVE (lane, path->lanes & acting)
        needed |= node->members == RZ ? ALL_LANES : warp->warp.regs[node->members].lane[lane];
    return needed & (path->lanes | ~node->left_out) & warp->alive;
}

void gather(RunningWarp *warp, Path *path)
{
    if (!path->node->is_collective)
        return;
    uint32_t missing = needed_lanes(warp, path);
    EACH_PATH (other, warp)
        missing &= other->node == path->node ? ~other->lanes : ALL_LANES;
    path->state = missing ? PATH_AT_COLLECTIVE : PATH_READY;
}

/* The paths stay apart, since each may be in the midst of something that counts its own lanes. */
static void pass_together(RunningWarp *warp, uint32_t lanes)
{
    for (Path *path = warp->paths, *end = path + warp->path_count; path < end; path++) {
        if (!(path->lanes & lanes))
            continue;
        if (path->lanes & ~lanes)
            add_path(warp, (Path){path->node, path->lanes & ~lanes, path->state}, false);
        *path = (Path){path->node + 1, path->lanes & lanes, PATH_READY};
    }
}

bool apart_step(RunningWarp *warp, uint32_t *lanes)
{
    const Node *node = warp->paths->node;
    const Step *step = &node->step;
    uint32_t active = warp->active =
        node->is_collective ? needed_lanes(warp, warp->paths) : warp->paths->lanes;
    warp->clock++;
    warp->executed += (uint64_t)__builtin_popcount(active);
    load_uniforms(warp, active);
    uint32_t mask = *lanes = active & read_predicate(&warp->warp, &step->insn.guard);
    load_uniforms(warp, mask);
    if (!step->run && !node->is_collective) {
        *lanes = acting_lanes(warp, &step->insn, mask);
        return false;
    }
    if (mask && step->run) {
        step->run(&warp->warp, step, mask);
        store_uniforms(warp, &step->insn, active);
    } else if (mask && step->insn.op == OP_NOP) {
        OBSERVE(warp->block->launch, lanes_meet, warp, mask);
    }
    if (node->is_collective)
        pass_together(warp, active);
    else
        warp->paths->node++;
    if (mask && step->insn.op == OP_BAR)
        pass_barrier(warp, (Path){node, mask});
    return true;
}
