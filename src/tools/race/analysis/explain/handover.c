#include "tools/race/analysis/explain/handover.h"

#include "tools/race/analysis/shortage.h"

enum {
    REMEMBERED_BLOCKS = 4096,
    SIGNALS = 6,
    POLLS = 4 /* the last is for a load that may be no poll, which must not displace one */
};

/* The last run of one instruction in a block. */
typedef struct {
    Stamp stamp, narrow_fence;
    uint64_t address;
    Knowledge *knowledge;
    uint32_t barrier_time, met;
    uint32_t lanes[DEVICE_MAX_THREADS / LANES]; /* all that ever ran it, by warp */
} Signal;

typedef struct BlockSignals {
    pthread_mutex_t lock;
    Signal signals[SIGNALS];
} BlockSignals;

typedef struct {
    Stamp stamp, signal;
    uint64_t address;
    Knowledge *message;
} Poll;

typedef struct WarpPolls {
    Poll of_any[POLLS], of_lane[LANES][POLLS];
    uint32_t lanes;
} WarpPolls;

bool signals_open(Signals *signals, uint64_t blocks)
{
    uint32_t count = (uint32_t)MIN(blocks, REMEMBERED_BLOCKS);
    signals->blocks = race_alloc(count, sizeof(BlockSignals *));
    signals->count = signals->blocks ? count : 0;
    return signals->blocks;
}

void signals_close(Signals *signals)
{
    for (uint32_t i = 0; i < signals->count; i++) {
        BlockSignals *block = signals->blocks[i];
        for (unsigned signal = 0; block && signal < SIGNALS; signal++)
            knowledge_drop(block->signals[signal].knowledge);
        free(block);
    }
    free(signals->blocks);
}

static void drop_polls(Poll *polls)
{
    for (unsigned i = 0; i < POLLS; i++)
        knowledge_drop(polls[i].message);
}

void handovers_close(Handovers *handovers)
{
    for (unsigned i = 0; i < COUNT(handovers->warps); i++) {
        WarpPolls *warp = handovers->warps[i];
        if (!warp)
            continue;
        drop_polls(warp->of_any);
        EACH_ACTIVE (lane, warp->lanes)
            drop_polls(warp->of_lane[lane]);
        free(warp);
    }
}

static BlockSignals *signals_for_writing(Signals *signals, uint32_t number)
{
    BlockSignals *_Atomic *place = &signals->blocks[number % signals->count];
    BlockSignals *made = *place ? NULL : race_alloc(1, sizeof *made);
    if (made) {
        pthread_mutex_init(&made->lock, NULL);
        if (!atomic_compare_exchange_strong(place, &(BlockSignals *){NULL}, made))
            free(made);
    }
    return *place;
}

static uint32_t time_in(Stamp stamp, uint32_t block)
{
    return stamp.block == block ? stamp.time : 0;
}

void handovers_note_signal(Handovers *handovers, Stamp stamp, uint32_t lanes, uint64_t address)
{
    BlockSignals *block = signals_for_writing(handovers->signals, stamp.block);
    if (!block)
        return;
    pthread_mutex_lock(&block->lock);
    Signal *signal = block->signals;
    for (Signal *other = block->signals; other < block->signals + SIGNALS; other++) {
        bool is_same = other->stamp.site == stamp.site;
        if (is_same || time_in(other->stamp, stamp.block) < time_in(signal->stamp, stamp.block))
            signal = other;
        if (is_same)
            break;
    }
    if (signal->stamp.site != stamp.site || signal->stamp.block != stamp.block)
        memset(signal->lanes, 0, sizeof signal->lanes);
    const BlockOrder *order = handovers->order;
    signal->stamp = stamp;
    signal->narrow_fence = handovers->narrow_fence;
    signal->address = address;
    signal->barrier_time = order->barrier_time;
    signal->met = order->warps[stamp.thread / LANES].met;
    signal->lanes[stamp.thread / LANES] |= lanes;
    knowledge_assign(&signal->knowledge, knowledge_of(order, stamp.thread));
    pthread_mutex_unlock(&block->lock);
}

static bool is_surely_a_poll(const AccessSite *site)
{
    return site->use == USE_POLLED || site->marking == MARK_ATOMIC;
}

static Poll *place_for(Poll *polls, const AccessSite *site)
{
    if (!is_surely_a_poll(site))
        return &polls[POLLS - 1];
    Poll *oldest = polls;
    for (Poll *poll = polls; poll < polls + POLLS - 1; poll++) {
        if (poll->stamp.site == site->id)
            return poll;
        if (poll->stamp.time < oldest->stamp.time)
            oldest = poll;
    }
    return oldest;
}

static void keep(Poll *place, const Poll *poll)
{
    knowledge_assign(&place->message, poll->message);
    *place = *poll;
}

bool handovers_note_poll(Handovers *handovers, Stamp stamp, Stamp signal, uint64_t address,
                         Knowledge *message)
{
    WarpPolls **warp = &handovers->warps[stamp.thread / LANES];
    if (!*warp && !(*warp = race_alloc(1, sizeof **warp)))
        return false;
    const AccessSite *site = site_by_id(stamp.site);
    Poll poll = {stamp, signal, address, message};
    Poll *own = place_for((*warp)->of_lane[stamp.thread % LANES], site);
    if (own->address == address && own->signal.time == signal.time &&
        same_thread(own->signal, signal))
        return false;
    keep(own, &poll);
    keep(place_for((*warp)->of_any, site), &poll);
    (*warp)->lanes |= 1U << stamp.thread % LANES;
    return true;
}

enum {
    MOST_POLLS = POLLS * (1 + DEVICE_MAX_THREADS / LANES)
};

/* Those that are known to come before the thread's present. */
static unsigned past_polls(const Handovers *handovers, unsigned thread, const Poll **found)
{
    unsigned count = 0;
    for (unsigned i = 0; i <= handovers->order->warp_count; i++) {
        const WarpPolls *warp = handovers->warps[i ? i - 1 : thread / LANES];
        if (!warp)
            continue;
        const Poll *polls = i ? warp->of_any : warp->of_lane[thread % LANES];
        for (const Poll *poll = polls; poll < polls + POLLS; poll++)
            if (poll->stamp.time && precedes(handovers->order, poll->stamp, thread, true))
                found[count++] = poll;
    }
    return count;
}

bool handovers_have_polled(const Handovers *handovers, unsigned thread, uint64_t address)
{
    const Poll *polls[MOST_POLLS];
    for (unsigned count = past_polls(handovers, thread, polls); count--;)
        if (polls[count]->address == address)
            return true;
    return false;
}

bool handovers_follow_load(const Handovers *handovers, Stamp load, unsigned thread)
{
    const Poll *polls[MOST_POLLS];
    BlockSignals *block = handovers->signals->blocks[load.block % handovers->signals->count];
    bool has_waited = false, has_signalled = false;
    for (unsigned count = block ? past_polls(handovers, thread, polls) : 0; count--;)
        has_waited |= is_surely_a_poll(site_by_id(polls[count]->stamp.site));
    if (!has_waited)
        return false;
    pthread_mutex_lock(&block->lock);
    for (const Signal *signal = block->signals; signal < block->signals + SIGNALS; signal++) {
        bool is_forgotten = signal->stamp.block > load.block;
        has_signalled |= is_forgotten ||
                         (signal->stamp.block == load.block && signal->barrier_time >= load.time);
    }
    pthread_mutex_unlock(&block->lock);
    return has_signalled;
}

/* How surely a poll saw a signal that followed the earlier access. */
typedef enum {
    LEADS_NOWHERE,
    LEADS_PERHAPS, /* the access's block signalled after it, in the same way or to the same word */
    LEADS_FROM_BLOCK,
    LEADS_FROM_THREAD
} Lead;

typedef struct {
    const Poll *poll;
    const Signal *signal; /* may be null */
    Lead lead;
} Trace;

static Trace trace_back(const Poll *poll, const BlockSignals *block, Stamp earlier)
{
    Trace trace = {poll};
    bool is_direct = time_in(poll->signal, earlier.block) >= earlier.time;
    for (unsigned i = 0; block && i < SIGNALS; i++) {
        const Signal *signal = &block->signals[i];
        if (time_in(signal->stamp, earlier.block) >= earlier.time &&
            (signal->stamp.site == poll->signal.site ||
             (!is_direct && !trace.signal && signal->address == poll->address)))
            trace.signal = signal;
    }
    trace.lead = !is_direct                           ? trace.signal != NULL
                 : same_thread(poll->signal, earlier) ? LEADS_FROM_THREAD
                                                      : LEADS_FROM_BLOCK;
    return trace;
}

static bool is_sure(Trace trace)
{
    return trace.lead && is_surely_a_poll(site_by_id(trace.poll->stamp.site));
}

static bool is_better(Trace a, Trace b)
{
    if (b.poll && is_sure(a) != is_sure(b))
        return is_sure(a);
    return !b.poll || a.lead > b.lead ||
           (a.lead == b.lead && a.poll->stamp.time > b.poll->stamp.time);
}

static bool outruns(const Signal *signal, Stamp earlier)
{
    return !(signal->lanes[earlier.thread / LANES] >> earlier.thread % LANES & 1) &&
           earlier.time > signal->barrier_time &&
           !(same_warp(signal->stamp, earlier) && earlier.time <= signal->met);
}

static Cause cause_from(const Handovers *handovers, Trace trace, Stamp earlier, Stamp later)
{
    Cause cause = {LACKS_ORDER};
    if (trace.poll) {
        cause.poll = trace.poll->stamp;
        cause.signal = trace.lead == LEADS_PERHAPS ? trace.signal->stamp : trace.poll->signal;
    }
    if (precedes(handovers->order, earlier, later.thread, true)) {
        bool has_fence = trace.poll && handovers->narrow_fence.time >= cause.poll.time;
        cause.lack = has_fence ? LACKS_WIDER_ACQUIRE : LACKS_ACQUIRE;
        cause.fence = has_fence ? handovers->narrow_fence : (Stamp){0};
        return cause;
    }
    if (!trace.poll || !trace.lead)
        return (Cause){LACKS_ORDER};
    const Knowledge *sent =
        trace.lead == LEADS_PERHAPS ? trace.signal->knowledge : trace.poll->message;
    bool is_within_block = earlier.block == later.block;
    bool is_released = view_has_stamp(known(sent, RELEASED), earlier);
    /* If it was released, the signal that followed was not the one that this poll saw. */
    if (view_has_stamp(known(sent, FLUSHED), earlier) || (is_released && is_within_block))
        return (Cause){LACKS_ORDER};
    cause.lack = is_released                                      ? LACKS_WIDER_RELEASE
                 : trace.signal && outruns(trace.signal, earlier) ? LACKS_BARRIER
                                                                  : LACKS_RELEASE;
    if (is_released && trace.signal)
        cause.fence = trace.signal->narrow_fence;
    cause.also_lacks_acquire = !is_within_block && !bypasses_cache(site_by_id(later.site)) &&
                               handovers->acquire_time < cause.poll.time;
    return cause;
}

Cause handovers_explain(const Handovers *handovers, Stamp earlier, Stamp later, uint64_t address,
                        bool wants_wait)
{
    const Poll *polls[MOST_POLLS];
    unsigned count = past_polls(handovers, later.thread, polls);
    BlockSignals *block =
        count ? handovers->signals->blocks[earlier.block % handovers->signals->count] : NULL;
    if (block)
        pthread_mutex_lock(&block->lock);
    Trace best = {0};
    for (unsigned i = 0; i < count; i++) {
        const AccessSite *site = site_by_id(polls[i]->stamp.site);
        /* Within a block, a shared counter is a less likely culprit than a barrier. */
        bool only_counts = site->kind == ACCESS_UPDATE && site->use != USE_POLLED;
        if (polls[i]->address == address || (wants_wait && !is_surely_a_poll(site)) ||
            (only_counts && earlier.block == later.block))
            continue;
        Trace trace = trace_back(polls[i], block, earlier);
        if (is_better(trace, best))
            best = trace;
    }
    Cause cause = cause_from(handovers, best, earlier, later);
    if (block)
        pthread_mutex_unlock(&block->lock);
    return cause;
}
