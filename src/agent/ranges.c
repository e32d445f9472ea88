#include "agent/ranges.h"

#include "base/vec.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;
static uint64_t serials;
static _Atomic uint64_t lowest = UINT64_MAX, highest;

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const Range *a = left, *b = right;
    return (a->start >= b->start + b->size) - (b->start >= a->start + a->size);
}

static Range *overlapping(uint64_t start, uint64_t size)
{
    Range **node = tfind(&(Range){start, size}, &tree, compare);
    return node ? *node : NULL;
}

static void drop(Range *range)
{
    tdelete(range, &tree, compare);
    free(range);
}

void ranges_widen(uint64_t start, uint64_t size)
{
    pthread_mutex_lock(&lock);
    lowest = MIN(lowest, start);
    highest = MAX(highest, start + size);
    pthread_mutex_unlock(&lock);
}

void ranges_add(Range range)
{
    Range *kept = range.size ? malloc(sizeof *kept) : NULL;
    if (!kept)
        return;
    ranges_widen(range.start, range.size);
    pthread_mutex_lock(&lock);
    for (Range *old; (old = overlapping(range.start, range.size));)
        drop(old);
    *kept = range;
    kept->serial = ++serials;
    if (!tsearch(kept, &tree, compare))
        free(kept);
    pthread_mutex_unlock(&lock);
}

Range ranges_find(uint64_t address)
{
    pthread_mutex_lock(&lock);
    const Range *known = overlapping(address, 1);
    Range range = known ? *known : (Range){0};
    pthread_mutex_unlock(&lock);
    return range;
}

Range ranges_find_buffer(uint64_t address)
{
    Range range = ranges_find(address), next;
    if (range.kind != RANGE_MAPPED)
        return range;
    while ((next = ranges_find(range.start + range.size)).kind == RANGE_MAPPED)
        range.size += next.size;
    while ((next = ranges_find(range.start - 1)).kind == RANGE_MAPPED) {
        range.start = next.start;
        range.size += next.size;
    }
    return range;
}

/* Under the lock, since twalk() passes nothing on. */
static struct {
    Range *list;
    size_t room, count;
} listed;

static void list_range(const void *node, VISIT visit, int depth)
{
    (void)depth;
    if ((visit == postorder || visit == leaf) && listed.count++ < listed.room)
        listed.list[listed.count - 1] = **(Range *const *)node;
}

size_t ranges_list(Range *list, size_t room)
{
    pthread_mutex_lock(&lock);
    listed = (__typeof__(listed)){list, room};
    twalk(tree, list_range);
    size_t count = listed.count;
    pthread_mutex_unlock(&lock);
    return count;
}

bool ranges_remove(Range range)
{
    pthread_mutex_lock(&lock);
    Range *known = overlapping(range.start, 1);
    bool is_same = known && known->serial == range.serial;
    if (is_same)
        drop(known);
    pthread_mutex_unlock(&lock);
    return is_same;
}

bool ranges_may_hold(uint64_t word)
{
    return word >= lowest && word <= highest;
}

size_t ranges_find_addresses(Bytes parameters, uint32_t *offsets)
{
    size_t count = 0;
    for (uint32_t at = 0; at + sizeof(uint64_t) <= parameters.size; at += sizeof(uint64_t))
        if (ranges_may_hold(load_le(parameters.data + at, sizeof(uint64_t))))
            offsets[count++] = at;
    return count;
}
