/* Races between launches that may overlap on a GPU, whether or not they did here. */
#pragma once

#include "tools/fence/observer/state.h"

/* Compares a launch that has ended with those that ended before it, and keeps its footprint for the
   rest. Safe from any thread. */
void compare_launches(const GridState *state);
