/* One access against the shadow: its races, the messages that it carries, and what stays of it. */
#include "tools/fence/observer/async/deferred.h"
#include "tools/fence/observer/state.h"
#include "tools/fence/observer/teams.h"
#include "tools/fence/observer/verdict.h"

typedef struct {
    Touch touch;
    BlockState *state;
    const BlockOrder *order;
    unsigned warp;
    const ThreadBlock *home; /* of the touch's line, in shared memory */
    Knowledge **messages;    /* room for LANES, which are still to be learnt */
    unsigned message_count;
    bool bypasses_cache, is_device_atomic, may_poll;
    bool changes; /* the lane's value */
    bool has_heard_news;
} Check;

static inline bool is_device_atomic(const Site *site)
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
    const Site *site = site_by_id(earlier.site);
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
    const GridState *grid = c->state->launch;
    if (grid->has_teams && teams_excuse(grid->launch, earlier, c->touch.stamp))
        return;
    Touch touch = c->touch;
    touch.lacks_only_proxy_fence = is_ordered;
    if (grid->has_teams) /* a warp's lanes repeat every store */
        earlier.is_repeat = touch.stamp.is_repeat = false;
    const Suspect *suspect = judge_pair(&touch, earlier);
    if (suspect) /* at once, since the launch may never end */
        report_suspect(c->state->launch, suspect, 0);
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

static void poll(Check *c, unsigned cell)
{
    const Touch *touch = &c->touch;
    const Site *site = touch->site;
    Line *line = touch->line;
    bool waits = site->use == USE_POLLED && is_marked(site);
    if (waits)
        bytes_add(&line->roles[WORD_POLLED], touch->byte, 1U << line->shift);
    if (waits || site->marking == MARK_ATOMIC)
        bytes_add(&line->roles[WORD_ATOMIC], touch->byte, 1U << line->shift);
    if (is_marked(site) && (site->use >= USE_TESTED || site->marking == MARK_ATOMIC))
        bytes_add(&line->roles[WORD_TESTED], touch->byte, 1U << line->shift);
    Knowledge *message = line->messages ? line->messages[cell] : NULL;
    if (message && (!c->message_count || message != c->messages[c->message_count - 1])) {
        if (c->message_count == LANES)
            learn_messages(c);
        c->messages[c->message_count++] = knowledge_hold(message);
    }
    Stamp signal = stamp_in(line, LAST_UPDATE, cell);
    if (!signal.time)
        signal = stamp_in(line, LAST_STORE, cell);
    bool is_flag = site->use == USE_POLLED || site->marking == MARK_ATOMIC ||
                   (site->use == USE_TESTED && is_marked(site));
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

static void check_store(Check *c, unsigned cell)
{
    Line *line = c->touch.line;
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
    if (line->messages || (message && line_messages(line)))
        knowledge_assign(&line->messages[cell], message);
}

/* One that changes nothing, such as a failed swap, counts as a load. */
static void check_update(Check *c, unsigned cell)
{
    Line *line = c->touch.line;
    Knowledge *own = knowledge_hold(knowledge_of(c->order, c->touch.stamp.thread));
    if (c->changes) {
        for (Slot slot = 0; slot < SLOTS; slot++)
            check_slot(c, slot, cell);
        if (c->may_poll)
            poll(c, cell);
        remember(c, LAST_UPDATE, cell);
    } else {
        check_load(c, cell);
    }
    bool is_known_to_block = c->touch.is_shared && own == c->order->at_barrier;
    if (own && !is_known_to_block && (c->changes || c->touch.site->use != USE_POLLED) &&
        line_messages(line))
        knowledge_merge(&line->messages[cell], own);
    knowledge_drop(own);
}

/* The widest cells that leave out the bytes that a load ignores. */
static unsigned cell_size(const Site *site, unsigned size)
{
    uint32_t ignored = site->ignored, firsts = ignored & 0x1111;
    return !ignored ? size : firsts * 0xf == ignored ? MIN(size, 4) : 1;
}

static inline void check_cells(Check *c, const uint8_t *pointer, unsigned first, unsigned size)
{
    Touch *touch = &c->touch;
    unsigned shift = touch->line->shift;
    for (unsigned offset = 0; offset < size; offset += 1U << shift) {
        if (touch->site->ignored >> offset & 1)
            continue;
        touch->byte = first + offset;
        touch->address = (uintptr_t)pointer + offset;
        if (touch->site->kind == ACCESS_LOAD)
            check_load(c, touch->byte >> shift);
        else if (touch->site->kind == ACCESS_STORE)
            check_store(c, touch->byte >> shift);
        else
            check_update(c, touch->byte >> shift);
    }
}

/* Lets the host's cache misses for a scattered access overlap. */
static void prefetch_cells(BlockState *state, const ThreadBlock *block, const Access *access)
{
    const Line *lines[LANES] = {0};
    EACH_ACTIVE (lane, access->lanes) {
        const uint8_t *pointer = access->pointers[lane];
        if (is_in_global(block, pointer))
            lines[lane] = shadow_line(&state->launch->shadow, (uintptr_t)pointer);
    }
    EACH_LANE (lane) {
        const Line *line = lines[lane];
        for (Slot slot = 0; line && slot < SLOTS; slot++)
            if (line->stamps[slot])
                __builtin_prefetch(line->stamps[slot] +
                                   ((uintptr_t)access->pointers[lane] % LINE_BYTES >> line->shift));
    }
}

/* For the comparison with the launch before, which needs any one access of each kind. */
static void note_in_prologue(const Check *c, uint64_t at, unsigned size)
{
    static const Slot slots[] = {LAST_READ, LAST_STORE, LAST_UPDATE};
    const Site *site = c->touch.site;
    Line *line = shadow_line(&c->state->launch->prologue, at);
    Stamp *stamps = line && line_refine(line, cell_size(site, size))
                        ? line_stamps(line, slots[site->kind])
                        : NULL;
    for (unsigned offset = 0; stamps && offset < size; offset += 1U << line->shift)
        if (!(site->ignored >> offset & 1))
            stamps[(at % LINE_BYTES + offset) >> line->shift] = c->touch.stamp;
}

/* Leaves in the touch the line of `at`, which is an offset if `home` is not null. */
static bool find_line(Check *c, const ThreadBlock *home, uint64_t at, unsigned size)
{
    Touch *touch = &c->touch;
    if (touch->line && at >> LINE_BITS == touch->line->number && home == c->home)
        return true;
    BlockState *owner = home ? home->observation : NULL;
    c->home = home;
    touch->is_shared = home;
    touch->line = !home   ? shadow_line(&c->state->launch->shadow, at)
                  : owner ? &owner->shared[at >> LINE_BITS]
                          : NULL;
    return touch->line && line_refine(touch->line, cell_size(touch->site, size));
}

void check_access(BlockState *state, const RunningWarp *warp, const Access *access)
{
    const ThreadBlock *block = warp->block;
    const Site *site = site_of(block->launch->grid->function->module, access->node, access->kind);
    if (!site)
        return;
    if (__builtin_popcountll(state->locked_stripes) > LANES / 4)
        prefetch_cells(state, block, access);
    BlockOrder *order = &state->order;
    order_follow_path(order, warp->first_thread / LANES, warp->active);
    Knowledge *messages[LANES];
    Check c = {{&state->handovers, .site = site, .stamp = {order->number, order->now, site->id}},
               state,
               order,
               warp->first_thread / LANES,
               .messages = messages,
               .bypasses_cache = bypasses_cache(site),
               .is_device_atomic = is_device_atomic(site),
               .may_poll = site->use >= (is_marked(site) ? USE_DATA : USE_TESTED)};
    if (access->deferred) {
        c.touch.stamp = stamp_of_deferred(access->deferred);
        c.touch.stamp.site = site->id;
    }
    /* The compiler lets one lane do an atomic operation for all that are with it. */
    bool is_for_all = access->kind == ACCESS_UPDATE && access->lanes != warp->active;
    uint32_t signalling = 0;
    EACH_ACTIVE (lane, access->lanes) {
        const uint8_t *pointer = access->pointers[lane];
        const ThreadBlock *home = block_sharing(block, pointer);
        if (!home && is_in_local(block, pointer))
            continue;
        uint64_t at = (uintptr_t)pointer - (home ? (uintptr_t)home->shared : 0);
        if (!find_line(&c, home, at, access->size))
            break;
        if (!access->deferred)
            c.touch.stamp.thread = warp->first_thread + lane;
        if (!home && block->launch->grid->overlaps.primary &&
            !follows_primary(order, c.touch.stamp.thread))
            note_in_prologue(&c, at, access->size);
        c.changes = access->changed >> lane & 1;
        signalling |= (uint32_t)(c.changes && !home) << lane;
        check_cells(&c, pointer, at % LINE_BYTES, access->size);
    }
    if (signalling && is_marked(site) && !access->deferred) {
        unsigned lane = (unsigned)__builtin_ctz(signalling);
        c.touch.stamp.thread = warp->first_thread + lane;
        handovers_note_signal(&state->handovers, c.touch.stamp,
                              is_for_all ? warp->active : signalling,
                              (uintptr_t)access->pointers[lane]);
    }
    learn_messages(&c);
    if (access->kind == ACCESS_STORE && !is_marked(site) && !c.touch.is_shared)
        order->warps[c.warp].has_news = false;
    if (access->kind == ACCESS_STORE || access->changed || c.has_heard_news)
        order_tick(order);
}
