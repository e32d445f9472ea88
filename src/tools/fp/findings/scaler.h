/* A loss scaler lets gradients overflow, looks for that, drops the step and tries a lower scale.
   That is harmless if it comes to a scale that holds. */
#pragma once

#include "tools/fp/findings/history.h"

void scaler_see_start(History *history, Episode *episode);
void scaler_see_ending(History *history, Episode *episode, const Ending *ending);

/* Whether the program tested the value, and then used none of it. */
bool scaler_discarded(const Episode *episode);

/* Whether its verdict on training step `step` is still to come. */
bool scaler_is_awaited(const Episode *episode, uint64_t step);

/* Whether so many steps in a row were discarded that no scale can help. `step` is the process's
   last, or 0 while it runs. */
bool scaler_has_stalled(const Episode *episode, uint64_t step);

/* Whether the outcome shows a scaler, once the process has ended in `step`. */
bool scaler_is_evident(const Reading *reading, const Episode *episode, uint64_t step);
