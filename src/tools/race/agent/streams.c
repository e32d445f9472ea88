#include "tools/race/agent/streams.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

enum {
    LEGACY_SLOT = 0,
    KEPT_ALLOCATIONS = 4096
};

typedef struct {
    uintptr_t name;
    Clock clock;
    bool is_blocking;    /* it is ordered with the legacy stream */
    bool ends_in_launch; /* nothing has followed that */
} StreamSlot;

typedef struct {
    CUevent event;
    Clock clock;
} Recorded;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static StreamSlot slots[STREAM_SLOTS];
static unsigned slot_count = 1;
static Clock host; /* what any of its threads has seen to be done */
static void *events;
static uint64_t serial, allocation_count;
static struct Allocation {
    uint64_t address, size, serial;
} allocations[KEPT_ALLOCATIONS];

static void join(Clock *clock, const Clock *other)
{
    for (unsigned slot = 0; slot < slot_count; slot++)
        clock->ticks[slot] = MAX(clock->ticks[slot], other->ticks[slot]);
    clock->is_vague |= other->is_vague;
}

static Clock all_so_far(void)
{
    Clock all = {0};
    for (unsigned slot = 0; slot < slot_count; slot++)
        join(&all, &slots[slot].clock);
    return all;
}

/* A handle may come back for another stream, so its flags are read each time. */
static StreamSlot *slot_of(CUstream stream)
{
    if (stream == CU_STREAM_LEGACY)
        return &slots[LEGACY_SLOT];
    uintptr_t name = stream == CU_STREAM_PER_THREAD ? pthread_self() : (uintptr_t)stream;
    unsigned flags = 0, number = 1;
    if (stream != CU_STREAM_PER_THREAD)
        driver.cuStreamGetFlags(stream, &flags);
    while (number < slot_count && slots[number].name != name)
        number++;
    if (number == STREAM_SLOTS) {
        number = 1 + name / _Alignof(max_align_t) % (STREAM_SLOTS - 1);
        slots[number].ends_in_launch = false;
    } else if (number == slot_count) {
        slots[slot_count++].name = name;
    }
    slots[number].is_blocking |= !(flags & CU_STREAM_NON_BLOCKING);
    return &slots[number];
}

/* Brings the stream's clock to what its next work follows. */
static StreamSlot *advance(CUstream stream)
{
    StreamSlot *own = slot_of(stream);
    join(&own->clock, &host);
    if (own->is_blocking)
        join(&own->clock, &slots[LEGACY_SLOT].clock);
    for (StreamSlot *other = slots; own == &slots[LEGACY_SLOT] && other < slots + slot_count;
         other++)
        if (other->is_blocking)
            join(&own->clock, &other->clock);
    return own;
}

static void host_learns(Clock seen)
{
    if (seen.is_vague)
        seen = all_so_far();
    seen.is_vague = false;
    join(&host, &seen);
}

/* What it tells may reach the host, and through that any later work. */
static void make_vague(StreamSlot *slot)
{
    slot->clock.is_vague = true;
    host_learns(slot->clock);
}

Turn streams_queue(CUstream stream, WorkKind kind)
{
    pthread_mutex_lock(&lock);
    StreamSlot *own = advance(stream);
    uint32_t number = (uint32_t)(own - slots);
    bool overlaps = kind == WORK_DEPENDENT_LAUNCH && own->ends_in_launch &&
                    host.ticks[number] < own->clock.ticks[number];
    own->clock.ticks[number]++;
    own->ends_in_launch = kind == WORK_LAUNCH || kind == WORK_DEPENDENT_LAUNCH;
    if (kind == WORK_OF_UNKNOWN_ORDER)
        make_vague(own);
    Turn turn = {own->clock, number, ++serial, overlaps};
    pthread_mutex_unlock(&lock);
    return turn;
}

static int by_event(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const Recorded *)left)->event,
              b = (uintptr_t)((const Recorded *)right)->event;
    return (a > b) - (a < b);
}

static Recorded *find_event(CUevent event)
{
    Recorded **found = tfind(&(Recorded){event}, &events, by_event);
    return found ? *found : NULL;
}

/* One that is not known may be another process's. */
static Clock clock_of_event(CUevent event)
{
    const Recorded *recorded = find_event(event);
    return recorded ? recorded->clock : (Clock){.is_vague = true};
}

static void record(CUevent event, Clock clock)
{
    Recorded *recorded = find_event(event), *added = recorded ? NULL : malloc(sizeof *added);
    if (recorded)
        recorded->clock = clock;
    if (added)
        *added = (Recorded){event, clock};
    if (added && !tsearch(added, &events, by_event))
        free(added);
}

static void forget(CUevent event)
{
    Recorded *recorded = find_event(event);
    if (recorded)
        tdelete(recorded, &events, by_event);
    free(recorded);
}

static void see(StreamSlot *own, CUevent event)
{
    host_learns(event ? clock_of_event(event) : own ? own->clock : all_so_far());
    for (StreamSlot *slot = slots; !event && slot < slots + slot_count; slot++)
        slot->clock.is_vague &= own && slot != own;
}

void streams_order(Ordering kind, CUstream stream, CUevent event)
{
    pthread_mutex_lock(&lock);
    StreamSlot *own = stream ? advance(stream) : NULL;
    if (own && kind != ORDER_SEEN)
        own->ends_in_launch = false;
    Clock awaited = kind == ORDER_WAIT ? clock_of_event(event) : (Clock){0};
    if (kind == ORDER_RECORD)
        record(event, own ? own->clock : all_so_far());
    else if (kind == ORDER_WAIT && own)
        join(&own->clock, &awaited);
    else if (kind == ORDER_WAIT)
        host_learns(awaited);
    else if (kind == ORDER_SEEN)
        see(own, event);
    else if (kind == ORDER_UNKNOWN && own)
        make_vague(own);
    else
        forget(event);
    pthread_mutex_unlock(&lock);
}

static bool node_follows(const NodeOrder *later, const NodeOrder *earlier)
{
    return later->reached[earlier->branch] >= earlier->reached[earlier->branch];
}

Relation turns_relate(const Turn *earlier, const Turn *later)
{
    if (earlier->serial > later->serial || earlier->clock.is_vague || later->clock.is_vague)
        return FOLLOWS;
    if (earlier->serial == later->serial) {
        bool is_apart = earlier->rank < later->rank &&
                        !node_follows(&later->node, &earlier->node) &&
                        !node_follows(&earlier->node, &later->node);
        return is_apart ? MAY_OVERTAKE : FOLLOWS;
    }
    uint64_t tick = earlier->clock.ticks[earlier->slot], known = later->clock.ticks[earlier->slot];
    if (known < tick)
        return MAY_OVERTAKE;
    return later->overlaps_previous && later->slot == earlier->slot && known == tick + 1
               ? FOLLOWS_AT_WAIT
               : FOLLOWS;
}

void streams_note_allocation(uint64_t address, uint64_t size)
{
    pthread_mutex_lock(&lock);
    allocations[allocation_count++ % KEPT_ALLOCATIONS] =
        (struct Allocation){address, size, ++serial};
    pthread_mutex_unlock(&lock);
}

bool turns_span_allocation(const Turn *earlier, const Turn *later, uint64_t address)
{
    pthread_mutex_lock(&lock);
    /* One that is forgotten may have been it. */
    bool spans = allocations[allocation_count % KEPT_ALLOCATIONS].serial > earlier->serial;
    for (uint64_t i = allocation_count; !spans && i--;) {
        const struct Allocation *each = &allocations[i % KEPT_ALLOCATIONS];
        if (each->serial < earlier->serial)
            break;
        spans = each->serial < later->serial && address - each->address < each->size;
    }
    pthread_mutex_unlock(&lock);
    return spans;
}
