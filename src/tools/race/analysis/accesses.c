/* One access against the shadow: its races, the messages that it carries, and what stays of it. */
#include "tools/race/analysis/async/deferred.h"
#include "tools/race/analysis/state.h"
#include "tools/race/analysis/verdict.h"

typedef struct {
    Touch touch;
    BlockState *state;
    const BlockOrder *order;
    unsigned warp;
    const BlockState *home; /* of the touch's line, in shared memory */
    Knowledge **messages;   /* room for LANES, which are still to be learnt */
    unsigned message_count;
    bool bypasses_cache, is_device_atomic, may_poll;
    bool changes;          /* the lane's value */
    const uint32_t *value; /* unless null, its hash, which decides that */
    Aspect aspect;
    bool has_heard_news;
} Check;

static inline bool is_device_atomic(const AccessSite *site)
{
    return site->marking == MARK_ATOMIC && !site->is_block_scoped;
}

/* A load has its value before its thread arrives anywhere, so it needs no release. */
static inline bool is_unordered(const Check *c, Stamp earlier)
{
    unsigned thread = c->touch.stamp.thread;
    if (!earlier.time ||
        precedes(c->order, earlier, thread, c->bypasses_cache || c->touch.is_shared))
        return false;
    const AccessSite *site = site_by_id(earlier.site);
    return is_deferred(site)
               ? !is_settled(c->order, earlier, thread)
               : site->kind != ACCESS_LOAD || !has_arrived_after(c->order, earlier, thread);
}

static inline Stamp stamp_in(const Line *line, Slot slot, unsigned cell)
{
    return line->stamps[slot] ? line->stamps[slot][cell] : (Stamp){0};
}

static void judge(const Check *c, Stamp earlier, bool is_ordered)
{
    const Subject *subject = c->state->launch->subject;
    if (subject->has_teams && subject->feed->excuses(subject, earlier, c->touch.stamp))
        return;
    if (c->state->may_follow_lost && !c->touch.is_shared &&
        earlier.block % subject->blocks != c->order->number)
        return;
    Touch touch = c->touch;
    touch.lacks_only_proxy_fence = is_ordered;
    if (subject->has_teams) /* a warp's lanes repeat every store */
        earlier.is_repeat = touch.stamp.is_repeat = false;
    const Suspect *suspect = judge_pair(&touch, earlier);
    if (suspect) /* at once, since the launch may never end */
        report_suspect(c->state->launch, suspect, 0);
}

/* Two blocks' stores that a lock has ordered. Only a replay asks this: the CPU device can try other
   orders instead. */
static void check_locking(const Check *c, Stamp earlier)
{
    const Touch *touch = &c->touch;
    Locking first = site_by_id(earlier.site)->locking;
    GridState *grid = c->state->launch;
    if (grid->subject->is_replayed && first &&
        MAX(first, touch->site->locking) == UNDER_BARE_LOCK && !touch->is_shared &&
        earlier.block != touch->stamp.block &&
        !bytes_have(&touch->line->roles[WORD_POLLED], touch->byte))
        report_suspect(grid,
                       &(Suspect){.race = {earlier,
                                           touch->stamp,
                                           touch->address,
                                           false,
                                           SEVERITY_WARNING,
                                           {LACKS_LOCK_ACQUIRE}}},
                       1);
}

static inline void check_slot(const Check *c, Slot slot, unsigned cell)
{
    const Stamp *stamps = c->touch.line->stamps[slot];
    if (!stamps || !stamps[cell].time)
        return;
    /* The commonest pair that is no race, which is cheaper to see than its order. */
    if (c->is_device_atomic && is_device_atomic(site_by_id(stamps[cell].site)))
        return;
    if (is_unordered(c, stamps[cell]))
        judge(c, stamps[cell], false);
    else if (c->touch.site->maker >= BY_COPY &&
             !is_settled(c->order, stamps[cell], c->touch.stamp.thread))
        judge(c, stamps[cell], true);
    else if (c->touch.site->locking)
        check_locking(c, stamps[cell]);
}

static inline unsigned distance(Stamp a, Stamp b)
{
    bool is_same_group = a.thread / (GROUP_WARPS * LANES) == b.thread / (GROUP_WARPS * LANES);
    return a.block != b.block ? 3 : !is_same_group ? 2 : !same_warp(a, b);
}

/* Of two older accesses, the one further from the newest is the less likely to be ordered along
   with it. */
static inline void remember(const Check *c, Slot last, unsigned cell)
{
    Line *line = c->touch.line;
    Stamp *stamps = line->stamps[last] ? line->stamps[last] : line_stamps(line, last);
    if (!stamps)
        return;
    Stamp old = stamps[cell], own = c->touch.stamp;
    stamps[cell] = own;
    if (!old.time || plainly_precedes(c->order, old, own.thread))
        return;
    Stamp *others = line->stamps[last + 1] ? line->stamps[last + 1] : line_stamps(line, last + 1);
    if (others && (!others[cell].time || distance(old, own) >= distance(others[cell], own) ||
                   plainly_precedes(c->order, others[cell], own.thread)))
        others[cell] = old;
}

static void learn_messages(Check *c)
{
    if (c->message_count)
        order_read_messages(&c->state->order, c->warp, c->messages, c->message_count);
    while (c->message_count)
        knowledge_drop(c->messages[--c->message_count]);
}

static void hear(Check *c, Knowledge *message)
{
    if (!message || (c->message_count && message == c->messages[c->message_count - 1]))
        return;
    if (c->message_count == LANES)
        learn_messages(c);
    c->messages[c->message_count++] = knowledge_hold(message);
}

static void poll(Check *c, unsigned cell)
{
    const Touch *touch = &c->touch;
    const AccessSite *site = touch->site;
    Line *line = touch->line;
    bool waits = site->use == USE_POLLED && is_marked(site);
    if (waits)
        bytes_add(&line->roles[WORD_POLLED], touch->byte, 1U << line->shift);
    if (waits || site->marking == MARK_ATOMIC)
        bytes_add(&line->roles[WORD_ATOMIC], touch->byte, 1U << line->shift);
    if (is_marked(site) && (site->use >= USE_TESTED || site->marking == MARK_ATOMIC))
        bytes_add(&line->roles[WORD_TESTED], touch->byte, 1U << line->shift);
    Knowledge *message = line->messages ? line->messages[cell] : NULL;
    hear(c, message);
    Stamp signal = stamp_in(line, LAST_UPDATE, cell);
    if (!signal.time)
        signal = stamp_in(line, LAST_STORE, cell);
    bool is_flag = site->use == USE_POLLED || site->marking == MARK_ATOMIC ||
                   (site->use == USE_TESTED && is_marked(site));
    if (is_flag && !touch->is_shared) {
        hear(c, c->state->launch->hearsay);
        c->state->may_follow_lost |= c->state->launch->has_lost_blocks;
    }
    if (is_flag && signal.time && !same_thread(signal, touch->stamp))
        c->has_heard_news |= handovers_note_poll(&c->state->handovers, touch->stamp, signal,
                                                 touch->address, message);
}

static inline void check_load(Check *c, unsigned cell)
{
    check_slot(c, LAST_STORE, cell);
    check_slot(c, LAST_UPDATE, cell);
    check_slot(c, OTHER_UPDATE, cell);
    if (c->may_poll)
        poll(c, cell);
    remember(c, LAST_READ, cell);
}

/* Most plain stores are no flags, and a message on each would keep much knowledge alive. */
static Knowledge *message_of_store(const Check *c)
{
    const Touch *touch = &c->touch;
    Knowledge *knowledge = knowledge_of(c->order, touch->stamp.thread);
    if (touch->is_shared)
        return knowledge != c->order->at_barrier ? knowledge : NULL;
    return is_marked(touch->site) || c->order->warps[c->warp].has_news ||
                   bytes_have(&touch->line->roles[WORD_ATOMIC], touch->byte)
               ? knowledge
               : NULL;
}

static void add_message(const Check *c, unsigned cell, Knowledge *message)
{
    GridState *grid = c->state->launch;
    if (!message || !line_messages(c->touch.line))
        return;
    knowledge_merge(&c->touch.line->messages[cell], message);
    if (grid->subject->is_partial && !c->touch.is_shared && known(message, FLUSHED))
        knowledge_merge(&grid->hearsay, message);
}

static void check_store(Check *c, unsigned cell)
{
    Line *line = c->touch.line;
    if (c->value && line_values(line)) {
        c->changes = line->values[cell] != *c->value;
        line->values[cell] = *c->value;
    }
    Stamp last = stamp_in(line, LAST_STORE, cell);
    c->touch.stamp.is_repeat = !c->changes && (last.is_repeat || is_unordered(c, last));
    for (Slot slot = 0; slot < SLOTS; slot++) {
        check_slot(c, slot, cell);
        if (line->stamps[slot])
            line->stamps[slot][cell].time = 0;
    }
    if (line_stamps(line, LAST_STORE))
        line->stamps[LAST_STORE][cell] = c->touch.stamp;
    Knowledge *message = message_of_store(c);
    if (c->state->launch->subject->is_replayed)
        add_message(c, cell, message);
    else if (line->messages || (message && line_messages(line)))
        knowledge_assign(&line->messages[cell], message);
}

/* One that changes nothing, such as a failed swap, counts as a load. */
static void check_update(Check *c, unsigned cell)
{
    if (c->aspect == SEEN_RECEIVING) {
        poll(c, cell);
        return;
    }
    Knowledge *own = knowledge_hold(knowledge_of(c->order, c->touch.stamp.thread));
    if (c->aspect == SEEN_WHOLE && c->changes) {
        for (Slot slot = 0; slot < SLOTS; slot++)
            check_slot(c, slot, cell);
        if (c->may_poll)
            poll(c, cell);
        remember(c, LAST_UPDATE, cell);
    } else if (c->aspect == SEEN_WHOLE) {
        check_load(c, cell);
    }
    bool is_known_to_block = c->touch.is_shared && own == c->order->at_barrier;
    if (!is_known_to_block && (c->changes || c->touch.site->use != USE_POLLED))
        add_message(c, cell, own);
    knowledge_drop(own);
}

/* The widest cells that leave out the bytes that a load ignores. */
static unsigned cell_size(const AccessSite *site, unsigned size)
{
    uint32_t ignored = site->ignored, firsts = ignored & 0x1111;
    return !ignored ? size : firsts * 0xf == ignored ? MIN(size, 4) : 1;
}

static inline void check_cells(Check *c, uint64_t at, unsigned size)
{
    Touch *touch = &c->touch;
    unsigned shift = touch->line->shift;
    for (unsigned offset = 0; offset < size; offset += 1U << shift) {
        if (touch->site->ignored >> offset & 1)
            continue;
        touch->byte = at % LINE_BYTES + offset;
        touch->address = (uintptr_t)c->home + at + offset;
        if (touch->site->kind == ACCESS_LOAD)
            check_load(c, touch->byte >> shift);
        else if (touch->site->kind == ACCESS_STORE)
            check_store(c, touch->byte >> shift);
        else
            check_update(c, touch->byte >> shift);
    }
}

/* Lets the host's cache misses for a scattered access overlap. */
static void prefetch_cells(BlockState *state, const Sighting *seen)
{
    const Line *lines[LANES] = {0};
    EACH_ACTIVE (lane, seen->lanes) {
        if (!seen->homes[lane])
            lines[lane] = shadow_line(&state->launch->shadow, seen->addresses[lane]);
    }
    EACH_LANE (lane) {
        const Line *line = lines[lane];
        for (Slot slot = 0; line && slot < SLOTS; slot++)
            if (line->stamps[slot])
                __builtin_prefetch(line->stamps[slot] +
                                   (seen->addresses[lane] % LINE_BYTES >> line->shift));
    }
}

/* For the comparison with the launch before, which needs any one access of each kind. */
static void note_in_prologue(const Check *c, uint64_t at, unsigned size)
{
    static const Slot slots[] = {LAST_READ, LAST_STORE, LAST_UPDATE};
    const AccessSite *site = c->touch.site;
    Line *line = shadow_line(&c->state->launch->prologue, at);
    Stamp *stamps = line && line_refine(line, cell_size(site, size))
                        ? line_stamps(line, slots[site->kind])
                        : NULL;
    for (unsigned offset = 0; stamps && offset < size; offset += 1U << line->shift)
        if (!(site->ignored >> offset & 1))
            stamps[(at % LINE_BYTES + offset) >> line->shift] = c->touch.stamp;
}

/* Leaves in the touch the line of `at`, which is an offset if `home` is not null. */
static bool find_line(Check *c, BlockState *home, uint64_t at, unsigned size)
{
    Touch *touch = &c->touch;
    if (touch->line && at >> LINE_BITS == touch->line->number && home == c->home)
        return true;
    c->home = home;
    touch->is_shared = home;
    touch->line =
        home ? &home->shared[at >> LINE_BITS] : shadow_line(&c->state->launch->shadow, at);
    return touch->line && line_refine(touch->line, cell_size(touch->site, size));
}

void check_access(const Sighting *seen)
{
    const AccessSite *site = seen->site;
    Runners runners = seen->runners;
    BlockState *state = runners.block;
    if (!site)
        return;
    if (__builtin_popcountll(state->locked_stripes) > LANES / 4)
        prefetch_cells(state, seen);
    BlockOrder *order = order_of(runners);
    Knowledge *messages[LANES];
    bool is_deferred = seen->deferred.time;
    Check c = {{&state->handovers, .site = site,
                .stamp = is_deferred ? seen->deferred : (Stamp){order->number, order->now}},
               state,
               order,
               runners.warp,
               .messages = messages,
               .bypasses_cache = bypasses_cache(site),
               .is_device_atomic = is_device_atomic(site),
               .may_poll = site->use >= (is_marked(site) ? USE_DATA : USE_TESTED),
               .aspect = seen->aspect};
    c.touch.stamp.site = site->id;
    /* The compiler lets one lane do an atomic operation for all that are with it. */
    bool is_for_all = site->kind == ACCESS_UPDATE && seen->lanes != runners.lanes;
    uint32_t signalling = 0;
    EACH_ACTIVE (lane, seen->lanes) {
        BlockState *home = seen->homes[lane];
        uint64_t at = seen->addresses[lane];
        if (!find_line(&c, home, at, seen->size))
            break;
        if (site->maker <= BY_SMALL_COPY)
            c.touch.stamp.thread = runners.warp * LANES + lane;
        if (!home && state->launch->subject->is_dependent &&
            !follows_primary(order, c.touch.stamp.thread))
            note_in_prologue(&c, at, seen->size);
        c.changes = seen->changed >> lane & 1;
        c.value = seen->values ? &seen->values[lane] : NULL;
        signalling |= (uint32_t)(c.changes && !home) << lane;
        check_cells(&c, at, seen->size);
    }
    if (signalling && is_marked(site) && !is_deferred && seen->aspect == SEEN_WHOLE) {
        unsigned lane = (unsigned)__builtin_ctz(signalling);
        c.touch.stamp.thread = runners.warp * LANES + lane;
        handovers_note_signal(&state->handovers, c.touch.stamp,
                              is_for_all ? runners.lanes : signalling, seen->addresses[lane]);
    }
    learn_messages(&c);
    if (site->kind == ACCESS_STORE && !is_marked(site) && !c.touch.is_shared)
        order->warps[c.warp].has_news = false;
    if (site->kind == ACCESS_STORE || seen->changed || c.has_heard_news)
        order_tick(order);
}
