/* What stays known of one process from launch to launch. */
#pragma once

#include "tools/fp/findings/calls.h"
#include "tools/fp/findings/episodes.h"

typedef struct {
    Load load;
    uint64_t changes; /* of the spoils until then */
    Trace trace;
} Answer;

typedef struct History {
    const Reading *reading;
    Past *past;
    Calls *calls;
    Episodes *episodes;
    struct Spoils *spoils;
    Answer answers[2];    /* memory's latest, for an Inf and for a NaN */
    Streak *overflows;    /* of the latest training steps with one going backward */
    uint64_t tested_step; /* the latest in which the program looked for that */
} History;
