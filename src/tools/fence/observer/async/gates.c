#include "tools/fence/observer/shortage.h"
#include "tools/fence/observer/state.h"

static void assign(Arrivals *place, Arrivals arrivals)
{
    Arrivals old = *place;
    *place = (Arrivals){knowledge_hold(arrivals.message), view_hold(arrivals.accesses)};
    knowledge_drop(old.message);
    view_drop(old.accesses);
}

static void clear(Gate *gate)
{
    assign(&gate->arrived, (Arrivals){0});
    assign(&gate->opened, (Arrivals){0});
}

void gates_close(Gates *gates)
{
    for (uint32_t i = 0; i < gates->count; i++)
        clear(&gates->mbarriers[i]);
    free(gates->mbarriers);
    clear(&gates->cluster);
    for (size_t i = 0; i < COUNT(gates->ended_stores); i++)
        view_drop(gates->ended_stores[i]);
    for (size_t i = 0; i < COUNT(gates->ended_products); i++)
        view_drop(gates->ended_products[i]);
}

Gate *gate_of(const ThreadBlock *home, const uint8_t *mbarrier)
{
    BlockState *state = home->observation;
    if (!state)
        return NULL;
    Gates *gates = &state->gates;
    for (uint32_t i = 0; i < gates->count; i++)
        if (gates->mbarriers[i].mbarrier == mbarrier)
            return &gates->mbarriers[i];
    Gate *more = realloc(gates->mbarriers, (gates->count + 1) * sizeof *more);
    if (!more) {
        race_shortages++;
        return NULL;
    }
    gates->mbarriers = more;
    more[gates->count] = (Gate){mbarrier};
    return &more[gates->count++];
}

unsigned follow_lanes(BlockOrder *order, const RunningWarp *warp)
{
    order_follow_path(order, warp->first_thread / LANES, warp->active);
    return warp->first_thread / LANES;
}

static Stamp stamp_now(const RunningWarp *warp, const Node *node, AccessKind kind)
{
    const BlockState *state = warp->block->observation;
    const Site *site = site_of(warp->block->launch->grid->function->module, node, kind);
    return site ? (Stamp){state->order.number, state->order.now, site->id,
                          warp->first_thread + (unsigned)__builtin_ctz(warp->active)}
                : (Stamp){0};
}

void mbarrier_made(RunningWarp *warp, const Node *node, const uint8_t *mbarrier)
{
    Gate *gate = gate_of(warp->block, mbarrier);
    if (!gate)
        return;
    clear(gate);
    gate->made = stamp_now(warp, node, ACCESS_STORE);
}

/* Gives its gate, once it has checked that the warp may know of it. Null after a shortage. */
static Gate *use(RunningWarp *warp, const Node *node, const uint8_t *mbarrier)
{
    BlockState *state = warp->block->observation;
    const ThreadBlock *home = block_sharing(warp->block, mbarrier);
    Gate *gate = state ? gate_of(home, mbarrier) : NULL;
    if (!gate)
        return NULL;
    follow_lanes(&state->order, warp);
    Stamp made = gate->made, own = stamp_now(warp, node, ACCESS_LOAD);
    if (made.time && own.time && !same_warp(made, own) &&
        !precedes(&state->order, made, own.thread, true) &&
        !has_arrived_after(&state->order, made, own.thread))
        report_suspect(state->launch,
                       &(Suspect){.race = {made, own, (uint64_t)(mbarrier - home->shared), true,
                                           SEVERITY_ERROR}},
                       1);
    return gate;
}

void mbarrier_reached(RunningWarp *warp, const Node *node, const uint8_t *mbarrier)
{
    BlockState *state = warp->block->observation;
    Gate *gate = use(warp, node, mbarrier);
    if (gate)
        order_hand_over(&state->order, warp->first_thread / LANES, warp->active, &gate->arrived);
}

void mbarrier_passed(RunningWarp *warp, const Node *node, const uint8_t *mbarrier)
{
    BlockState *state = warp->block->observation;
    const Gate *gate = use(warp, node, mbarrier);
    if (gate)
        order_take_over(&state->order, warp->first_thread / LANES, warp->active, &gate->opened);
}

void mbarrier_phase_ends(ThreadBlock *block, const uint8_t *mbarrier)
{
    Gate *gate = gate_of(block, mbarrier);
    if (gate)
        assign(&gate->opened, gate->arrived);
}

void cluster_barrier_reached(RunningWarp *warp, uint32_t lanes)
{
    BlockState *state = warp->block->observation, *first = warp->block->peers[0]->observation;
    if (state && first)
        order_hand_over(&state->order, follow_lanes(&state->order, warp), lanes,
                        &first->gates.cluster.arrived);
}

void cluster_barrier_opens(ThreadBlock *first)
{
    BlockState *state = first->observation;
    if (state)
        assign(&state->gates.cluster.opened, state->gates.cluster.arrived);
}

void cluster_barrier_passed(RunningWarp *warp, uint32_t lanes)
{
    BlockState *state = warp->block->observation, *first = warp->block->peers[0]->observation;
    if (state && first)
        order_take_over(&state->order, warp->first_thread / LANES, lanes,
                        &first->gates.cluster.opened);
}
