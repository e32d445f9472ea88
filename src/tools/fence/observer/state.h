/* What the detector keeps for a launch and for each running block. */
#pragma once

#include "tools/fence/observer/async/gates.h"
#include "tools/fence/observer/explain/handover.h"
#include "tools/fence/observer/shadow.h"

typedef struct {
    Shadow shadow;
    Shadow
        prologue; /* a dependent launch's accesses before its wait, under the locks of `shadow` */
    _Atomic bool allows_dependents;
    Signals signals;
    Launch *launch;
    bool has_teams;
    unsigned shortages;   /* the count when it began */
    pthread_mutex_t lock; /* over `running` */
    struct BlockState *running;
} GridState;

typedef struct BlockState {
    struct BlockState *next;
    GridState *launch;
    BlockOrder order;
    Handovers handovers;
    Gates gates;
    uint64_t locked_stripes;
    uint64_t lockings, waits; /* its accesses that took stripes, and those that waited for one */
    size_t shared_lines;
    Line shared[];
} BlockState;

/* Checks an access that has been made, with its stripes still locked, and remembers it. */
void check_access(BlockState *state, const RunningWarp *warp, const Access *access);

/* Unless a shortage has made it doubtful. */
void report_suspect(GridState *state, const Suspect *suspect, uint64_t count);

static inline bool is_in_local(const ThreadBlock *block, const uint8_t *pointer)
{
    const Launch *launch = block->launch;
    return (uintptr_t)pointer - (uintptr_t)block->local <
           (uintptr_t)launch->threads * launch->stack_size;
}

static inline bool is_in_global(const ThreadBlock *block, const uint8_t *pointer)
{
    return !block_sharing(block, pointer) && !is_in_local(block, pointer);
}
