/* What the host tells the kernels of kernels.cu, and what they tell it. */
#pragma once

#include "pattern.h"

enum {
    STRESS_THREADS = 256,
    STRESS_SLOTS = 256
};

/* How far a bout has come. The first two hold its number once they are true of it. */
typedef struct {
    uint32_t has_started, is_over;
    uint64_t entered; /* when the work under stress began, in nanoseconds */
} BoutSlot;

typedef struct {
    uint64_t bouts, stressed_bouts; /* the second counts those whose stress had begun in time */
    uint64_t nanoseconds;           /* of the work in all bouts */
} StressTotals;

/* One stretch of stress beside one piece of work. All addresses are the device's. */
typedef struct {
    uint64_t scratchpad, slot;
    uint64_t totals; /* may be 0 */
    uint32_t number, seed;
    uint32_t kind, words, patch_words, spread;
    uint32_t loads, stores; /* masks over the sequence */
} Bout;
