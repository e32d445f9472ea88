/* Whether the program or the scheduler is at fault. */
#pragma once

#include "tools/hang/observer/survey.h"

/* Tries whether fair scheduling ends the stuck scene, and adds the answer to the draft. True if it
   does. */
bool add_verdict(Job *job, Scene stuck, Survey *survey);

/* Whether some order of the scene's actors, under their own scheduler, ends it. */
typedef enum {
    ENDING_UNKNOWN,
    ENDING_POSSIBLE,
    ENDING_IMPOSSIBLE
} Ending;

Ending search_for_ending(Scene from, bool as_fair, uint64_t bound);

const char *scheduler_name(SchedulerKind kind);
