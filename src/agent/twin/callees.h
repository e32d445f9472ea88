/* The table through which a twin follows the program's pointers (rewrite/linkage.h).

   Where pointers can lead to a great deal of code, as in NCCL, a function is rewritten only once a
   warp asks for it. The driver loads nothing while that warp waits, and may not even answer. So a
   thread of the agent links the function into host memory that the device can reach, and it runs
   from there. */
#pragma once

#include "agent/twin/originals.h"
#include "agent/twin/twin.h"

/* The twin's cubin, with what callees_open() needs to find its functions. */
Bytes callees_prepare_cubin(Job *job, const Kernel *kernel, Bytes extracted);

/* Fills in the variant's linkage, once its module is loaded from `loaded`. Needs a visit. */
void callees_open(Job *job, Twin *twin, Variant *variant, TwinDraft draft, Bytes loaded,
                  Originals *originals);

/* Before a launch: leaves room for more late callees. */
void callees_make_room(Callees *callees);

/* Once no launch runs. `has_context` is false if the driver has ended that; else it needs a visit.
 */
void callees_close(Callees *callees, bool has_context);
