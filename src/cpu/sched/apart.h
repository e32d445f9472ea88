/* For schedulers that run lanes apart where the compiler counts on their being together. Each lane
   then has its own uniform registers, and a shuffle or the like waits for the lanes that it names.
 */
#pragma once

#include "cpu/sched/scheduler.h"

enum {
    UNIFORM_REGISTERS = 64
};

typedef struct {
    uint32_t preds[PT + 1], regs[UNIFORM_REGISTERS];
} Uniforms;

/* The first member of such a scheduler's state. */
typedef struct {
    bool has_copies;
    unsigned loaded; /* the lane whose copy the warp's own registers equal */
    Uniforms copies[LANES];
} Apart;

/* Without `has_copies`, all lanes go on sharing the warp's uniform registers. */
void apart_start(RunningWarp *warp, bool has_copies);

/* A lane's uniform registers, under any scheduler. */
Uniforms lane_uniforms(const RunningWarp *warp, unsigned lane);

/* The lanes that must be at the path's instruction before it can run, its own among them. */
uint32_t needed_lanes(const RunningWarp *warp, const Path *path);

/* Makes a path at a collective instruction wait, or ready if its lanes have come. */
void gather(RunningWarp *warp, Path *path);

/* Runs the first path's instruction and gives true, unless it is one for run_control(). Either way
 *lanes gets those in which it takes effect. */
bool apart_step(RunningWarp *warp, uint32_t *lanes);
