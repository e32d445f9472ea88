/* Under Settings.lockstep, holds the program at each checked launch or replay until the launcher
   has judged it. */
#pragma once

#include "agent/snapshot.h"

typedef struct {
    Context *context; /* null if there is nothing to wait for */
    const LaunchRecord *launches;
    size_t count;
    Snapshot before;
} Lockstep;

/* Before the launches go into `stream`. Only the skipped ones need have their final state. */
Lockstep lockstep_begin(CUstream stream, const LaunchRecord *launches, size_t count);

/* After they are in the journal, or the driver has refused them. */
void lockstep_end(Lockstep *lockstep, bool accepted);
