/* The hooks through which the CPU device feeds the detector. */
#include "tools/race/observer/detector.h"

#include "tools/race/observer/hopper.h"

#include <stdlib.h>

static void launch_begins(Launch *launch)
{
    launch->observation = observed_open(launch);
}

static void block_begins(ThreadBlock *block)
{
    const uint32_t *grid = block->launch->grid->grid, *index = block->index;
    uint32_t number = index[0] + grid[0] * (index[1] + grid[1] * index[2]);
    block->observation = block_open(grid_state_of(block->launch), number, block->rank);
}

static void block_ends(ThreadBlock *block)
{
    enum {
        FEWEST_WAITS = 8,
        LOCKINGS_PER_WAIT = 8
    };
    BlockState *state = block->observation;
    block->was_hindered =
        state && state->waits >= MAX(FEWEST_WAITS, state->lockings / LOCKINGS_PER_WAIT);
    if (state)
        block_close(state);
}

static void launch_ends(Launch *launch)
{
    if (!grid_close(grid_state_of(launch))) {
        observed_outcome(launch, &shortage_failure);
        log_publish_remark(launch->grid->mark.log, shortage_failure.message);
    }
    free(launch->observation);
}

static unsigned number_of(const RunningWarp *warp)
{
    return warp->first_thread / LANES;
}

static void barrier_reached(RunningWarp *warp, uint32_t lanes, unsigned barrier)
{
    BlockState *state = warp->block->observation;
    if (state && warp->paths->lanes == lanes && warp->paths->state == PATH_READY)
        order_arrive(&state->order, number_of(warp), barrier);
}

static void barrier_opens(ThreadBlock *block, unsigned barrier, uint32_t warps)
{
    BlockState *state = block->observation;
    if (state)
        order_open_barrier(&state->order, barrier, warps,
                           (uint32_t)__builtin_popcount(warps) == block->live_warps);
}

/* Lanes that have ended count as having come, as they do at a barrier. */
static void lanes_meet(RunningWarp *warp, uint32_t lanes)
{
    BlockState *state = warp->block->observation;
    if (state)
        order_meet(&state->order, number_of(warp), lanes == warp->alive ? ALL_LANES : lanes);
}

static void fence(RunningWarp *warp, const Node *node)
{
    const AccessSite *site = warp->block->observation ? site_of(warp, node, ACCESS_STORE) : NULL;
    if (site && node->step.insn.op == OP_CCTL)
        see_acquire(runners_of(warp));
    else if (site)
        see_release(runners_of(warp), site);
}

static bool is_in_local(const ThreadBlock *block, const uint8_t *pointer)
{
    const Launch *launch = block->launch;
    return (uintptr_t)pointer - (uintptr_t)block->local <
           (uintptr_t)launch->threads * launch->stack_size;
}

static void lock_stripes(const RunningWarp *warp, const Access *access)
{
    const ThreadBlock *block = warp->block;
    BlockState *state = block->observation;
    Op op = access->node->step.insn.op;
    if (op == OP_LDS || op == OP_STS || is_group_product(&access->node->step.insn))
        return;
    EACH_ACTIVE (lane, access->lanes) {
        const uint8_t *pointer = access->pointers[lane];
        if (!block_sharing(block, pointer) && !is_in_local(block, pointer))
            state->locked_stripes |= 1ULL << stripe_of((uintptr_t)pointer);
    }
    state->lockings++;
    state->waits += shadow_lock(&state->launch->shadow, state->locked_stripes);
}

static void check_and_unlock(const RunningWarp *warp, const Access *access)
{
    BlockState *state = warp->block->observation;
    Sighting seen; /* clearing its lanes would take as long as a check */
    seen.runners = runners_of(warp);
    seen.site = site_of(warp, access->node, access->kind);
    seen.size = access->size;
    seen.lanes = access->lanes;
    seen.changed = access->changed;
    seen.values = NULL;
    seen.deferred = access->deferred ? stamp_of_deferred(access->deferred) : (Stamp){0};
    seen.aspect = SEEN_WHOLE;
    EACH_ACTIVE (lane, access->lanes) {
        const uint8_t *pointer = access->pointers[lane];
        const ThreadBlock *home = block_sharing(warp->block, pointer);
        seen.homes[lane] = home ? home->observation : NULL;
        seen.addresses[lane] = (uintptr_t)pointer - (home ? (uintptr_t)home->shared : 0);
        if (home ? !home->observation : is_in_local(warp->block, pointer))
            seen.lanes &= ~(1U << lane);
    }
    check_access(&seen);
    shadow_unlock(&state->launch->shadow, state->locked_stripes);
    state->locked_stripes = 0;
}

/* Asynchronous accesses and those to mbarriers have hooks of their own. */
static bool is_checked_when_made(const RunningWarp *warp, const Access *access)
{
    Op op = access->node->step.insn.op;
    return warp->block->observation && !access->deferred && op != OP_LDL && op != OP_STL &&
           op != OP_SYNCS && op != OP_ARRIVES;
}

/* A flag and its message must change together, so the locks are held over the access itself. */
static void access_begins(RunningWarp *warp, const Access *access)
{
    if (is_checked_when_made(warp, access))
        lock_stripes(warp, access);
}

static void access_ends(RunningWarp *warp, const Access *access)
{
    if (is_checked_when_made(warp, access))
        check_and_unlock(warp, access);
}

static void access_announced(RunningWarp *warp, const Access *access)
{
    if (!warp->block->observation)
        return;
    lock_stripes(warp, access);
    check_and_unlock(warp, access);
}

static void dependents_allowed(RunningWarp *warp)
{
    GridState *state = grid_state_of(warp->block->launch);
    if (state)
        state->allows_dependents = true;
}

const Observer race_detector = {
    .is_concurrent = true,
    .interleaves_blocks = true,
    .launch_begins = launch_begins,
    .launch_ends = launch_ends,
    .block_begins = block_begins,
    .block_ends = block_ends,
    .barrier_reached = barrier_reached,
    .barrier_opens = barrier_opens,
    .lanes_meet = lanes_meet,
    .lanes_exchange = lanes_meet,
    .access_begins = access_begins,
    .access_ends = access_ends,
    .fence = fence,
    .deferred_starts = deferred_starts,
    .access_announced = access_announced,
    .deferred_ends = deferred_ends,
    .copies_awaited = copies_awaited,
    .products_awaited = products_awaited,
    .proxy_fence = proxy_fence,
    .mbarrier_made = mbarrier_made,
    .mbarrier_reached = mbarrier_reached,
    .mbarrier_passed = mbarrier_passed,
    .mbarrier_phase_ends = mbarrier_phase_ends,
    .cluster_barrier_reached = cluster_barrier_reached,
    .cluster_barrier_opens = cluster_barrier_opens,
    .cluster_barrier_passed = cluster_barrier_passed,
    .primary_awaited = primary_awaited,
    .dependents_allowed = dependents_allowed,
};

const Observer *race_observer(const Settings *settings)
{
    (void)settings;
    return &race_detector;
}
