/* What a kernel may do to the buffers that it is given. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A mask has a bit for each word of 8 bytes among the parameters. The modulus is odd, so that
   large structures do not share theirs. */
enum {
    PARAMETER_BITS = 61
};
#define ALL_PARAMETERS (((uint64_t)1 << PARAMETER_BITS) - 1)

static inline uint64_t parameter_bit(uint64_t offset)
{
    return (uint64_t)1 << offset / sizeof(uint64_t) % PARAMETER_BITS;
}

enum {
    STORES_MOVED = 1,   /* words that it has only loaded, in a format that no site knows */
    STORES_ALTERED = 2, /* likewise, but made by integer code or given as constants */
    STORES_UNSEEN = 4,  /* of which no site sees even those that read as an f32 Inf or NaN */
};

typedef struct {
    uint64_t reads, writes; /* masks of parameters */
    uint64_t stores;
} Reach;

/* Several contexts may add to one kernel's at once. */
static inline void reach_include(Reach *reach, Reach more)
{
    __atomic_fetch_or(&reach->reads, more.reads, __ATOMIC_RELAXED);
    __atomic_fetch_or(&reach->writes, more.writes, __ATOMIC_RELAXED);
    __atomic_fetch_or(&reach->stores, more.stores, __ATOMIC_RELAXED);
}
