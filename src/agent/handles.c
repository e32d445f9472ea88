#include "agent/handles.h"

#include "base/hash.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

enum {
    BUCKETS = 1 << 12
};

typedef struct Known {
    HandleKey key;
    void *value;
    const void *owners[2];
    LIST_ENTRY(Known) others;
} Known;

typedef LIST_HEAD(, Known) Bucket;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Bucket buckets[BUCKETS]; /* each launch looks here, and a tree would miss the cache */

static Bucket *bucket_of(HandleKey key)
{
    return &buckets[hash_add((uintptr_t)key.scope, (uintptr_t)key.handle) % BUCKETS];
}

static Known *find(HandleKey key)
{
    Known *known = LIST_FIRST(bucket_of(key));
    while (known && (known->key.handle != key.handle || known->key.scope != key.scope ||
                     known->key.kind != key.kind))
        known = LIST_NEXT(known, others);
    return known;
}

static void *forget(Known *known)
{
    if (!known)
        return NULL;
    void *value = known->value;
    LIST_REMOVE(known, others);
    free(known);
    return value;
}

void *handle_find(HandleKey key)
{
    pthread_mutex_lock(&lock);
    const Known *known = find(key);
    void *value = known ? known->value : NULL;
    pthread_mutex_unlock(&lock);
    return value;
}

bool handle_set(HandleKey key, void *value, const void *owner, const void *second_owner)
{
    Known *known = malloc(sizeof *known);
    pthread_mutex_lock(&lock);
    forget(find(key));
    if (known) {
        *known = (Known){.key = key, .value = value, .owners = {owner, second_owner}};
        LIST_INSERT_HEAD(bucket_of(key), known, others);
    }
    pthread_mutex_unlock(&lock);
    return known;
}

void *handle_take(HandleKey key)
{
    pthread_mutex_lock(&lock);
    void *value = forget(find(key));
    pthread_mutex_unlock(&lock);
    return value;
}

void handles_forget_owner(const void *owner)
{
    pthread_mutex_lock(&lock);
    for (Bucket *bucket = buckets; bucket < buckets + BUCKETS; bucket++) {
        for (Known *known = LIST_FIRST(bucket), *next; known; known = next) {
            next = LIST_NEXT(known, others);
            if (known->owners[0] == owner || known->owners[1] == owner)
                forget(known);
        }
    }
    pthread_mutex_unlock(&lock);
}
