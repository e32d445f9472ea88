/* From a race to a finding. */
#pragma once

#include "tools/race/analysis/race.h"

/* Adds `count` to the finding for the race's two instructions in this kernel. A process has one for
   each pair, with the most exact cause that it has met. Safe from any thread. */
void report_race(const Subject *subject, const Race *race, uint64_t count);
