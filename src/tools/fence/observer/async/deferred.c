#include "tools/fence/observer/async/deferred.h"

#include "tools/fence/observer/shortage.h"
#include "tools/fence/observer/state.h"

/* Deferred.observation. */
enum {
    KEPT_BLOCK,
    KEPT_TIME,
    KEPT_FOLLOWS_PRIMARY
};

/* The launch before counts as one more operation that has to end. */
static const Stamp primary = {UINT32_MAX, 1};

static View *view_of_stamp(Stamp stamp)
{
    return view_of_range(thread_key(stamp.block, stamp.thread), 0, stamp.time);
}

Stamp stamp_of_deferred(const Deferred *deferred)
{
    return (Stamp){deferred->observation[KEPT_BLOCK], deferred->observation[KEPT_TIME],
                   .thread = deferred->thread};
}

bool follows_primary(const BlockOrder *order, unsigned thread)
{
    return is_settled(order, primary, thread);
}

static uint64_t channel_of(const ThreadBlock *block, const Deferred *deferred)
{
    if (!deferred->mbarrier)
        return is_group_product(&deferred->node->step.insn) ? CHANNEL_OF_PRODUCTS
                                                            : CHANNEL_OF_STORES;
    const ThreadBlock *home = block_sharing(block, deferred->mbarrier);
    const BlockState *state = home->observation;
    const Gate *gate = gate_of(home, deferred->mbarrier);
    uint64_t index = gate ? (uint64_t)(gate - state->gates.mbarriers) : 0;
    return CHANNEL_OF_MBARRIER + index * block->launch->cluster_size + home->rank;
}

void deferred_starts(RunningWarp *warp, Deferred *deferred)
{
    BlockState *state = warp->block->observation;
    if (!state)
        return;
    BlockOrder *order = &state->order;
    uint64_t block =
        channel_of(warp->block, deferred) * warp->block->launch->blocks + order->number;
    if (block >= primary.block)
        race_shortages++;
    follow_lanes(order, warp);
    deferred->observation[KEPT_BLOCK] = (uint32_t)block;
    deferred->observation[KEPT_TIME] = order->now;
    deferred->observation[KEPT_FOLLOWS_PRIMARY] = follows_primary(order, deferred->thread);
    order_tick(order);
}

void deferred_ends(ThreadBlock *block, const Deferred *deferred)
{
    BlockState *state = block->observation;
    Gate *gate = deferred->mbarrier ? gate_of(block, deferred->mbarrier) : NULL;
    if (!state)
        return;
    View *ended = view_of_stamp(stamp_of_deferred(deferred));
    unsigned warp = deferred->thread / LANES;
    if (deferred->observation[KEPT_FOLLOWS_PRIMARY])
        view_absorb(&ended, view_of_stamp(primary));
    if (gate) {
        Knowledge *message = gate->arrived.message;
        gate->arrived.message =
            knowledge_with(message, message ? message->block : state->order.number, SETTLED, ended);
    } else if (is_group_product(&deferred->node->step.insn)) {
        view_absorb(&state->gates.ended_products[warp / GROUP_WARPS], ended);
    } else {
        view_absorb(&state->gates.ended_stores[warp], ended);
    }
}

void copies_awaited(RunningWarp *warp, uint32_t lanes)
{
    BlockState *state = warp->block->observation;
    unsigned number = warp->first_thread / LANES;
    if (state)
        order_settle(&state->order, number, lanes, view_hold(state->gates.ended_stores[number]));
}

void products_awaited(RunningWarp *warp, uint32_t lanes)
{
    BlockState *state = warp->block->observation;
    unsigned number = warp->first_thread / LANES;
    if (state)
        order_settle(&state->order, number, lanes,
                     view_hold(state->gates.ended_products[number / GROUP_WARPS]));
}

void proxy_fence(RunningWarp *warp)
{
    BlockState *state = warp->block->observation;
    if (state)
        order_fence_proxies(&state->order, follow_lanes(&state->order, warp), warp->active);
}

void primary_awaited(RunningWarp *warp)
{
    BlockState *state = warp->block->observation;
    if (state && warp->block->launch->grid->overlaps.primary)
        order_settle(&state->order, follow_lanes(&state->order, warp), warp->active,
                     view_of_stamp(primary));
}
