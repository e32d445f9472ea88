/* Tells the launcher about rewritten code. */
#pragma once

#include "agent/twin/twin.h"

/* Gives the entry that events name. `state` is the tool's, on the device. It calls no driver. */
EntryId publish_sites(Job *job, const Twin *twin, const Kernel *kernel, const Rewritten *rewritten,
                      CUdeviceptr state);
