/* Where a value may stem from. */
#pragma once

#include "report/collect/report.h"

enum {
    MAX_ORIGINS = 6
};

/* It has no episodes for a value that the program means to have. */
typedef struct {
    uint64_t episodes[MAX_ORIGINS]; /* rising */
    uint8_t count;
    bool is_inferred;
    Link link; /* the least sure on the way */
} Origins;

static inline Origins origins_of(uint64_t episode)
{
    return (Origins){{episode}, 1};
}

static inline bool origins_are_equal(const Origins *a, const Origins *b)
{
    return a->count == b->count && !memcmp(a->episodes, b->episodes, a->count * sizeof(uint64_t));
}

static inline bool origins_have(const Origins *origins, uint64_t episode)
{
    for (unsigned i = 0; i < origins->count; i++)
        if (origins->episodes[i] == episode)
            return true;
    return false;
}

/* Keeps the earliest if there are too many. */
static inline void origins_include(Origins *origins, const Origins *more)
{
    origins->link = MAX(origins->link, more->link);
    origins->is_inferred |= more->is_inferred;
    for (unsigned i = 0; i < more->count; i++) {
        unsigned at = 0;
        while (at < origins->count && origins->episodes[at] < more->episodes[i])
            at++;
        if (at == MAX_ORIGINS || origins_have(origins, more->episodes[i]))
            continue;
        origins->count = MIN(origins->count + 1, MAX_ORIGINS);
        memmove(&origins->episodes[at + 1], &origins->episodes[at],
                (origins->count - at - 1) * sizeof(uint64_t));
        origins->episodes[at] = more->episodes[i];
    }
}
