/* Which launches are traced, and which of their blocks. The choice depends on nothing but the
   program's own launches, so a run repeats it. */
#pragma once

#include "agent/launch/record.h"

enum {
    MOST_CLUSTER_BLOCKS = 16
};

typedef struct {
    uint64_t bytes; /* of its trace; 0 if it is not traced */
    double place;   /* of its blocks, from 0 for the grid's start to 1 for its end */
} Sample;

/* Counts the launch among those of its kernel from the same place. Safe from any thread. */
Sample sample_launch(const LaunchRecord *launch);

/* A box of whole clusters. */
typedef struct {
    uint32_t origin[3], sides[3];
    uint32_t long_corner[3]; /* the blocks before it along each axis are followed the furthest */
} Box;

Box sample_blocks(Sample sample, const uint32_t grid[3], const uint32_t cluster[3],
                  uint32_t threads);
