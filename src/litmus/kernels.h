/* Writes the PTX that runs many instances of a test in one launch.

   A team is one block for each of the test's blocks, and runs `width` instances. In a block, each
   of the test's threads has `width` threads, so two of them never share a warp.

   The module has three kernels, all with the parameters (memory, results, seed, zero): `prepare`
   and `collect`, with one thread an instance, run before and after `test`. */
#pragma once

#include "litmus/plan.h"
#include "litmus/ptx.h"

enum {
    /* One more than a cache line, so that no two locations share one. */
    LOCATION_WORDS = 33
};

typedef struct {
    unsigned teams, width; /* the width is a power of two, at least a warp */
    unsigned spin_limit;   /* backward branches that a thread takes before it gives up */
    bool pauses;           /* warps give way at random before each access */
} Shape;

/* `results` has rows of one word an instance. */
enum {
    ROW_ARRIVALS, /* one word a team */
    ROW_SINK,
    ROW_GAVE_UP,
    ROW_SHOWN /* and on, one for each of the test's shown variables */
};

static inline unsigned shape_instances(const Shape *shape)
{
    return shape->teams * shape->width;
}

/* The bytes that `memory` must have. */
size_t memory_size(const Test *test, const Shape *shape);

Ptx write_kernels(Job *job, const Test *test, const Plan *plan, const Shape *shape);
