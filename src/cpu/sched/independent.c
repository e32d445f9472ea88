/* Independent thread scheduling, as since Volta. One path runs until it waits, ends or yields;
   paths join again where they wait for one another. */
#include "cpu/sched/scheduler.h"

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

/* Once all that can run have yielded, the lanes at a BSYNC go on without them. */
static void yield(RunningWarp *warp)
{
    Path own = *warp->paths;
    own.node++;
    remove_path(warp, warp->paths);
    warp->yielded |= own.lanes;
    if (!(lanes_in(warp, PATH_READY) & ~warp->yielded)) {
        warp->yielded = 0;
        if (lanes_in(warp, PATH_AT_BSYNC))
            release(warp, lanes_in(warp, PATH_AT_BSYNC));
    }
    add_path(warp, own, false);
}

/* Brings a ready path to the front. */
static inline __attribute__((always_inline)) uint32_t choices(RunningWarp *warp)
{
    do {
        EACH_PATH (path, warp) {
            if (path->state == PATH_READY) {
                bring_to_front(warp, path);
                return 1;
            }
        }
    } while (give_up_convergence(warp));
    return 0;
}

static inline __attribute__((always_inline)) bool control(RunningWarp *warp, const Step *step,
                                                          uint32_t lanes)
{
    const Insn *insn = &step->insn;
    lanes = acting_lanes(warp, insn, lanes);
    if (!lanes) {
        warp->paths->node++;
        return true;
    }
    switch (insn->op) {
    case OP_BSSY:
        warp->convergence[insn->operands[1].value] = lanes;
        warp->paths->node++;
        return true;
    case OP_BSYNC:
        wait_here(warp, lanes, PATH_AT_BSYNC);
        return true;
    case OP_BREAK:
        warp->convergence[insn->operands[1].value] &= ~lanes;
        warp->paths->node++;
        wake(warp);
        return true;
    case OP_YIELD:
    case OP_NANOSLEEP:
        yield(warp);
        warp->block->polled = true;
        return insn->op == OP_YIELD;
    default:
        return run_control(warp, step, lanes);
    }
}

/* Runs the first path through its next control instruction, or through just one instruction. */
static inline __attribute__((always_inline)) bool advance(RunningWarp *warp, bool just_one)
{
    const Node *node = warp->paths->node;
    uint32_t lanes = warp->paths->lanes, mask;
    if (warp->hazards && lanes != warp->active)
        hazards_switch_path(warp);
    warp->active = lanes;
    uint64_t started = warp->clock;
    for (;; node++) {
        warp->clock++;
        mask = lanes & read_predicate(&warp->warp, &node->step.insn.guard);
        if (warp->hazards)
            hazards_check(warp, &node->step, mask);
        if (!node->step.run)
            break;
        if (mask)
            node->step.run(&warp->warp, &node->step, mask);
        if (just_one)
            break;
    }
    warp->executed += (warp->clock - started) * (uint64_t)__builtin_popcount(lanes);
    bool is_done = just_one && node->step.run;
    warp->paths->node = node + is_done;
    return is_done || control(warp, &node->step, mask);
}

static bool step(RunningWarp *warp, unsigned choice)
{
    (void)choice;
    Path path = *warp->paths;
    bool goes_on = advance(warp, true);
    OBSERVE(warp->block->launch, stepped, warp, path.node, path.lanes);
    return goes_on;
}

static bool run(RunningWarp *warp, unsigned steps)
{
    const Observer *observer = warp->block->launch->observer;
    if (observer && observer->stepped)
        return run_stepwise(warp, steps);
    uint64_t started = warp->clock;
    warp->waits_in_vain = false;
    while (warp->clock - started < steps && choices(warp) && advance(warp, false) &&
           !(warp->waits_in_vain && warp->path_count == 1)) {
    }
    return warp->clock != started;
}

static void start(RunningWarp *warp)
{
    warp->yielded = 0;
}

static uint64_t hash(const RunningWarp *warp)
{
    uint64_t hash = warp->yielded;
    EACH_PATH (path, warp)
        hash = hash_add(hash, path->lanes);
    for (unsigned i = 0; i < BARRIERS; i++)
        hash = hash_add(hash, warp->convergence[i] & warp->alive);
    return hash;
}

const Scheduler independent_scheduler = {0, start, run, choices, step, hash};
