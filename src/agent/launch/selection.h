/* Which launches are checked. A launch must pass, in this order: the late start, the filters on
   names, the window of --launch-skip and --launch-count, and --sample. Each counts only the
   launches that passed those before it, in this process. */
#pragma once

#include "agent/twin/facts.h"

typedef struct {
    bool is_taken;
    bool met_window, met_sample; /* which counts it has raised */
} Choice;

/* Whether the step and the signal that the user awaits have come. A replay asks once. */
bool selection_has_started(void);

/* Decides the kernel's next launch. `facts` is null if memory ran out. */
Choice selection_choose(KernelFacts *facts, bool has_started);

/* For a launch that the driver then refused. */
void selection_undo(KernelFacts *facts, Choice choice);

/* Whether two launches of one kernel can be decided differently. */
bool selection_varies(void);
