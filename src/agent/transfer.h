/* Copies and fills, in one form for all of the driver's calls and for graphs' nodes. */
#pragma once

#include "agent/driver.h"
#include "record/journal.h"

typedef enum {
    MEMORY_PAGEABLE,
    MEMORY_PINNED,
    MEMORY_DEVICE, /* managed memory too */
    MEMORY_ARRAY   /* it has no address */
} MemoryKind;

typedef struct {
    MemoryKind memory;
    uint64_t start, row_step, slice_step;
} Side;

typedef struct {
    bool is_fill;
    Side to, from;
    uint64_t width, height, depth; /* the first in bytes */
    uint64_t pattern;              /* of a fill, repeated to 8 bytes */
} Transfer;

/* Asks the driver what lies at `start`. */
Side transfer_side(uint64_t start, uint64_t row_step, uint64_t slice_step);

Transfer transfer_of_copy(const CUDA_MEMCPY3D *copy);
Transfer transfer_of_fill(const CUDA_MEMSET_NODE_PARAMS *fill);

/* Journals a transfer that `stream` has accepted and not captured. `call` gives the launch and the
   place. With `is_done`, data for the host has arrived. */
void transfer_note(const Transfer *transfer, Note call, CUstream stream, bool is_done);
