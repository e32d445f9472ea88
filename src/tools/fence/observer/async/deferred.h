/* An asynchronous operation counts as making all its accesses when it starts, in a thread of its
   own. Only those that learn of its end follow them. */
#pragma once

#include "cpu/observer.h"
#include "tools/fence/observer/order.h"

/* Without its site. */
Stamp stamp_of_deferred(const Deferred *deferred);

/* Whether the thread follows a griddepcontrol.wait, its own or another's. */
bool follows_primary(const BlockOrder *order, unsigned thread);

/* The observer's hooks. */
void deferred_starts(RunningWarp *warp, Deferred *deferred);
void deferred_ends(ThreadBlock *block, const Deferred *deferred);
void copies_awaited(RunningWarp *warp, uint32_t lanes);
void products_awaited(RunningWarp *warp, uint32_t lanes);
void proxy_fence(RunningWarp *warp);
void primary_awaited(RunningWarp *warp);
