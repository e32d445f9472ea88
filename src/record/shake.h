/* What `fence` does to one run on a GPU. */
#pragma once

#include "stress/parameters.h"

#include <stdbool.h>

enum {
    MAX_FENCE_MARKS = 4096
};

/* A FenceScope in its low two bits, below a key that names one instruction in any run. */
typedef uint64_t FenceMark;

typedef struct {
    bool is_on; /* launches are timed, even if nothing below changes them */
    bool permutes;
    uint32_t stress; /* a StressKind */
    uint64_t seed;
    StressProfile profile;
    /* In rising order. Each gives the fence after the accesses from its key up to the next. */
    uint32_t mark_count;
    FenceMark marks[MAX_FENCE_MARKS];
} Shake;

/* What came of it in one context. */
typedef struct {
    StressTotals totals; /* kernels write these */
    uint64_t launches;   /* that were to have a bout; a graph's replay is one */
    StressPattern pattern;
    uint32_t is_tuned; /* the pattern is from the profile */
    uint32_t pci[3];   /* the GPU's domain, bus and device */
} Shaken;
