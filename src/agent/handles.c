#include "agent/handles.h"

#include <pthread.h>
#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/queue.h>

typedef struct Known {
    HandleKey key;
    void *value;
    const void *owners[2];
    LIST_ENTRY(Known) all;
} Known;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;
static LIST_HEAD(, Known) all_known;

static int order(uintptr_t a, uintptr_t b)
{
    return (a > b) - (a < b);
}

static int compare(const void *left, const void *right)
{
    const HandleKey *a = left, *b = right;
    if (a->handle != b->handle)
        return order((uintptr_t)a->handle, (uintptr_t)b->handle);
    return a->scope != b->scope ? order((uintptr_t)a->scope, (uintptr_t)b->scope)
                                : order(a->kind, b->kind);
}

static Known *find(HandleKey key)
{
    Known **node = tfind(&key, &tree, compare);
    return node ? *node : NULL;
}

static void *forget(Known *known)
{
    if (!known)
        return NULL;
    void *value = known->value;
    tdelete(known, &tree, compare);
    LIST_REMOVE(known, all);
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
    if (known)
        *known = (Known){.key = key, .value = value, .owners = {owner, second_owner}};
    bool added = known && tsearch(known, &tree, compare);
    if (added)
        LIST_INSERT_HEAD(&all_known, known, all);
    else
        free(known);
    pthread_mutex_unlock(&lock);
    return added;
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
    for (Known *known = LIST_FIRST(&all_known), *next; known; known = next) {
        next = LIST_NEXT(known, all);
        if (known->owners[0] == owner || known->owners[1] == owner)
            forget(known);
    }
    pthread_mutex_unlock(&lock);
}
