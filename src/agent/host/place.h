/* The program's own place when it calls the driver. Safe from any thread, with or without the GIL.
 */
#pragma once

#include "agent/driver.h"
#include "record/place.h"

/* Where this thread is now. Equal stacks share one entry of the log. */
HostPlace place_here(void);

/* The training step that the process is in; 0 where no framework counts steps. */
uint64_t place_step(void);

/* Whether a launch from here is a compiler's trial of a kernel, on data that it has made up. */
bool place_is_trial(void);

/* After a launch that `stream` has captured: keeps this place for the node that it made. */
void place_keep_captured(CUstream stream);

/* Where a kernel node was captured; no stack if it was not. */
HostPlace place_of_node(CUgraphNode node);

/* The place of a node in a replay, from where it was captured and where the graph was launched.
   Replaying an optimizer's kernel ends a step. */
HostPlace place_in_replay(HostPlace node, HostPlace launch);
