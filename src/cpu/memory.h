/* The memory that kernels may touch. A device address is the host's own, and every access is
   checked against these regions. Safe from any thread. */
#pragma once

#include "base/job.h"

typedef struct {
    uint64_t start, size; /* size 0 for none */
} Region;

/* False if it overlaps another region, or the table cannot grow. */
bool memory_add(Region region);

/* Must not be called while a kernel that uses the region runs. */
void memory_remove(uint64_t start);

/* The region that holds `address`. */
Region memory_find(uint64_t address);
