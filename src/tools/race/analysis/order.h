/* Which earlier accesses happen before the present of each thread of a running block.

   A block has one clock. Barriers of the whole block and meetings of lanes, which are frequent, are
   plain times on it. Only fences, flags and barriers of some warps make Knowledge. */
#pragma once

#include "base/vec.h"
#include "machine/lanes.h"
#include "tools/race/analysis/knowledge.h"
#include "tools/race/analysis/stamp.h"

enum {
    KEPT_PATHS = 4
};

typedef struct {
    uint32_t path; /* the lanes of its last access or fence */
    struct {
        uint32_t lanes, until;
    } old_paths[KEPT_PATHS];
    uint32_t met;                /* when all its lanes last met */
    uint32_t (*met_some)[LANES]; /* [lane][other]: up to when `lane` has the other's accesses */
    bool has_met_some;           /* since `met` */
    Knowledge *common, *own[LANES];
    uint32_t apart; /* the lanes for which `own` counts, and not `common` */
    bool has_news;  /* its knowledge has changed since its last plain store */
    Knowledge *last_message, *after_last_message; /* since a spin reads one again and again */
} WarpOrder;

typedef struct {
    uint32_t number, now;
    uint32_t barrier_time;        /* of the last barrier of all its warps */
    Knowledge *at_barrier;        /* what all knew then */
    Knowledge *arrived[BARRIERS]; /* left by warps that did not wait */
    uint32_t warp_count;
    WarpOrder *warps;
} BlockOrder;

/* False if memory is short. */
bool order_open(BlockOrder *order, uint32_t number, uint32_t warp_count);
void order_close(BlockOrder *order);

/* Sets what follows apart from all accesses so far. */
void order_tick(BlockOrder *order);

static inline Knowledge *knowledge_of(const BlockOrder *order, unsigned thread)
{
    const WarpOrder *warp = &order->warps[thread / LANES];
    return warp->apart >> thread % LANES & 1 ? warp->own[thread % LANES] : warp->common;
}

/* Whether program order, a barrier or a meeting puts `earlier` before the thread's present. */
static inline bool plainly_precedes(const BlockOrder *order, Stamp earlier, unsigned thread)
{
    if (earlier.block != order->number)
        return false;
    if (earlier.time <= order->barrier_time || earlier.thread == thread)
        return true;
    const WarpOrder *warp = &order->warps[thread / LANES];
    return earlier.thread / LANES == thread / LANES &&
           (earlier.time <= warp->met ||
            (warp->has_met_some &&
             earlier.time <= warp->met_some[thread % LANES][earlier.thread % LANES]));
}

/* Whether `earlier` happens before an access that the thread makes now. One that `bypasses_cache`
   needs no acquire, and within a block none does. */
static inline bool precedes(const BlockOrder *order, Stamp earlier, unsigned thread,
                            bool bypasses_cache)
{
    if (plainly_precedes(order, earlier, thread))
        return true;
    const Knowledge *knowledge = knowledge_of(order, thread);
    if (earlier.block != order->number)
        return view_has_stamp(known(knowledge, bypasses_cache ? FLUSHED : ACQUIRED), earlier);
    return view_has_stamp(known(knowledge, ORDERED), earlier) ||
           view_has_stamp(known(knowledge, FLUSHED), earlier);
}

/* The compiler lets one lane fence, signal or poll for all that run with it. So a fence covers what
   other lanes did on a path that it shared, and lanes that come together share what they know. */
void order_change_path(BlockOrder *order, unsigned warp, uint32_t lanes);

static inline void order_follow_path(BlockOrder *order, unsigned warp, uint32_t lanes)
{
    if (order->warps[warp].path != lanes)
        order_change_path(order, warp, lanes);
}

void order_meet(BlockOrder *order, unsigned warp, uint32_t lanes);

/* A warp passes a barrier without waiting. */
void order_arrive(BlockOrder *order, unsigned warp, unsigned barrier);
void order_open_barrier(BlockOrder *order, unsigned barrier, uint32_t warps, bool is_whole_block);

/* `role` is FLUSHED for a fence of the device's scope, and RELEASED for one of the block's. */
void order_release(BlockOrder *order, unsigned warp, uint32_t lanes, ViewRole role);
void order_acquire(BlockOrder *order, unsigned warp, uint32_t lanes);

/* The lanes of the warp's path learn the messages, of which there is one at least. */
void order_read_messages(BlockOrder *order, unsigned warp, Knowledge *const *messages,
                         unsigned count);

/* What arrivals at an mbarrier or a cluster's barrier hand to the threads that pass it. */
typedef struct {
    Knowledge *message;
    View *accesses;
} Arrivals;

void order_hand_over(BlockOrder *order, unsigned warp, uint32_t lanes, Arrivals *arrivals);
void order_take_over(BlockOrder *order, unsigned warp, uint32_t lanes, const Arrivals *arrivals);

/* The lanes learn that these have ended. Takes the reference. */
void order_settle(BlockOrder *order, unsigned warp, uint32_t lanes, View *ended);
void order_fence_proxies(BlockOrder *order, unsigned warp, uint32_t lanes);

static inline bool is_settled(const BlockOrder *order, Stamp earlier, unsigned thread)
{
    return view_has_stamp(known(knowledge_of(order, thread), SETTLED), earlier);
}

/* Whether an mbarrier or the cluster's barrier leads from another block's access to the thread. */
static inline bool has_arrived_after(const BlockOrder *order, Stamp earlier, unsigned thread)
{
    return view_has_stamp(known(knowledge_of(order, thread), ORDERED), earlier);
}
