/* Growable arrays in a job's arena. Zero-initialise to start one; growth moves the items. */
#pragma once

#include "base/job.h"

#include <string.h>

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count, capacity;                                                                    \
    }

/* `items`, or a larger copy, with room for `wanted` items. */
static inline void *vec_reserve(Job *job, void *items, size_t *capacity, size_t wanted, size_t size)
{
    if (items && wanted <= *capacity)
        return items;
    size_t larger = MAX(wanted + 3, *capacity * 2);
    void *moved = job_alloc(job, larger, size);
    if (items)
        memcpy(moved, items, *capacity * size);
    *capacity = larger;
    return moved;
}

/* Appends one item and gives its address. */
#define VEC_ADD(job, vec)                                                                          \
    ((vec)->items = vec_reserve(job, (vec)->items, &(vec)->capacity, (vec)->count + 1,             \
                                sizeof(__typeof__(*(vec)->items)[1])),                             \
     &(vec)->items[(vec)->count++])

#define VEC_EACH(item, vec)                                                                        \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                               \
    for (__typeof__(*(vec)->items) *item = (vec)->items;                                           \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

typedef VEC(uint8_t) Buffer;
typedef VEC(uint32_t) Indices;

/* Appends `size` bytes, zeros if `data` is null, and gives their offset. */
static inline size_t buffer_append(Job *job, Buffer *buffer, const void *data, size_t size)
{
    size_t offset = buffer->count;
    buffer->items = vec_reserve(job, buffer->items, &buffer->capacity, offset + size, 1);
    if (data && size)
        memcpy(buffer->items + offset, data, size);
    buffer->count += size;
    return offset;
}

static inline Bytes buffer_bytes(const Buffer *buffer)
{
    return (Bytes){buffer->items, buffer->count};
}

/* A little-endian integer of `size` bytes at any alignment. */
static inline uint64_t load_le(const void *at, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, at, size);
    return value;
}

static inline void store_le(void *at, size_t size, uint64_t value)
{
    memcpy(at, &value, size);
}
