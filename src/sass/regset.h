/* Sets over all four register files, numbered in one range. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    RZ = 255,
    URZ = 255, /* whatever its encoding on an architecture */
    PT = 7,
    FIRST_PRED = 256,
    FIRST_UPRED = FIRST_PRED + 8,
    FIRST_UREG = FIRST_UPRED + 8,
    FIRST_ALLOTTED_UREG = 4, /* the compiler leaves those below alone */
    REG_ID_COUNT = 384,
    REGSET_WORDS = REG_ID_COUNT / 64,
};

typedef struct {
    uint64_t words[REGSET_WORDS];
} RegSet;

static inline bool regset_has(const RegSet *set, unsigned id)
{
    return set->words[id / 64] >> id % 64 & 1;
}

static inline void regset_add(RegSet *set, unsigned id)
{
    set->words[id / 64] |= 1ULL << id % 64;
}

static inline void regset_drop(RegSet *set, unsigned id)
{
    set->words[id / 64] &= ~(1ULL << id % 64);
}

/* Adds `other`; true if that added anything. */
static inline bool regset_merge(RegSet *set, const RegSet *other)
{
    uint64_t added = 0;
    for (int i = 0; i < REGSET_WORDS; i++) {
        added |= other->words[i] & ~set->words[i];
        set->words[i] |= other->words[i];
    }
    return added;
}

static inline void regset_remove(RegSet *set, const RegSet *other)
{
    for (int i = 0; i < REGSET_WORDS; i++)
        set->words[i] &= ~other->words[i];
}

static inline bool regset_meets(const RegSet *a, const RegSet *b)
{
    uint64_t common = 0;
    for (int i = 0; i < REGSET_WORDS; i++)
        common |= a->words[i] & b->words[i];
    return common;
}

/* The lowest member from `id` on, or REG_ID_COUNT. */
static inline unsigned regset_next(const RegSet *set, unsigned id)
{
    for (; id < REG_ID_COUNT; id = (id | 63) + 1) {
        uint64_t rest = set->words[id / 64] >> id % 64;
        if (rest)
            return id + (unsigned)__builtin_ctzll(rest);
    }
    return REG_ID_COUNT;
}

/* The ids from `first` up to, and without, `end`. */
static inline RegSet regset_range(unsigned first, unsigned end)
{
    RegSet set = {0};
    for (unsigned id = first; id < end; id++)
        regset_add(&set, id);
    return set;
}

#define REGSET_EACH(id, set)                                                                       \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                               \
    for (unsigned id = regset_next(set, 0); (id) < REG_ID_COUNT; (id) = regset_next(set, (id) + 1))
