/* Which threads of a warp run next. docs/internals/hangs.md gives the rules of each scheduler.

   A *choice* is one way for a warp to go on. Under `fair` it is a lane; the others have one, 0. */
#pragma once

#include "base/hash.h"
#include "cpu/exec/control.h"

typedef struct Scheduler {
    size_t state_size; /* of RunningWarp.scheduled */
    void (*start)(RunningWarp *warp);
    /* A turn of about `steps` instructions. False if the warp could do nothing. */
    bool (*run)(RunningWarp *warp, unsigned steps);
    /* The mask of choices that are open. It comes before each step, and may reorder the paths. */
    uint32_t (*choices)(RunningWarp *warp);
    /* One instruction. False if the warp should let others run. */
    bool (*step)(RunningWarp *warp, unsigned choice);
    /* What its next choices depend on, other than where each lane is. */
    uint64_t (*hash)(const RunningWarp *warp);
} Scheduler;

extern const Scheduler independent_scheduler, stack_scheduler, fair_scheduler;

const Scheduler *scheduler_of(SchedulerKind kind);

/* The instruction that a choice would run, and the lanes that are at it. */
Path warp_next(const RunningWarp *warp, unsigned choice);

/* For each living lane, its instruction and its state, and the lanes that share both with it. */
void warp_places(const RunningWarp *warp, Path places[LANES]);

/* Scheduler.run for one that has a single choice. */
bool run_stepwise(RunningWarp *warp, unsigned steps);
