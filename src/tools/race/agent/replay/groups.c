/* Operations that a warp commits in groups and then waits for: cp.async, bulk stores and products.
 */
#include "machine/factor.h"
#include "tools/race/agent/replay/state.h"
#include "tools/race/analysis/shortage.h"

/* A later operation of a channel ends the earlier ones, so a group needs only its last. */
void backlog_add(Backlog *backlog, Started started, uint32_t group)
{
    if (backlog->count > backlog->first && backlog->items[backlog->count - 1].group == group) {
        backlog->items[backlog->count - 1].started = started;
        return;
    }
    if (backlog->first == backlog->count)
        backlog->first = backlog->count = 0;
    if (backlog->count == backlog->capacity) {
        size_t capacity = MAX(2 * backlog->capacity, 4);
        struct Pending *more = realloc(backlog->items, capacity * sizeof *more);
        race_shortages += !more;
        if (!more)
            return;
        backlog->items = more;
        backlog->capacity = capacity;
    }
    backlog->items[backlog->count++] = (struct Pending){started, group};
}

/* The hardware counts groups for a warp, whichever lanes started them. */
static View *ending_in_warp(Started started)
{
    View *ending = deferred_ending(started);
    view_absorb(&ending, view_of_range(thread_key(started.stamp.block, started.stamp.thread),
                                       WARP_BITS, started.stamp.time));
    return ending;
}

View *small_copies_ending(const TracedWarp *warp)
{
    return warp->last_small_copy.stamp.time ? ending_in_warp(warp->last_small_copy) : NULL;
}

/* Ends the groups on a scoreboard up to `last`, and all that started before them. */
static void end_groups(Backlog *backlog, unsigned scoreboard, uint32_t last, View **ended)
{
    size_t end = backlog->first;
    for (size_t i = end; i < backlog->count; i++) {
        const struct Pending *pending = &backlog->items[i];
        if (pending->group && pending->scoreboard == scoreboard && pending->group <= last)
            end = i + 1;
    }
    if (end > backlog->first)
        view_absorb(ended, ending_in_warp(backlog->items[end - 1].started));
    backlog->first = end;
}

void replay_commit(const Step *step)
{
    TracedWarp *warp = step->warp;
    Backlog *backlog = step->insn->op == OP_LDGDEPBAR ? &warp->small_copies : &warp->stores;
    struct Pending *last =
        backlog->count > backlog->first ? &backlog->items[backlog->count - 1] : NULL;
    EACH_ACTIVE (scoreboard, committed_scoreboards(step->insn)) {
        warp->commits[scoreboard]++;
        if (last && !last->group)
            *last = (struct Pending){last->started, warp->commits[scoreboard], scoreboard};
    }
}

void replay_wait(const Step *step)
{
    const Insn *insn = step->insn;
    TracedWarp *warp = step->warp;
    View **ended = &step->block->state->gates.ended_stores[step->runners.warp];
    for (unsigned scoreboard = 0; scoreboard < SCOREBOARDS; scoreboard++) {
        bool drains = drained_scoreboards(insn) >> scoreboard & 1;
        if (!drains && !(waits_for_some(insn) && insn->operands[0].value == scoreboard))
            continue;
        uint32_t commits = warp->commits[scoreboard],
                 left = drains ? 0 : (uint32_t)insn->operands[1].value;
        end_groups(&warp->small_copies, scoreboard, commits - MIN(left, commits), ended);
        end_groups(&warp->stores, scoreboard, commits - MIN(left, commits), ended);
    }
    if (*ended)
        order_settle(&step->block->state->order, step->runners.warp, step->runners.lanes,
                     view_hold(*ended));
}

static void read_factor(const Step *step, Started started, bool is_b)
{
    const uint32_t *descriptor = item_of(step, first_lane(step)) + (is_b ? 2 : 0);
    FactorLayout layout =
        factor_layout(step->insn, is_b, load_le(descriptor, sizeof(uint64_t)), step->runners.warp);
    Sighting seen;
    sighting_start(&seen, step, ACCESS_LOAD, PIECE);
    seen.deferred = started.stamp;
    for (unsigned piece = 0; piece < 2 * layout.rows; piece++) {
        sighting_add(&seen, piece % LANES, step->block, factor_piece_address(&layout, piece));
        if (piece % LANES == LANES - 1 || piece + 1 == 2 * layout.rows)
            sighting_flush(&seen, step);
    }
}

/* One without a result only closes a group. One warp's wait counts for all four, so a product that
   is told after it is over already. */
void replay_product(const Step *step)
{
    TracedWarp *warp = step->warp;
    uint32_t group = warp->product_groups + 1;
    if (step->insn->operands[0].reg != RZ &&
        group > step->block->warp_groups[step->runners.warp / GROUP_WARPS].ended) {
        Started started =
            deferred_start(step->runners, step->runners.warp * LANES, CHANNEL_OF_PRODUCTS);
        if (!has_a_in_registers(step->insn))
            read_factor(step, started, false);
        read_factor(step, started, true);
        backlog_add(&warp->products, started, group);
    }
    warp->product_groups += closes_group(step->insn);
}

void replay_group_arrival(const Step *step)
{
    Runners runners = step->runners;
    order_hand_over(order_of(runners), runners.warp, runners.lanes,
                    &step->block->warp_groups[runners.warp / GROUP_WARPS].arrivals);
}

void replay_group_wait(const Step *step)
{
    step->warp->at_group = true;
    if (!insn_has(step->insn, "DEPBAR"))
        return;
    TracedBlock *block = step->block;
    unsigned group = step->runners.warp / GROUP_WARPS, first = group * GROUP_WARPS;
    uint32_t committed = step->warp->product_groups;
    uint32_t last =
        committed -
        MIN((uint32_t)step->insn->operands[step->insn->operand_count - 1].value, committed);
    View **ended = &block->state->gates.ended_products[group];
    block->warp_groups[group].ended = MAX(block->warp_groups[group].ended, last);
    for (unsigned warp = first; warp < MIN(first + GROUP_WARPS, block->state->order.warp_count);
         warp++)
        end_groups(&block->warps[warp].products, 0, last, ended);
    order_settle(&block->state->order, step->runners.warp, step->runners.lanes, view_hold(*ended));
}
