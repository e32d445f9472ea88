/* A loss scaler lets gradients overflow on purpose, tests them in a later launch, and drops them.
   This tells such episodes from those that do harm, by what happens to the values. */
#pragma once

#include "tools/fp/findings/story.h"

void scaler_see_start(History *history, Episode *episode);
void scaler_see_ending(History *history, Episode *episode, const Ending *ending);
