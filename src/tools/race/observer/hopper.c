#include "tools/race/observer/hopper.h"

#include "tools/race/analysis/async/deferred.h"

/* Deferred.observation. */
enum {
    KEPT_BLOCK,
    KEPT_TIME,
    KEPT_FOLLOWS_PRIMARY
};

Stamp stamp_of_deferred(const Deferred *deferred)
{
    return (Stamp){deferred->observation[KEPT_BLOCK], deferred->observation[KEPT_TIME],
                   .thread = deferred->thread};
}

/* Without a home for null, and if its block is not checked. */
static GatePlace place_of(const ThreadBlock *block, const uint8_t *mbarrier)
{
    const ThreadBlock *home = mbarrier ? block_sharing(block, mbarrier) : NULL;
    return home ? (GatePlace){home->observation, (uint32_t)(mbarrier - home->shared)}
                : (GatePlace){0};
}

static Gate *use(const RunningWarp *warp, const Node *node, const uint8_t *mbarrier)
{
    GatePlace place = place_of(warp->block, mbarrier);
    return warp->block->observation && place.home
               ? see_mbarrier_used(runners_of(warp), site_of(warp, node, ACCESS_LOAD), place)
               : NULL;
}

void deferred_starts(RunningWarp *warp, Deferred *deferred)
{
    Runners runners = runners_of(warp);
    GatePlace place = place_of(warp->block, deferred->mbarrier);
    if (!runners.block)
        return;
    bool is_product = is_group_product(&deferred->node->step.insn);
    const AccessSite *site = site_of(warp, deferred->node, ACCESS_LOAD);
    if (site && site->maker == BY_COPY)
        deferred_gather_lanes(runners);
    Started started = deferred_start(runners, deferred->thread,
                                     place.home   ? channel_of_gate(place)
                                     : is_product ? CHANNEL_OF_PRODUCTS
                                                  : CHANNEL_OF_STORES);
    deferred->observation[KEPT_BLOCK] = started.stamp.block;
    deferred->observation[KEPT_TIME] = started.stamp.time;
    deferred->observation[KEPT_FOLLOWS_PRIMARY] = started.follows_primary;
}

void deferred_ends(ThreadBlock *block, const Deferred *deferred)
{
    BlockState *state = block->observation;
    if (!state)
        return;
    View *ending = deferred_ending(
        (Started){stamp_of_deferred(deferred), deferred->observation[KEPT_FOLLOWS_PRIMARY]});
    unsigned warp = deferred->thread / LANES;
    if (deferred->mbarrier)
        deferred_end_at((GatePlace){state, (uint32_t)(deferred->mbarrier - block->shared)}, ending);
    else if (is_group_product(&deferred->node->step.insn))
        view_absorb(&state->gates.ended_products[warp / GROUP_WARPS], ending);
    else
        view_absorb(&state->gates.ended_stores[warp], ending);
}

void copies_awaited(RunningWarp *warp, uint32_t lanes)
{
    Runners own = runners_of(warp);
    if (own.block)
        order_settle(&own.block->order, own.warp, lanes,
                     view_hold(own.block->gates.ended_stores[own.warp]));
}

void products_awaited(RunningWarp *warp, uint32_t lanes)
{
    Runners own = runners_of(warp);
    if (own.block)
        order_settle(&own.block->order, own.warp, lanes,
                     view_hold(own.block->gates.ended_products[own.warp / GROUP_WARPS]));
}

void proxy_fence(RunningWarp *warp)
{
    Runners own = runners_of(warp);
    if (own.block)
        order_fence_proxies(order_of(own), own.warp, own.lanes);
}

void primary_awaited(RunningWarp *warp)
{
    if (warp->block->observation)
        see_primary_awaited(runners_of(warp));
}

void mbarrier_made(RunningWarp *warp, const Node *node, const uint8_t *mbarrier)
{
    if (warp->block->observation)
        see_mbarrier_made(runners_of(warp), site_of(warp, node, ACCESS_STORE),
                          (uint32_t)(mbarrier - warp->block->shared));
}

void mbarrier_reached(RunningWarp *warp, const Node *node, const uint8_t *mbarrier)
{
    Runners own = runners_of(warp);
    Gate *gate = use(warp, node, mbarrier);
    if (gate)
        order_hand_over(&own.block->order, own.warp, own.lanes, &gate->arrived);
}

void mbarrier_passed(RunningWarp *warp, const Node *node, const uint8_t *mbarrier)
{
    Runners own = runners_of(warp);
    const Gate *gate = use(warp, node, mbarrier);
    if (gate)
        order_take_over(&own.block->order, own.warp, own.lanes, &gate->opened);
}

void mbarrier_phase_ends(ThreadBlock *block, const uint8_t *mbarrier)
{
    GatePlace place = place_of(block, mbarrier);
    Gate *gate = place.home ? gate_of(&place.home->gates, place.offset) : NULL;
    if (gate)
        gate_open(gate);
}

void cluster_barrier_reached(RunningWarp *warp, uint32_t lanes)
{
    Runners own = runners_of(warp);
    BlockState *first = warp->block->peers[0]->observation;
    if (own.block && first)
        order_hand_over(order_of(own), own.warp, lanes, &first->gates.cluster.arrived);
}

void cluster_barrier_opens(ThreadBlock *first)
{
    BlockState *state = first->observation;
    if (state)
        gate_open(&state->gates.cluster);
}

void cluster_barrier_passed(RunningWarp *warp, uint32_t lanes)
{
    Runners own = runners_of(warp);
    BlockState *first = warp->block->peers[0]->observation;
    if (own.block && first)
        order_take_over(&own.block->order, own.warp, lanes, &first->gates.cluster.opened);
}
