/* One launch, in a stream or in a graph's replay, and the steps that both kinds share. */
#pragma once

#include "agent/launch/selection.h"
#include "agent/twin/twins.h"

struct LaunchRecord {
    const KernelFacts *facts;
    uint64_t number;
    LaunchState state;
    const Failure *failure; /* read only if it is unchecked */
    Bytes parameters;
    unsigned grid[3], block[3], shared_size;
    uint64_t replay; /* 0 outside graphs */
    unsigned plan;   /* from launch_plan() */
    CUstream stream;
    const NodeOrder *node; /* null outside graphs */
    /* These are empty for a launch that a replay makes together with others. */
    const Twin *twin;
    const CUlaunchConfig *config;
    bool is_cooperative; /* by the call that made it, whatever its attributes say */
};

/* It needs the launch's `config`. */
bool launch_is_cooperative(const LaunchRecord *launch);

/* The tool's hooks: see ToolAgent. The code of the work must be loaded before it begins. */
bool launch_is_wanted(const LaunchRecord *launch, size_t count);
unsigned launch_plan(const Twin *twin, const Variant *variant, const CUlaunchConfig *config,
                     void *parameter);
void work_begin(Work *work);
void work_end(Work *work);

/* For the CPU device, which tells of faults and runs the observers. */
LaunchMark launch_mark(const LaunchRecord *launch, HostPlace place);

/* Puts a launch that the driver has accepted into its kernel's counts and the journal. `place` is
 * null for that of this call. */
void launch_note(const LaunchRecord *launch, const HostPlace *place);
