/* GCC's OpenMP gives all lanes of a warp one stack and relies on their running in step, and its
   runtime keeps its own state by rules of its own. Neither is the user's to repair. */
#pragma once

#include "cpu/observer.h"
#include "tools/race/analysis/stamp.h"

/* Whether the launch is such a region. If so, the report says which pairs are left out. */
bool teams_begin(const Launch *launch);

/* Whether two accesses of such a launch are left out. */
bool teams_excuse(const Kernel *kernel, Stamp earlier, Stamp later);
