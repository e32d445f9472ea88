/* What the detector keeps for a launch and for each running block, and the steps that a feed takes.
   A launch or a block for which memory was short has no state, and is not checked. */
#pragma once

#include "tools/race/analysis/async/gates.h"
#include "tools/race/analysis/explain/handover.h"
#include "tools/race/analysis/shadow.h"

typedef struct {
    Shadow shadow;
    Shadow
        prologue; /* a dependent launch's accesses before its wait, under the locks of `shadow` */
    _Atomic bool allows_dependents;
    Signals signals;
    const Subject *subject;
    unsigned shortages;   /* the count when it began */
    pthread_mutex_t lock; /* over `running` */
    struct BlockState *running;
    /* These two are for a partial launch, which has one thread. Blocks that are not seen may pass
       on whatever was released, and one that is seen no longer may release all that it did. */
    Knowledge *hearsay;
    bool has_lost_blocks;
} GridState;

typedef struct BlockState {
    struct BlockState *next;
    GridState *launch;
    uint32_t rank;
    BlockOrder order;
    Handovers handovers;
    Gates gates;
    bool may_follow_lost; /* it has polled since blocks were lost */
    uint64_t locked_stripes;
    uint64_t lockings, waits; /* its accesses that took stripes, and those that waited for one */
    size_t shared_lines;
    Line shared[];
} BlockState;

/* `subject` must last until the end. Null after a shortage. */
GridState *grid_open(const Subject *subject);

/* Closes its blocks, compares it with other launches and frees it. False after a shortage, and for
 * null. */
bool grid_close(GridState *state);
extern const Failure shortage_failure;

/* Null after a shortage, and for null. */
BlockState *block_open(GridState *grid, uint32_t number, uint32_t rank);
void block_close(BlockState *state);

/* Lanes of one warp that run together. */
typedef struct {
    BlockState *block;
    unsigned warp;
    uint32_t lanes;
} Runners;

static inline unsigned first_thread_of(Runners runners)
{
    return runners.warp * LANES + (unsigned)__builtin_ctz(runners.lanes);
}

/* Their block's order, once it follows their path. */
static inline BlockOrder *order_of(Runners runners)
{
    order_follow_path(&runners.block->order, runners.warp, runners.lanes);
    return &runners.block->order;
}

/* A MEMBAR, and a CCTL that empties the cache. */
void see_release(Runners runners, const AccessSite *fence);
void see_acquire(Runners runners);

/* A trace tells of an atomic operation both before and after it, and checks it at one of the two.
 */
typedef enum {
    SEEN_WHOLE,
    SEEN_SENDING,
    SEEN_RECEIVING
} Aspect;

/* One instruction's accesses. */
typedef struct {
    Runners runners;
    const AccessSite *site;
    unsigned size;
    uint32_t lanes;            /* that make them; for an asynchronous operation, a mask of pieces */
    uint32_t changed;          /* those that left another value than they found */
    uint64_t addresses[LANES]; /* in shared memory, offsets */
    BlockState *homes[LANES];  /* of shared memory, or null */
    const uint32_t *values;    /* unless null, hashes of what is stored, which decide `changed` */
    Stamp deferred;            /* of the asynchronous operation that makes them, without its site */
    Aspect aspect;
} Sighting;

/* Checks accesses that have been made, and remembers them. Where blocks run on several threads,
   their stripes must have been locked since before they were made. */
void check_access(const Sighting *sighting);

/* Unless a shortage has made it doubtful. */
void report_suspect(GridState *state, const Suspect *suspect, uint64_t count);
