/* Follows a loaded value through the code, to tell a flag from data. */
#pragma once

#include "tools/race/analysis/sites.h"

typedef struct {
    Use use;
    bool feeds_swap; /* a compare-and-swap expects it, so a stale one only costs another try */
} LoadUse;

LoadUse use_of_load(Instructions code, uint32_t load);
