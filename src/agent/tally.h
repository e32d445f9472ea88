/* Puts a launch into the log: into its kernel's counts, and into the journal. */
#pragma once

#include "agent/selection.h"
#include "agent/twin.h"

typedef struct {
    const Profile *profile;
    uint64_t number;
    LaunchState state;
    const Failure *failure; /* read only if it is unchecked */
    Bytes parameters;
    unsigned grid[3], block[3], shared_size;
    uint64_t replay; /* 0 outside graphs */
    unsigned crowd;  /* from launch_crowd */
    CUstream stream;
} LaunchRecord;

/* How many warps would share a scheduler if the original ran. 0 if the tool has no use for it. */
unsigned launch_crowd(const Twin *twin, LaunchShape shape, unsigned shared_size);

/* For the CPU device, which tells of faults and runs the observers. */
LaunchMark launch_mark(const LaunchRecord *launch, HostPlace place);

/* For a launch that the driver has accepted. `place` is null for that of this call. */
void tally_launch(const LaunchRecord *launch, const HostPlace *place);
