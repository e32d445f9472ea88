/* Who made an access, where in the code, and when. */
#pragma once

#include "tools/race/analysis/view.h"

enum {
    SITE_BITS = 21
};

/* Asynchronous operations end in order only within a channel. Each channel of a block counts as a
   further block, whose number is the channel's times the size of the grid, plus the block's. */
typedef enum {
    CHANNEL_OF_THREADS,
    CHANNEL_OF_STORES,
    CHANNEL_OF_PRODUCTS,
    CHANNEL_OF_SMALL_COPIES,
    CHANNEL_OF_MBARRIER /* and one more for each further mbarrier */
} Channel;

typedef struct {
    uint32_t block;
    uint32_t time; /* by its block's clock; 0 for no access */
    uint32_t site : SITE_BITS;
    uint32_t thread : BLOCK_BITS;
    uint32_t is_repeat : 1; /* it stored the value that another thread stores at the same time */
} Stamp;

static inline bool view_has_stamp(const View *view, Stamp stamp)
{
    return view && view_has(view, thread_key(stamp.block, stamp.thread), stamp.time);
}

static inline bool same_thread(Stamp a, Stamp b)
{
    return a.block == b.block && a.thread == b.thread;
}

static inline bool same_warp(Stamp a, Stamp b)
{
    return a.block == b.block && a.thread >> WARP_BITS == b.thread >> WARP_BITS;
}
