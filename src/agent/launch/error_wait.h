/* Under Settings.waits_for_errors, holds the program at each checked launch or replay until the
   launcher has judged it. */
#pragma once

#include "agent/launch/snapshot.h"

typedef struct {
    Context *context; /* null if there is nothing to wait for */
    const LaunchRecord *launches;
    size_t count;
    Snapshot before;
} ErrorWait;

/* Before the launches go into `stream`. Only the skipped ones need have their final state. */
ErrorWait error_wait_begin(CUstream stream, const LaunchRecord *launches, size_t count);

/* After they are in the journal, or the driver has refused them. */
void error_wait_end(ErrorWait *wait, bool accepted);
