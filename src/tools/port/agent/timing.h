/* Times each launch between two events, so that no finding claims more than its kernel took. The
   probes' own time is included. */
#pragma once

#include "agent/context.h"

typedef struct Lap Lap;

/* Context.own. */
typedef struct {
    Lap *oldest, *newest; /* of those whose launches may not have ended */
    Lap *spare;
    unsigned count;
} Stopwatch;

/* A ToolAgent's hooks of these names. */
void timing_before_work(Work *work);
void timing_after_work(Work *work);
void *timing_pause_context(Context *context);
void timing_resume_context(void *context, bool goes_on);
