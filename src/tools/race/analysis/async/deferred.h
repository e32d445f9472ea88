/* An asynchronous operation counts as making all its accesses when it starts, in a thread of its
   own. Only those that learn of its end follow them. */
#pragma once

#include "tools/race/analysis/state.h"

/* An mbarrier in some block of the cluster. */
typedef struct {
    BlockState *home;
    uint32_t offset;
} GatePlace;

typedef struct {
    Stamp stamp; /* without its site */
    bool follows_primary;
} Started;

/* That of the copies which the mbarrier counts. */
uint64_t channel_of_gate(GatePlace place);

Started deferred_start(Runners runners, unsigned thread, uint64_t channel);

/* What a thread learns when it has waited for the operation. */
View *deferred_ending(Started started);

/* The mbarrier's phase will hand that on. Takes the reference. */
void deferred_end_at(GatePlace place, View *ending);

/* Whether the thread follows a griddepcontrol.wait, its own or another's. */
bool follows_primary(const BlockOrder *order, unsigned thread);
void see_primary_awaited(Runners runners);

void see_mbarrier_made(Runners runners, const AccessSite *site, uint32_t offset);

/* Gives its gate, once it has checked that the lanes may know of it. Null after a shortage. */
Gate *see_mbarrier_used(Runners runners, const AccessSite *site, GatePlace place);

/* A bulk copy is a uniform instruction. Where several lanes run it, the compiler has dropped the
   election or the __syncwarp() that brought them together. */
void deferred_gather_lanes(Runners runners);
