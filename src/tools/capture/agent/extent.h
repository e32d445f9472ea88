/* Which memory belongs into a capture. */
#pragma once

#include "agent/launch/snapshot.h"
#include "agent/launch/variables.h"
#include "tools/capture/capture.h"

/* What to copy before the launch, in the order of addresses: all of the program's memory if that
   fits into `room`, and else what the parameters point to. The variables come on top. */
Pieces extent_before(Job *job, const LaunchRecord *launch, const Variables *variables,
                     uint64_t room);

typedef struct {
    Pieces buffers;
    bool lacks_memory; /* the launch has touched some that is not known, or was not copied before */
} Extent;

/* Without `sees_all`, the launch may have touched more than `marks` show. It changes those. */
Extent extent_after(Job *job, const LaunchRecord *launch, const Variables *variables,
                    const Snapshot *before, Marks *marks, bool sees_all);
