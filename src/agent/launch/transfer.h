/* Copies and fills, in one form for all of the driver's calls and for graphs' nodes. */
#pragma once

#include "agent/tool.h"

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

struct Transfer {
    bool is_fill;
    Side to, from;
    uint64_t width, height, depth; /* the first in bytes */
    uint64_t pattern;              /* of a fill, repeated to 8 bytes */
    const NodeOrder *node;         /* null outside graphs */
};

/* Asks the driver what lies at `start`. */
Side transfer_side(uint64_t start, uint64_t row_step, uint64_t slice_step);

Transfer transfer_of_copy(const CUDA_MEMCPY3D *copy);
Transfer transfer_of_fill(const CUDA_MEMSET_NODE_PARAMS *fill);

/* Calls ToolAgent.transferred, unless nothing that has an address is written. */
void transfer_note(const Transfer *transfer, Note call, CUstream stream, bool is_done);
