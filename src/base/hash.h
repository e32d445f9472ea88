/* 64-bit hashes for tables and for telling contents apart. No stored format may depend on them. */
#pragma once

#include <stdint.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Each goes on from `seed`, which may be an earlier hash. */
static inline uint64_t hash_bytes(const void *data, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, size, seed);
}

static inline uint64_t hash_add(uint64_t seed, uint64_t value)
{
    return hash_bytes(&value, sizeof value, seed);
}

/* Null counts as empty. */
static inline uint64_t hash_text(const char *text, uint64_t seed)
{
    return hash_bytes(text, text ? strlen(text) : 0, seed);
}
