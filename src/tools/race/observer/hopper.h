/* The hooks for asynchronous operations and their barriers. All of a cluster runs on one thread, so
   none needs a lock. */
#pragma once

#include "tools/race/observer/feed.h"

/* Without its site. */
Stamp stamp_of_deferred(const Deferred *deferred);

void deferred_starts(RunningWarp *warp, Deferred *deferred);
void deferred_ends(ThreadBlock *block, const Deferred *deferred);
void copies_awaited(RunningWarp *warp, uint32_t lanes);
void products_awaited(RunningWarp *warp, uint32_t lanes);
void proxy_fence(RunningWarp *warp);
void primary_awaited(RunningWarp *warp);
void mbarrier_made(RunningWarp *warp, const Node *node, const uint8_t *mbarrier);
void mbarrier_reached(RunningWarp *warp, const Node *node, const uint8_t *mbarrier);
void mbarrier_passed(RunningWarp *warp, const Node *node, const uint8_t *mbarrier);
void mbarrier_phase_ends(ThreadBlock *block, const uint8_t *mbarrier);
void cluster_barrier_reached(RunningWarp *warp, uint32_t lanes);
void cluster_barrier_opens(ThreadBlock *first);
void cluster_barrier_passed(RunningWarp *warp, uint32_t lanes);
