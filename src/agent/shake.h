/* What `fence` does to a launch on a GPU: it permutes the ids, and runs stress beside it. Under any
   other tool these do nothing. */
#pragma once

#include "agent/arguments.h"
#include "stress/parameters.h"

/* The multiprocessors that a launch must have for itself, since its blocks may wait for one
   another. `variant` is null for the original. With `arguments`, it also chooses their ids. */
unsigned shake_plan(const Twin *twin, const Variant *variant, const CUlaunchConfig *config,
                    Arguments *arguments);

typedef struct {
    Context *context; /* null if there is no bout */
    CUstream stream;
    Bout bout;
} Shaking;

/* Call these around a replay or a launch whose code is loaded already, since loading waits for the
 * stress. */
Shaking shake_begin(Context *context, CUstream stream, unsigned reserved);
Shaking shake_begin_launch(Context *context, const CUlaunchConfig *config, unsigned reserved);
void shake_end(Shaking *shaking);
