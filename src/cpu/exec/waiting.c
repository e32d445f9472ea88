/* Lanes that wait for one another, and warps that wait at their block's barriers. */
#include "cpu/exec/control.h"

/* Groups with different masks may go on together, and have still met only within themselves. */
static void observe_meetings(RunningWarp *warp, uint32_t lanes)
{
    EACH_PATH (path, warp) {
        while (path->lanes & lanes) {
            unsigned first = (unsigned)__builtin_ctz(path->lanes & lanes);
            uint32_t group = (named_lanes(warp, path, first) | 1U << first) & lanes;
            OBSERVE(warp->block->launch, lanes_meet, warp, group);
            lanes &= ~group;
        }
    }
}

void release(RunningWarp *warp, uint32_t lanes)
{
    if (warp->block->launch->observer)
        observe_meetings(warp, lanes & lanes_in(warp, PATH_AT_WARPSYNC));
    Path waiting[LANES];
    unsigned count = warp->path_count;
    memcpy(waiting, warp->paths, count * sizeof *waiting);
    warp->path_count = 0;
    for (Path *path = waiting; path < waiting + count; path++) {
        if (path->lanes & lanes && path->state == PATH_AT_BSYNC)
            warp->convergence[last_operand(insn_of(path))->value] &= ~path->lanes;
        if (path->lanes & lanes)
            add_path(warp, (Path){path->node + 1, path->lanes & lanes, PATH_READY}, true);
    }
    for (Path *path = waiting; path < waiting + count; path++)
        if (path->lanes & ~lanes)
            add_path(warp, (Path){path->node, path->lanes & ~lanes, path->state}, false);
}

/* Barriers of the block */

static void complete_barrier(ThreadBlock *block, int number)
{
    Barrier *barrier = &block->barriers[number];
    if (!barrier->warps ||
        barrier->warps < (barrier->expected_warps ? barrier->expected_warps : block->live_warps))
        return;
    uint32_t waiting = 0;
    for (uint32_t i = 0; i < block->warp_count; i++)
        waiting |= (uint32_t)(block->warps[i].barrier == number) << i;
    OBSERVE(block->launch, barrier_opens, block, (unsigned)number, waiting);
    for (RunningWarp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
        if (warp->barrier != number)
            continue;
        warp->barrier = -1;
        warp->barrier_result = barrier->votes;
        warp->barrier_predicate =
            barrier->votes >= (insn_has(insn_of(warp->paths), "AND") ? barrier->threads : 1);
        release(warp, warp->alive);
    }
    *barrier = (Barrier){0};
}

/* A warp arrives as a whole, once all its lanes have. Gives the barrier's number. */
static int arrive(RunningWarp *warp, const Path *paths, unsigned count)
{
    const Insn *insn = insn_of(paths);
    unsigned lane = (unsigned)__builtin_ctz(paths->lanes);
    uint32_t name = scalar(warp, &insn->operands[0], lane),
             threads = scalar(warp, &insn->operands[1], lane);
    if (insn->operands[0].kind == OPERAND_REG && insn->operands[1].kind == OPERAND_REG)
        threads >>= 4; /* one register holds both */
    Barrier *barrier = &warp->block->barriers[name % BARRIERS];
    barrier->warps++;
    barrier->expected_warps = ((threads & 0xfff) + LANES - 1) / LANES;
    for (const Path *path = paths; path < paths + count; path++) {
        const Operand *vote = insn_operand(insn_of(path), OPERAND_PRED);
        OBSERVE(warp->block->launch, barrier_reached, warp, path->lanes, name % BARRIERS);
        barrier->threads += (uint32_t)__builtin_popcount(path->lanes);
        barrier->votes +=
            vote ? (uint32_t)__builtin_popcount(path->lanes & read_predicate(&warp->warp, vote))
                 : 0;
    }
    return (int)(name % BARRIERS);
}

void pass_barrier(RunningWarp *warp, Path path)
{
    complete_barrier(warp->block, arrive(warp, &path, 1));
}

/* Waiting within the warp */

uint32_t named_lanes(const RunningWarp *warp, const Path *path, unsigned lane)
{
    const Operand *named = insn_named_lanes(insn_of(path));
    if (named && named->kind == OPERAND_REG && named->reg != RZ)
        return warp->alive & warp->warp.regs[named->reg].lane[lane];
    return warp->alive & (named ? scalar(warp, named, lane) : ALL_LANES);
}

/* Lanes at another WARPSYNC count only if it names the same lanes. */
static bool have_all_come(const RunningWarp *warp, const Path *own, uint32_t members)
{
    uint32_t missing = members & ~own->lanes;
    for (const Path *path = warp->paths; missing && path < warp->paths + warp->path_count; path++) {
        EACH_ACTIVE (lane, path->state == PATH_AT_WARPSYNC ? path->lanes & missing : 0)
            missing &= ~((uint32_t)(named_lanes(warp, path, lane) == members) << lane);
    }
    return !missing;
}

static uint32_t synchronised_lanes(const RunningWarp *warp, const Path *path)
{
    uint32_t waiting = lanes_in(warp, PATH_AT_WARPSYNC), ready = 0;
    EACH_ACTIVE (lane, path->lanes) {
        uint32_t members = named_lanes(warp, path, lane);
        if (members & ~waiting || !have_all_come(warp, path, members))
            continue;
        if (insn_of(path)->flow == FLOW_BRANCH && members & ~path->lanes)
            raise_fault(warp, &path->node->step, lane, FAULT_UNSUPPORTED,
                        "the CPU device cannot join one warp-level operation from different places "
                        "in the code");
        ready |= 1U << lane;
    }
    return ready;
}

/* The next instruction acts on whichever lanes run it, so each named group goes on by itself. */
static bool release_one_group(RunningWarp *warp)
{
    EACH_PATH (path, warp) {
        if (path->state != PATH_AT_WARPSYNC)
            continue;
        const Insn *insn = insn_of(path);
        const Operand *named = insn_named_lanes(insn);
        bool separates = named && (insn->flow == FLOW_BRANCH || insn_has(insn, "EXCLUSIVE"));
        uint32_t ready = separates ? synchronised_lanes(warp, path) : 0;
        if (ready) {
            uint32_t members = named_lanes(warp, path, (unsigned)__builtin_ctz(ready));
            release(warp, (members & lanes_in(warp, PATH_AT_WARPSYNC)) | (ready & -ready));
            return true;
        }
    }
    return false;
}

void wake(RunningWarp *warp)
{
    while (release_one_group(warp))
        ;
    uint32_t ready = 0;
    EACH_PATH (path, warp) {
        if (path->state == PATH_AT_WARPSYNC)
            ready |= synchronised_lanes(warp, path);
        else if (path->state == PATH_AT_BSYNC &&
                 !(warp->convergence[last_operand(insn_of(path))->value] & warp->alive &
                   ~path->lanes))
            ready |= path->lanes;
    }
    if (ready)
        release(warp, ready);
    if (warp->alive && warp->barrier < 0 && lanes_in(warp, PATH_AT_BARRIER) == warp->alive) {
        warp->barrier = arrive(warp, warp->paths, warp->path_count);
        complete_barrier(warp->block, warp->barrier);
    }
}

void wait_here(RunningWarp *warp, uint32_t lanes, PathState state)
{
    const Node *node = warp->paths->node;
    leave(warp, lanes);
    add_path(warp, (Path){node, lanes, state}, true);
    wake(warp);
}

void end_lanes(RunningWarp *warp, uint32_t lanes)
{
    leave(warp, lanes);
    warp->alive &= ~lanes;
    wake(warp);
    if (warp->alive)
        return;
    warp->block->live_warps--;
    for (int number = 0; number < BARRIERS; number++)
        complete_barrier(warp->block, number);
}
