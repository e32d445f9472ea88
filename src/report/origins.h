/* From code that torch.compile or XLA generated to the line that it was made from. */
#pragma once

#include "record/stack.h"
#include "report/report.h"

typedef struct {
    SourceLine source; /* none if the code is not known to be generated */
    const char *module;
} Origin;

/* Of a launch of the symbol `kernel` from the frames `python`, in the process that has `origins`.
 */
Origin origin_find(Job *job, const LogHeader *log, EntryId origins, const char *kernel,
                   const HostFrames *python);
