/* The device memory that the program is known to have. Safe from any thread. */
#pragma once

#include "base/job.h"

typedef enum {
    RANGE_ALLOCATED,
    RANGE_MAPPED, /* one buffer may span several of these */
    RANGE_LENT,   /* a module's variable or another process's memory; the journal omits it */
} RangeKind;

typedef struct {
    uint64_t start, size; /* a size of 0 stands for no range */
    RangeKind kind;
    bool awaits_fill;
    uint64_t serial; /* tells it from a later one at the same address */
} Range;

/* Replaces any that overlap it. */
void ranges_add(Range range);

/* The range that holds `address`. */
Range ranges_find(uint64_t address);

/* Likewise, and joined with the mappings that it touches. */
Range ranges_find_buffer(uint64_t address);

/* Copies up to `room` of them, in the order of their addresses, and gives the number of all. */
size_t ranges_list(Range *list, size_t room);

/* Removes what ranges_find() gave. False if it has been replaced since. */
bool ranges_remove(Range range);

/* Makes ranges_may_hold() accept memory that exists only while a graph runs. */
void ranges_widen(uint64_t start, uint64_t size);

/* Whether it lies between the lowest and the highest address ever known. It takes no lock. */
bool ranges_may_hold(uint64_t word);

/* Lists the offsets of the aligned words that do, and gives their number. */
size_t ranges_find_addresses(Bytes parameters, uint32_t *offsets);
