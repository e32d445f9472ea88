/* Independent thread scheduling within a warp. One path runs until it waits, ends or yields; paths
   join again where they wait for one another. */
#include "cpu/observer.h"

static const Insn *insn_of(const Path *path)
{
    return &path->node->step.insn;
}

static const Operand *last_operand(const Insn *insn)
{
    return &insn->operands[insn->operand_count - 1];
}

static uint32_t scalar(const RunningWarp *warp, const Operand *operand, unsigned lane)
{
    Lanes spare;
    uint32_t value = read_source(&warp->warp, operand, 0, &spare)->lane[lane];
    return operand->negated ? ~value : value;
}

/* Paths */

static void remove_path(RunningWarp *warp, Path *path)
{
    memmove(path, path + 1, (size_t)(&warp->paths[--warp->path_count] - path) * sizeof *path);
}

/* Ready lanes join a ready path at the same instruction only if `joins`. */
static void add_path(RunningWarp *warp, Path added, bool joins)
{
    for (Path *path = warp->paths; joins && path < warp->paths + warp->path_count; path++) {
        if (path->node == added.node && path->state == added.state) {
            path->lanes |= added.lanes;
            return;
        }
    }
    warp->paths[warp->path_count++] = added;
}

/* Takes `lanes` out of the running path, whose other lanes go on to the next instruction. */
static void leave(RunningWarp *warp, uint32_t lanes)
{
    Path *path = warp->paths;
    path->lanes &= ~lanes;
    path->node++;
    if (!path->lanes)
        remove_path(warp, path);
}

static uint32_t lanes_in(const RunningWarp *warp, PathState state)
{
    uint32_t lanes = 0;
    for (const Path *path = warp->paths; path < warp->paths + warp->path_count; path++)
        lanes |= path->state == state ? path->lanes : 0;
    return lanes;
}

/* Groups with different masks may go on together, and have still met only within themselves. */
static void observe_meetings(RunningWarp *warp, uint32_t lanes)
{
    for (const Path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        const Operand *named = insn_operand(insn_of(path), OPERAND_REG);
        while (path->lanes & lanes) {
            unsigned first = (unsigned)__builtin_ctz(path->lanes & lanes);
            uint32_t group = (named ? scalar(warp, named, first) | 1U << first : ALL_LANES) & lanes;
            OBSERVE(warp->block->launch, lanes_meet, warp, group);
            lanes &= ~group;
        }
    }
}

static void release(RunningWarp *warp, uint32_t lanes)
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

/* Waiting */

static uint32_t synchronised_lanes(const RunningWarp *warp, const Path *path)
{
    const Insn *insn = insn_of(path);
    const Operand *named = insn_operand(insn, OPERAND_REG);
    uint32_t missing = warp->alive & ~lanes_in(warp, PATH_AT_WARPSYNC), ready = 0;
    EACH_ACTIVE (lane, path->lanes) {
        uint32_t members = (named ? scalar(warp, named, lane) : ALL_LANES) & warp->alive;
        if (members & missing)
            continue;
        if (insn->flow == FLOW_BRANCH && members & ~path->lanes)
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
    for (const Path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        if (path->state != PATH_AT_WARPSYNC)
            continue;
        const Insn *insn = insn_of(path);
        const Operand *named = insn_operand(insn, OPERAND_REG);
        bool separates = named && (insn->flow == FLOW_BRANCH || insn_has(insn, "EXCLUSIVE"));
        uint32_t ready = separates ? synchronised_lanes(warp, path) : 0;
        if (ready) {
            uint32_t members = scalar(warp, named, (unsigned)__builtin_ctz(ready));
            release(warp, (members & lanes_in(warp, PATH_AT_WARPSYNC)) | (ready & -ready));
            return true;
        }
    }
    return false;
}

static void wake(RunningWarp *warp)
{
    while (release_one_group(warp))
        ;
    uint32_t ready = 0;
    for (const Path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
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

static void wait_here(RunningWarp *warp, uint32_t lanes, PathState state)
{
    const Node *node = warp->paths->node;
    leave(warp, lanes);
    add_path(warp, (Path){node, lanes, state}, true);
    wake(warp);
}

/* Convergence is only a wish: it gives way rather than keep the warp from moving. */
static bool give_up_convergence(RunningWarp *warp)
{
    for (unsigned i = warp->path_count; i--;) {
        if (warp->paths[i].state == PATH_AT_BSYNC) {
            release(warp, warp->paths[i].lanes);
            return true;
        }
    }
    return false;
}

static void yield(RunningWarp *warp)
{
    Path own = *warp->paths;
    own.node++;
    remove_path(warp, warp->paths);
    if (!lanes_in(warp, PATH_READY))
        give_up_convergence(warp);
    add_path(warp, own, false);
}

/* Brings a ready path to the front. */
static bool choose_path(RunningWarp *warp)
{
    do {
        for (Path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
            if (path->state != PATH_READY)
                continue;
            Path chosen = *path;
            memmove(warp->paths + 1, warp->paths, (size_t)(path - warp->paths) * sizeof *path);
            warp->paths[0] = chosen;
            return true;
        }
    } while (give_up_convergence(warp));
    return false;
}

/* Jumps */

static const Node *node_at(const RunningWarp *warp, const Node *from, unsigned lane,
                           uint64_t address)
{
    const Module *module = warp->block->launch->grid->function->module;
    uint64_t section = address >> 32, index = (uint32_t)address / INSN_SIZE;
    if (section >= module->cubin->sections.count || index >= module->routines[section].count)
        raise_fault(warp, &from->step, lane, FAULT_ADDRESS,
                    "a jump to 0x%llx, where there is no code", (unsigned long long)address);
    return &module->routines[section].nodes[index];
}

static uint64_t destination(const RunningWarp *warp, const Node *node, unsigned lane)
{
    const Insn *insn = &node->step.insn;
    const Operand *named = last_operand(insn), *pair = insn_operand(insn, OPERAND_REG);
    uint64_t held = 0;
    if (pair && pair->reg != RZ)
        held = warp->warp.regs[pair->reg].lane[lane] |
               (uint64_t)warp->warp.regs[pair->reg + 1].lane[lane] << 32;
    if (named->kind == OPERAND_TARGET || named->kind == OPERAND_BASE)
        return ((uint64_t)node->section << 32) + (uint64_t)named->value + held;
    return pair ? held : node->callee;
}

static void jump(RunningWarp *warp, uint32_t lanes)
{
    const Node *node = warp->paths->node;
    bool is_direct = last_operand(&node->step.insn)->kind == OPERAND_TARGET;
    if (is_direct && lanes == warp->paths->lanes) {
        warp->paths->node = node_at(warp, node, 0, destination(warp, node, 0));
        return;
    }
    Path taken[LANES];
    unsigned count = 0;
    for (uint32_t left = lanes; left;) {
        unsigned first = (unsigned)__builtin_ctz(left);
        uint64_t address = destination(warp, node, first);
        uint32_t same = 0;
        EACH_ACTIVE (lane, left)
            same |= (uint32_t)(is_direct || destination(warp, node, lane) == address) << lane;
        left &= ~same;
        if (address >> 32 == SYSTEM_CALLS) {
            system_call(warp, &node->step, same, address);
            lanes &= ~same;
        } else {
            taken[count++] = (Path){node_at(warp, node, first, address), same, PATH_READY};
        }
    }
    leave(warp, lanes);
    /* In front of other ready paths, so that an inner divergence ends before an outer one goes on.
     */
    unsigned at = warp->path_count && warp->paths->lanes & warp->active;
    memmove(warp->paths + at + count, warp->paths + at, (warp->path_count - at) * sizeof *taken);
    memcpy(warp->paths + at, taken, count * sizeof *taken);
    warp->path_count += count;
}

static uint32_t branching_lanes(const RunningWarp *warp, const Insn *insn, uint32_t lanes)
{
    if (insn->operand_count == 2 && !insn->modifiers[1])
        return lanes;
    const Operand *second = &insn->operands[1];
    if (second->kind == OPERAND_UPRED)
        lanes &= read_predicate(&warp->warp, second);
    if (insn_has(insn, "U"))
        return (insn_has(insn, "ANY") ? lanes : lanes == warp->active) ? warp->active : 0;
    uint32_t members = second->kind == OPERAND_UREG ? scalar(warp, second, 0) : ALL_LANES;
    bool diverged = members & warp->alive & ~warp->active;
    return diverged == insn_has(insn, "DIV") ? lanes : 0;
}

static void end_lanes(RunningWarp *warp, uint32_t lanes)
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

/* Does a step that has no handler. False if the warp should let others run. */
static bool run_control(RunningWarp *warp, const Step *step, uint32_t lanes)
{
    const Insn *insn = &step->insn;
    if (insn->pipe == PIPE_BRANCH && insn->operand_count && insn->operands[0].kind == OPERAND_PRED)
        lanes &= read_predicate(&warp->warp, &insn->operands[0]);
    if (insn->op == OP_BRA)
        lanes = branching_lanes(warp, insn, lanes);
    switch (lanes ? insn->op : OP_NOP) {
    case OP_BRA:
    case OP_BRX:
    case OP_CALL:
    case OP_RET:
        jump(warp, lanes);
        return true;
    case OP_EXIT:
        end_lanes(warp, lanes);
        return true;
    case OP_BSYNC:
        wait_here(warp, lanes, PATH_AT_BSYNC);
        return true;
    case OP_WARPSYNC:
        wait_here(warp, lanes, PATH_AT_WARPSYNC);
        return true;
    case OP_BAR:
        if (!insn_has(insn, "ARV")) {
            wait_here(warp, lanes, PATH_AT_BARRIER);
            return true;
        }
        complete_barrier(warp->block, arrive(warp, warp->paths, 1));
        break;
    case OP_BSSY:
        warp->convergence[insn->operands[1].value] = lanes;
        break;
    case OP_BREAK:
        warp->convergence[insn->operands[1].value] &= ~lanes;
        warp->paths->node++;
        wake(warp);
        return true;
    case OP_YIELD:
    case OP_NANOSLEEP:
        yield(warp);
        warp->block->polled |= insn->op == OP_NANOSLEEP;
        return insn->op == OP_YIELD;
    case OP_BPT:
        raise_fault(warp, step, (unsigned)__builtin_ctz(lanes), FAULT_TRAP, "the kernel trapped");
    case OP_NOP:
        if (lanes && warp->paths->node->is_collective)
            OBSERVE(warp->block->launch, lanes_meet, warp, lanes);
        break;
    case OP_ENDCOLLECTIVE:
    case OP_DEPBAR: /* every access is complete at once */
    case OP_LDGDEPBAR:
    case OP_CCTL:
    case OP_ERRBAR:
    case OP_CGAERRBAR:
    case OP_FENCE:
    case OP_PREEXIT: /* launches do not overlap */
    case OP_ACQBULK:
    case OP_USETSHMSZ:
        break;
    default:
        raise_fault(warp, step, (unsigned)__builtin_ctz(lanes), FAULT_UNSUPPORTED,
                    "the CPU device cannot run this instruction; use --device gpu");
    }
    warp->paths->node++;
    return true;
}

bool warp_run(RunningWarp *warp, unsigned steps)
{
    bool moved = false;
    for (bool goes_on = true; goes_on && steps && choose_path(warp);) {
        moved = true;
        const Node *node = warp->paths->node;
        uint32_t lanes = warp->paths->lanes, mask;
        if (warp->hazards && lanes != warp->active)
            hazards_switch_path(warp);
        warp->active = lanes;
        uint64_t started = warp->clock;
        for (;; node++) {
            steps -= steps != 0;
            warp->clock++;
            mask = lanes & read_predicate(&warp->warp, &node->step.insn.guard);
            if (warp->hazards)
                hazards_check(warp, &node->step, mask);
            if (!node->step.run)
                break;
            if (mask)
                node->step.run(&warp->warp, &node->step, mask);
        }
        warp->paths->node = node;
        warp->executed += (warp->clock - started) * (uint64_t)__builtin_popcount(lanes);
        goes_on = run_control(warp, &node->step, mask);
    }
    return moved;
}
