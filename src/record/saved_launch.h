/* The folder of a saved launch, as the agent writes it and the replayer reads it. */
#pragma once

#define SAVED_INDEX "index.json"
#define SAVED_PARAMETERS "parameters.npy"
#define SAVED_CODE "module.cubin"

enum {
    SAVED_VERSION = 1,
    MOST_SAVED_BUFFERS = 1 << 14 /* and as many variables */
};
