/* Puts a launch into the log: into its kernel's counts, and into the journal. */
#pragma once

#include "agent/selection.h"

typedef struct {
    const Profile *profile;
    uint64_t number;
    LaunchState state;
    const Failure *failure; /* read only if it is unchecked */
    Bytes parameters;
    unsigned grid[3], block[3], shared_size;
    uint64_t replay; /* 0 outside graphs */
} LaunchRecord;

/* For a launch that the driver has accepted. `place` is null for that of this call. */
void tally_launch(const LaunchRecord *launch, const HostPlace *place);
