#include "tools/race/analysis/state.h"

#include "tools/race/analysis/explain/describe.h"
#include "tools/race/analysis/launches/overlap.h"
#include "tools/race/analysis/shortage.h"
#include "tools/race/analysis/verdict.h"

const Failure shortage_failure = {
    REASON_OUT_OF_MEMORY, "the race detector ran out of memory, or of numbers for its records"};

_Atomic unsigned race_shortages;

void report_suspect(GridState *state, const Suspect *suspect, uint64_t count)
{
    if (state->shortages == race_shortages)
        report_race(state->subject, &suspect->race, count);
}

static void report_suspects(Line *line, void *state)
{
    for (const Suspect *suspect = line->suspects; suspect; suspect = suspect->next)
        if (suspect_stands(line, suspect))
            report_suspect(state, suspect, suspect->count);
}

GridState *grid_open(const Subject *subject)
{
    GridState *state = aligned_alloc(_Alignof(GridState), sizeof *state);
    if (!state)
        return NULL;
    *state = (GridState){
        .subject = subject, .shortages = race_shortages, .lock = PTHREAD_MUTEX_INITIALIZER};
    shadow_open(&state->shadow);
    shadow_open(&state->prologue);
    if (signals_open(&state->signals, subject->blocks))
        return state;
    free(state);
    return NULL;
}

BlockState *block_open(GridState *grid, uint32_t number, uint32_t rank)
{
    if (!grid || grid->shortages != race_shortages)
        return NULL;
    size_t lines = align_up(grid->subject->shared_size, LINE_BYTES) / LINE_BYTES;
    BlockState *state = race_alloc(1, sizeof *state + lines * sizeof(Line));
    if (!state || !order_open(&state->order, number, grid->subject->warp_count)) {
        free(state);
        return NULL;
    }
    state->launch = grid;
    state->rank = rank;
    state->handovers = (Handovers){&grid->signals, &state->order};
    state->shared_lines = lines;
    for (size_t i = 0; i < lines; i++)
        state->shared[i].number = i;
    pthread_mutex_lock(&grid->lock);
    state->next = grid->running;
    grid->running = state;
    pthread_mutex_unlock(&grid->lock);
    return state;
}

void block_close(BlockState *state)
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

bool grid_close(GridState *state)
{
    if (!state)
        return false;
    for (BlockState *block = state->running, *next; block; block = next) {
        next = block->next;
        block_close(block);
    }
    if (state->shortages == race_shortages)
        compare_launches(state);
    shadow_close(&state->shadow, report_suspects, state);
    shadow_close(&state->prologue, report_suspects, state);
    signals_close(&state->signals);
    knowledge_drop(state->hearsay);
    bool is_whole = state->shortages == race_shortages;
    free(state);
    return is_whole;
}

/* A fence is the warp's. The compiler guards it so that one lane runs it for all that are with it.
 */
void see_release(Runners runners, const AccessSite *fence)
{
    BlockOrder *order = order_of(runners);
    if (fence->is_block_scoped)
        runners.block->handovers.narrow_fence =
            (Stamp){order->number, order->now, fence->id, first_thread_of(runners)};
    order_release(order, runners.warp, runners.lanes, fence->is_block_scoped ? RELEASED : FLUSHED);
}

void see_acquire(Runners runners)
{
    BlockOrder *order = order_of(runners);
    runners.block->handovers.acquire_time = order->now;
    order_acquire(order, runners.warp, runners.lanes);
}
