/* The list that --blocks takes. */
#pragma once

#include "base/vec.h"

/* Pairs of the first and the last number of a run of blocks. */
typedef VEC(uint64_t) BlockRuns;

/* Fails unless it is a list of N, N-M and X:Y:Z that lie in the grid. */
BlockRuns blocks_parse(Job *job, const char *list, const uint32_t grid[3]);
