/* What the host tells the kernels of kernels.cu, and what they tell it. */
#pragma once

#include "pattern.h"

enum {
    STRESS_THREADS = 256,
    STRESS_SLOTS = 256
};

/* How far a bout has come. All but the last hold its number once they are true of it. */
typedef struct {
    uint32_t is_at_gate, has_entered, is_over; /* of the work */
    uint32_t has_stopped;                      /* of its stress */
    uint64_t entered;                          /* when the work began, in nanoseconds */
} BoutSlot;

/* What the bouts of all streams share. */
typedef struct {
    uint32_t served;       /* the last bout whose stress has started */
    int32_t running;       /* bouts that have entered and are not over */
    uint64_t last_arrival; /* at a gate */
    BoutSlot slots[STRESS_SLOTS];
} BoutBoard;

typedef struct {
    uint64_t bouts, stressed_bouts; /* the second counts those whose stress had begun in time */
    uint64_t inner_bouts;           /* without room for a stress, in which the work made its own */
    uint64_t nanoseconds;           /* of the work in all bouts */
} StressTotals;

/* One stretch of stress beside one piece of work. All addresses are the device's. */
typedef struct {
    uint64_t scratchpad, board;
    uint64_t totals;     /* may be 0 */
    uint64_t inner_mark; /* unless 0, a word that the work sets if it makes stress itself */
    uint32_t number, seed;
    uint32_t kind, words, patch_words, spread;
    uint32_t loads, stores; /* masks over the sequence */
    uint32_t has_company;   /* work in other streams may be meant to run beside it */
} Bout;
