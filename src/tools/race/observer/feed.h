/* The CPU device's launches, instructions and warps, as the detector takes them. */
#pragma once

#include "cpu/observer.h"
#include "tools/race/analysis/state.h"

/* Launch.observation. */
typedef struct {
    Subject subject;
    Grid grid;
    Launch *launch; /* only while it runs */
    GridState *state;
} Observed;

/* Null after a shortage. */
Observed *observed_open(Launch *launch);

static inline GridState *grid_state_of(const Launch *launch)
{
    const Observed *observed = launch->observation;
    return observed ? observed->state : NULL;
}

/* Null after a shortage. */
const AccessSite *site_of(const RunningWarp *warp, const Node *node, AccessKind kind);

/* Their block is null if it is not checked. */
static inline Runners runners_of(const RunningWarp *warp)
{
    return (Runners){warp->block->observation, warp->first_thread / LANES, warp->active};
}
