/* The ranks that have started under this launcher, whether or not they use a device. It tells a
   rank with nothing to check from one on another machine. */
#pragma once

#include "record/rank.h"

typedef struct {
    _Alignas(16) uint32_t sizes[STARTER_COUNT]; /* 1 + the job's, or 0 if it has started no rank */
    uint8_t has_started[STARTER_COUNT][MOST_RANKS];
} Roster;
