/* The hooks. A launch or a block for which memory was short has no state, and is not checked. */
#include "tools/fence/observer/detector.h"

#include "tools/fence/observer/async/deferred.h"
#include "tools/fence/observer/explain/describe.h"
#include "tools/fence/observer/launches/overlap.h"
#include "tools/fence/observer/shortage.h"
#include "tools/fence/observer/state.h"
#include "tools/fence/observer/teams.h"
#include "tools/fence/observer/verdict.h"

_Atomic unsigned race_shortages;

void report_suspect(GridState *state, const Suspect *suspect, uint64_t count)
{
    if (state->shortages == race_shortages)
        race_report(state->launch, &suspect->race, count);
}

static void report_suspects(Line *line, void *state)
{
    for (const Suspect *suspect = line->suspects; suspect; suspect = suspect->next)
        if (suspect_stands(line, suspect))
            report_suspect(state, suspect, suspect->count);
}

static void launch_begins(Launch *launch)
{
    GridState *state =
        launch->blocks <= UINT32_MAX ? aligned_alloc(_Alignof(GridState), sizeof *state) : NULL;
    if (!state)
        return;
    *state = (GridState){
        .launch = launch, .shortages = race_shortages, .lock = PTHREAD_MUTEX_INITIALIZER};
    state->has_teams = teams_begin(launch);
    shadow_open(&state->shadow);
    shadow_open(&state->prologue);
    if (signals_open(&state->signals, launch->blocks))
        launch->observation = state;
    else
        free(state);
}

static void block_begins(ThreadBlock *block)
{
    const Launch *launch = block->launch;
    GridState *outer = launch->observation;
    size_t lines = align_up(launch->shared_size, LINE_BYTES) / LINE_BYTES;
    BlockState *state = outer && outer->shortages == race_shortages
                            ? race_alloc(1, sizeof *state + lines * sizeof(Line))
                            : NULL;
    const uint32_t *grid = launch->grid->grid, *index = block->index;
    uint32_t number = index[0] + grid[0] * (index[1] + grid[1] * index[2]);
    block->observation = NULL;
    if (!state || !order_open(&state->order, number, block->warp_count)) {
        free(state);
        return;
    }
    state->launch = outer;
    state->handovers = (Handovers){&outer->signals, &state->order};
    state->shared_lines = lines;
    for (size_t i = 0; i < lines; i++)
        state->shared[i].number = i;
    pthread_mutex_lock(&outer->lock);
    state->next = outer->running;
    block->observation = outer->running = state;
    pthread_mutex_unlock(&outer->lock);
}

static void close_block(BlockState *state)
{
    GridState *outer = state->launch;
    pthread_mutex_lock(&outer->lock);
    BlockState **link = &outer->running;
    while (*link != state)
        link = &(*link)->next;
    *link = state->next;
    pthread_mutex_unlock(&outer->lock);
    for (Line *line = state->shared; line < state->shared + state->shared_lines; line++) {
        report_suspects(line, outer);
        line_clear(line);
    }
    gates_close(&state->gates);
    handovers_close(&state->handovers);
    order_close(&state->order);
    free(state);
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
        close_block(state);
}

static void launch_ends(Launch *launch)
{
    static const Failure shortage = {
        REASON_OUT_OF_MEMORY, "the race detector ran out of memory, or of numbers for its records"};
    GridState *state = launch->observation;
    if (state) {
        for (BlockState *block = state->running, *next; block; block = next) {
            next = block->next;
            close_block(block);
        }
        if (state->shortages == race_shortages)
            compare_launches(state);
        shadow_close(&state->shadow, report_suspects, state);
        shadow_close(&state->prologue, report_suspects, state);
        signals_close(&state->signals);
    }
    if (!state || state->shortages != race_shortages) {
        observed_outcome(launch, &shortage);
        log_publish_remark(launch->grid->mark.log, shortage.message);
    }
    free(state);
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

/* A fence is the warp's. The compiler guards it so that one lane runs it for all that are with it.
 */
static void fence(RunningWarp *warp, const Node *node)
{
    BlockState *state = warp->block->observation;
    const Site *site =
        state ? site_of(warp->block->launch->grid->function->module, node, ACCESS_STORE) : NULL;
    if (!site)
        return;
    BlockOrder *order = &state->order;
    order_follow_path(order, number_of(warp), warp->active);
    if (node->step.insn.op == OP_CCTL) {
        state->handovers.acquire_time = order->now;
        order_acquire(order, number_of(warp), warp->active);
        return;
    }
    if (site->is_block_scoped)
        state->handovers.narrow_fence =
            (Stamp){order->number, order->now, site->id,
                    warp->first_thread + (unsigned)__builtin_ctz(warp->active)};
    order_release(order, number_of(warp), warp->active, site->is_block_scoped ? RELEASED : FLUSHED);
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
        if (is_in_global(block, pointer))
            state->locked_stripes |= 1ULL << stripe_of((uintptr_t)pointer);
    }
    state->lockings++;
    state->waits += shadow_lock(&state->launch->shadow, state->locked_stripes);
}

static void check_and_unlock(const RunningWarp *warp, const Access *access)
{
    BlockState *state = warp->block->observation;
    check_access(state, warp, access);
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
    GridState *state = warp->block->launch->observation;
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

const Observer *fence_observer(const Settings *settings)
{
    (void)settings;
    return &race_detector;
}
