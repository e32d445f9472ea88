/* Saves a launch as .npy files with an index. With its code, such a folder can be replayed. */
#pragma once

#include "agent/launch/snapshot.h"

typedef struct {
    Context *context;
    const LaunchRecord *launch;
    uint64_t first_launch; /* where an error's value appeared */
    const Snapshot *before;
    const char *folder; /* which exists */
    Pieces buffers;
    /* The launch has left alone what `before` lacks. Otherwise the files from before end there. */
    bool rest_is_unchanged;
    bool lacks_memory;
    bool still_runs; /* so nothing is saved from after it */
} Dump;

/* Needs a visit. Gives 0 or an errno, which is EEXIST if the folder holds another launch. */
int dump_write(const Dump *dump);

/* Under --dump-on-error: the same with a new folder, and the buffers that the parameters point to.
   The process's Outcome tells the launcher how it went. */
void dump_launch(Dump dump);
