/* Races between launches that may overlap on a GPU, whether or not they did here. */
#pragma once

#include "tools/race/analysis/state.h"

/* Compares a launch that has ended with those that ended before it, and keeps its footprint for the
   rest. Safe from any thread. */
void compare_launches(const GridState *state);

/* The same for a copy or a fill, as soon as it is queued. It is compared only with launches. */
void compare_transfer(const Subject *transfer);
