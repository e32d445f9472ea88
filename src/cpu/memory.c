#include "cpu/memory.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static void *tree;

/* Regions that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const Region *a = left, *b = right;
    return a->start < b->start ? -(b->start - a->start >= a->size) : a->start - b->start >= b->size;
}

bool memory_add(Region region)
{
    Region *kept = region.size ? malloc(sizeof *kept) : NULL;
    if (!kept)
        return false;
    *kept = region;
    pthread_rwlock_wrlock(&lock);
    Region **node = tsearch(kept, &tree, compare);
    bool added = node && *node == kept;
    pthread_rwlock_unlock(&lock);
    if (!added)
        free(kept);
    return added;
}

void memory_remove(uint64_t start)
{
    pthread_rwlock_wrlock(&lock);
    Region **node = tfind(&(Region){start, 1}, &tree, compare), *region = node ? *node : NULL;
    if (region)
        tdelete(region, &tree, compare);
    pthread_rwlock_unlock(&lock);
    free(region);
}

Region memory_find(uint64_t address)
{
    pthread_rwlock_rdlock(&lock);
    Region **node = tfind(&(Region){address, 1}, &tree, compare);
    Region found = node ? **node : (Region){0};
    pthread_rwlock_unlock(&lock);
    return found;
}
