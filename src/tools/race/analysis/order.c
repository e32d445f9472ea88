#include "tools/race/analysis/order.h"

#include "tools/race/analysis/shortage.h"

bool order_open(BlockOrder *order, uint32_t number, uint32_t warp_count)
{
    WarpOrder *warps = race_alloc(warp_count, sizeof *warps);
    *order = (BlockOrder){number, .now = 1, .warp_count = warps ? warp_count : 0, .warps = warps};
    return warps;
}

/* The lanes of `lanes` know `knowledge` from now on. */
static void teach(WarpOrder *warp, uint32_t lanes, Knowledge *knowledge)
{
    if (lanes == ALL_LANES || knowledge == warp->common) {
        warp->has_news |= knowledge != warp->common || lanes & warp->apart;
        knowledge_assign(&warp->common, knowledge);
        EACH_ACTIVE (lane, lanes & warp->apart)
            knowledge_assign(&warp->own[lane], NULL);
        warp->apart &= ~lanes;
        return;
    }
    EACH_ACTIVE (lane, lanes) {
        warp->has_news |= warp->own[lane] != knowledge;
        knowledge_assign(&warp->own[lane], knowledge);
    }
    warp->apart |= lanes;
}

void order_close(BlockOrder *order)
{
    for (WarpOrder *warp = order->warps; warp < order->warps + order->warp_count; warp++) {
        teach(warp, ALL_LANES, NULL);
        knowledge_drop(warp->last_message);
        knowledge_drop(warp->after_last_message);
        free(warp->met_some);
    }
    for (unsigned barrier = 0; barrier < BARRIERS; barrier++)
        knowledge_drop(order->arrived[barrier]);
    knowledge_drop(order->at_barrier);
    free(order->warps);
}

void order_tick(BlockOrder *order)
{
    if (order->now == UINT32_MAX)
        race_shortages++;
    else
        order->now++;
}

/* Adds what some lanes know to *pooled. */
static void pool(Knowledge **pooled, const WarpOrder *warp, uint32_t lanes)
{
    if (lanes & ~warp->apart)
        knowledge_merge(pooled, warp->common);
    const Knowledge *last = NULL;
    EACH_ACTIVE (lane, lanes & warp->apart) {
        if (warp->own[lane] != last)
            knowledge_merge(pooled, warp->own[lane]);
        last = warp->own[lane];
    }
}

/* Up to when any of `lanes` has the accesses of each lane. */
static void times_met(const WarpOrder *warp, uint32_t lanes, uint32_t times[LANES])
{
    memset(times, 0, LANES * sizeof *times);
    EACH_ACTIVE (lane, warp->has_met_some ? lanes : 0) {
        EACH_LANE (other)
            times[other] = MAX(times[other], warp->met_some[lane][other]);
    }
}

static void meet_some(WarpOrder *warp, uint32_t lanes, uint32_t now)
{
    if (!warp->met_some && !(warp->met_some = race_alloc(LANES, sizeof *warp->met_some)))
        return;
    uint32_t times[LANES];
    times_met(warp, lanes, times);
    EACH_ACTIVE (lane, lanes)
        times[lane] = now;
    EACH_ACTIVE (lane, lanes)
        memcpy(warp->met_some[lane], times, sizeof times);
    warp->has_met_some = true;
}

static void share(WarpOrder *warp, uint32_t lanes)
{
    if (!(lanes & warp->apart))
        return;
    Knowledge *pooled = NULL;
    pool(&pooled, warp, lanes);
    teach(warp, lanes, pooled);
    knowledge_drop(pooled);
}

void order_change_path(BlockOrder *order, unsigned number, uint32_t lanes)
{
    WarpOrder *warp = &order->warps[number];
    /* The new record displaces one that it makes needless, or else the narrowest. */
    unsigned place = 0;
    for (unsigned i = 0; i < KEPT_PATHS && warp->old_paths[place].lanes & ~warp->path; i++) {
        uint32_t old = warp->old_paths[i].lanes;
        if (!(old & ~warp->path) ||
            __builtin_popcount(old) < __builtin_popcount(warp->old_paths[place].lanes))
            place = i;
    }
    warp->old_paths[place].lanes = warp->path;
    warp->old_paths[place].until = order->now;
    order_tick(order);
    if (lanes & ~warp->path)
        share(warp, lanes);
    warp->path = lanes;
}

void order_meet(BlockOrder *order, unsigned number, uint32_t lanes)
{
    WarpOrder *warp = &order->warps[number];
    if (lanes == ALL_LANES) {
        warp->met = order->now;
        warp->has_met_some = false;
    } else {
        meet_some(warp, lanes, order->now);
    }
    order_tick(order);
    share(warp, lanes);
}

static uint64_t warp_key(const BlockOrder *order, unsigned warp)
{
    return thread_key(order->number, warp * LANES);
}

void order_arrive(BlockOrder *order, unsigned warp, unsigned barrier)
{
    Knowledge **arrived = &order->arrived[barrier];
    pool(arrived, &order->warps[warp], ALL_LANES);
    *arrived = knowledge_with(*arrived, order->number, ORDERED,
                              view_of_range(warp_key(order, warp), WARP_BITS, order->now));
    order_tick(order);
}

void order_open_barrier(BlockOrder *order, unsigned barrier, uint32_t warps, bool is_whole_block)
{
    Knowledge **arrived = &order->arrived[barrier];
    if (is_whole_block) {
        /* A warp that has ended counts as having arrived. */
        for (unsigned warp = 0; warp < order->warp_count; warp++)
            pool(arrived, &order->warps[warp], ALL_LANES);
        knowledge_assign(&order->at_barrier, *arrived);
        order->barrier_time = order->now;
        order_tick(order);
    } else {
        EACH_ACTIVE (warp, warps)
            order_arrive(order, warp, barrier);
    }
    EACH_ACTIVE (warp, warps)
        teach(&order->warps[warp], ALL_LANES, *arrived);
    knowledge_assign(arrived, NULL);
}

/* The block's accesses that plainly precede some lanes, with their own. */
static View *plain_past(const BlockOrder *order, unsigned number, uint32_t lanes)
{
    const WarpOrder *warp = &order->warps[number];
    uint64_t key = warp_key(order, number);
    View *past = view_of_lanes(key, lanes, order->now);
    uint32_t times[LANES], covered = MAX(warp->met, order->barrier_time);
    times_met(warp, lanes, times);
    EACH_ACTIVE (other, warp->has_met_some ? ~lanes : 0) {
        if (times[other] > covered)
            view_absorb(&past, view_of_range(key + other, 0, times[other]));
    }
    for (unsigned i = 0; i < KEPT_PATHS; i++) {
        uint32_t old = warp->old_paths[i].lanes, until = warp->old_paths[i].until;
        if (old & lanes && old & ~lanes && until > covered)
            view_absorb(&past, view_of_lanes(key, old, until));
    }
    if (warp->met > order->barrier_time)
        view_absorb(&past, view_of_range(key, WARP_BITS, warp->met));
    view_absorb(&past, view_of_range(warp_key(order, 0), BLOCK_BITS, order->barrier_time));
    return past;
}

void order_release(BlockOrder *order, unsigned warp, uint32_t lanes, ViewRole role)
{
    Knowledge *knowledge = NULL;
    pool(&knowledge, &order->warps[warp], lanes);
    View *past = plain_past(order, warp, lanes);
    view_absorb(&past, view_hold(known(knowledge, ORDERED)));
    Witness fence = {warp_key(order, warp) + (unsigned)__builtin_ctz(lanes), order->now};
    knowledge = role == FLUSHED ? knowledge_flushing(knowledge, order->number, past, fence)
                                : knowledge_with(knowledge, order->number, role, past);
    teach(&order->warps[warp], lanes, knowledge);
    knowledge_drop(knowledge);
    order_tick(order);
}

void order_acquire(BlockOrder *order, unsigned warp, uint32_t lanes)
{
    Knowledge *knowledge = NULL;
    pool(&knowledge, &order->warps[warp], lanes);
    knowledge = knowledge_acquiring(knowledge);
    teach(&order->warps[warp], lanes, knowledge);
    knowledge_drop(knowledge);
    order_tick(order);
}

void order_read_messages(BlockOrder *order, unsigned number, Knowledge *const *messages,
                         unsigned count)
{
    WarpOrder *warp = &order->warps[number];
    Knowledge *knowledge = NULL;
    pool(&knowledge, warp, warp->path);
    if (count > 1 || messages[0] != warp->last_message || knowledge != warp->after_last_message) {
        for (unsigned i = 0; i < count; i++) {
            Knowledge *before = knowledge;
            knowledge = knowledge_after_reading(before, order->number, messages[i]);
            knowledge_drop(before);
        }
        knowledge_assign(&warp->last_message, messages[0]);
        knowledge_assign(&warp->after_last_message, knowledge);
    }
    teach(warp, warp->path, knowledge);
    knowledge_drop(knowledge);
}

void order_hand_over(BlockOrder *order, unsigned warp, uint32_t lanes, Arrivals *arrivals)
{
    Knowledge *knowledge = NULL;
    pool(&knowledge, &order->warps[warp], lanes);
    view_absorb(&arrivals->accesses, plain_past(order, warp, lanes));
    view_absorb(&arrivals->accesses, view_hold(known(knowledge, ORDERED)));
    knowledge_merge(&arrivals->message, knowledge);
    knowledge_drop(knowledge);
    order_tick(order);
}

/* Takes the reference to `added`. */
static void teach_more(BlockOrder *order, unsigned warp, uint32_t lanes, Knowledge *message,
                       ViewRole role, View *added)
{
    Knowledge *knowledge = NULL;
    pool(&knowledge, &order->warps[warp], lanes);
    if (message) {
        Knowledge *before = knowledge;
        knowledge = knowledge_after_reading(before, order->number, message);
        knowledge_drop(before);
    }
    knowledge = knowledge_with(knowledge, order->number, role, added);
    teach(&order->warps[warp], lanes, knowledge);
    knowledge_drop(knowledge);
}

void order_take_over(BlockOrder *order, unsigned warp, uint32_t lanes, const Arrivals *arrivals)
{
    teach_more(order, warp, lanes, arrivals->message, ORDERED, view_hold(arrivals->accesses));
}

void order_settle(BlockOrder *order, unsigned warp, uint32_t lanes, View *ended)
{
    teach_more(order, warp, lanes, NULL, SETTLED, ended);
}

void order_fence_proxies(BlockOrder *order, unsigned warp, uint32_t lanes)
{
    Arrivals past = {0};
    order_hand_over(order, warp, lanes, &past);
    view_absorb(&past.accesses, view_hold(known(past.message, FLUSHED)));
    order_settle(order, warp, lanes, past.accesses);
    knowledge_drop(past.message);
}
