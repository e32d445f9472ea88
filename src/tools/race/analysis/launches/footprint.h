/* Which bytes of global memory a launch has touched, by instruction. */
#pragma once

#include "tools/race/analysis/shadow.h"

/* One instruction's accesses to one line. */
typedef struct {
    uint64_t line;
    Stamp stamp; /* of one of them */
    ByteSet bytes;
} Print;

typedef struct {
    Print *prints;
    size_t count, capacity;
    bool is_sorted;
} Footprint;

/* Of the accesses that the shadow remembers. The caller frees `prints`. */
Footprint footprint_of(const Shadow *shadow);

/* Is given two prints that share a byte, of which one at least writes. False ends the search. */
typedef bool Conflict(const Print *a, const Print *b, uint64_t address, void *context);

/* False if `conflict` ended it. Sorts both. */
bool footprints_compare(Footprint *a, Footprint *b, Conflict *conflict, void *context);
