/* Which of the latest launches CUDA's rules put before a task. Unlike the queues, this does not
   depend on what happened to be done already. All of it needs the lock. */
#pragma once

#include "cpu/driver/work/operation.h"

typedef struct {
    uint64_t newest, bits; /* bit i is for the launch `newest - i` */
} LaunchSet;

void launches_add(LaunchSet *set, LaunchSet added);

/* Those that work would follow if it were queued now. */
LaunchSet launches_before(CUstream stream);

/* The host has waited for these, or seen them end. That counts for all its threads. */
void launches_note_seen(LaunchSet seen);

/* Numbers the operation if it is a launch. Gives what precedes the next in the stream. */
LaunchSet launches_queue(CUstream stream, Operation *operation);
