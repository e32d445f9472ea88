/* The state of a kernel whose probes count: by site, then by shard, a record of 64-bit counters. */
#pragma once

#include "base/vec.h"

enum {
    COUNTER_SHARDS = 32
};

static inline uint64_t counters_size(uint32_t sites, size_t record_size)
{
    return (uint64_t)sites * COUNTER_SHARDS * record_size;
}

/* The counter at `offset` of a site's records, over all shards. `state` must hold the site. */
static inline uint64_t counter_total(Bytes state, uint32_t site, size_t record_size, size_t offset)
{
    const uint8_t *first = state.data + counters_size(site, record_size) + offset;
    uint64_t total = 0;
    for (size_t shard = 0; shard < COUNTER_SHARDS; shard++)
        total += load_le(first + shard * record_size, sizeof total);
    return total;
}
