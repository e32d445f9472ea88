/* Which launches are checked. A launch must pass, in this order: the late start, the filters on
   names, the window of --launch-skip and --launch-count, and --sample. Each counts only the
   launches that passed those before it, in this process. */
#pragma once

#include "agent/profile.h"

typedef struct {
    bool is_taken;
    bool met_window, met_sample; /* which counts it has raised */
} Choice;

/* Decides the kernel's next launch. */
Choice selection_choose(Profile *profile);

/* For a launch that the driver then refused. */
void selection_undo(Profile *profile, Choice choice);

/* Whether two launches of one kernel can be decided differently. */
bool selection_varies(void);
