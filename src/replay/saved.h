/* A saved launch, read from its folder. Nothing in that is trusted. */
#pragma once

#include "cubin/kernel.h"

/* A buffer, or a variable of the module. */
typedef struct {
    const char *name; /* of a variable */
    uint64_t address, size;
    Bytes before, after; /* the first may be short, and either may be empty */
} SavedMemory;

typedef VEC(SavedMemory) SavedMemories;

typedef struct {
    const char *kernel, *symbol;
    Bytes code, parameters;
    uint32_t grid[3], block[3], cluster[3], shared_size, multiprocessors;
    bool is_cooperative, lacks_memory;
    SavedMemories buffers; /* in the order of their addresses, and apart */
    SavedMemories variables;
} SavedLaunch;

/* Fails with the cause if the folder cannot be replayed. The bytes are mapped, and go with the job.
 */
SavedLaunch saved_read(Job *job, const char *folder);
