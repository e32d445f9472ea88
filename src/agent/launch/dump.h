/* Saves a launch under --dump-on-error, as .npy files with an index. */
#pragma once

#include "agent/launch/snapshot.h"

/* After the launch has ended. `first_launch` is where the error's value appeared. The process's
   Outcome tells the launcher how it went. */
void dump_launch(Context *context, const LaunchRecord *launch, uint64_t first_launch,
                 const Snapshot *before);
