/* Lays the work that ran with lanes idle at the door of the branches that left them so. */
#pragma once

#include "tools/diverge/findings/traffic.h"

/* By block: the scheduler cycles that would be saved if its branch split no warp, and the same
   threads did the same work. */
double *serialised_cycles(Job *job, const Map *map);

/* By block: whether each split of its branch only picks one lane to feed an asynchronous pipeline.
 */
bool *elections(Job *job, const Map *map);
