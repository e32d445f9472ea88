#include "tools/race/analysis/async/deferred.h"

#include "tools/race/analysis/shortage.h"

/* The launch before counts as one more operation that has to end. */
static const Stamp primary = {UINT32_MAX, 1};

static View *view_of_stamp(Stamp stamp)
{
    return view_of_range(thread_key(stamp.block, stamp.thread), 0, stamp.time);
}

bool follows_primary(const BlockOrder *order, unsigned thread)
{
    return is_settled(order, primary, thread);
}

void see_primary_awaited(Runners runners)
{
    if (runners.block->launch->subject->is_dependent)
        order_settle(order_of(runners), runners.warp, runners.lanes, view_of_stamp(primary));
}

uint64_t channel_of_gate(GatePlace place)
{
    const Gate *gate = gate_of(&place.home->gates, place.offset);
    uint64_t index = gate ? (uint64_t)(gate - place.home->gates.mbarriers) : 0;
    return CHANNEL_OF_MBARRIER + index * place.home->launch->subject->cluster_size +
           place.home->rank;
}

void deferred_gather_lanes(Runners runners)
{
    if (runners.lanes & (runners.lanes - 1))
        order_meet(order_of(runners), runners.warp, runners.lanes);
}

Started deferred_start(Runners runners, unsigned thread, uint64_t channel)
{
    BlockOrder *order = order_of(runners);
    uint64_t block = channel * runners.block->launch->subject->blocks + order->number;
    if (block >= primary.block)
        race_shortages++;
    Started started = {{(uint32_t)block, order->now, .thread = thread},
                       follows_primary(order, thread)};
    order_tick(order);
    return started;
}

View *deferred_ending(Started started)
{
    View *ending = view_of_stamp(started.stamp);
    if (started.follows_primary)
        view_absorb(&ending, view_of_stamp(primary));
    return ending;
}

void deferred_end_at(GatePlace place, View *ending)
{
    Gate *gate = gate_of(&place.home->gates, place.offset);
    if (!gate) {
        view_drop(ending);
        return;
    }
    Knowledge *message = gate->arrived.message;
    gate->arrived.message = knowledge_with(
        message, message ? message->block : place.home->order.number, SETTLED, ending);
}

static Stamp stamp_now(Runners runners, const AccessSite *site)
{
    const BlockOrder *order = &runners.block->order;
    return site ? (Stamp){order->number, order->now, site->id, first_thread_of(runners)}
                : (Stamp){0};
}

void see_mbarrier_made(Runners runners, const AccessSite *site, uint32_t offset)
{
    Gate *gate = gate_of(&runners.block->gates, offset);
    if (!gate)
        return;
    gate_clear(gate);
    gate->made = stamp_now(runners, site);
}

Gate *see_mbarrier_used(Runners runners, const AccessSite *site, GatePlace place)
{
    Gate *gate = gate_of(&place.home->gates, place.offset);
    if (!gate)
        return NULL;
    const BlockOrder *order = order_of(runners);
    Stamp made = gate->made, own = stamp_now(runners, site);
    if (made.time && own.time && !same_warp(made, own) &&
        !precedes(order, made, own.thread, true) && !has_arrived_after(order, made, own.thread))
        report_suspect(runners.block->launch,
                       &(Suspect){.race = {made, own, place.offset, true, SEVERITY_ERROR}}, 1);
    return gate;
}
