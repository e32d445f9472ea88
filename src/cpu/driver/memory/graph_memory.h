/* What a graph allocates. It gets its address when its node is made, and kernels may use it only
   between that node's run and a free. */
#pragma once

#include "cpu/driver/work/operation.h"

struct GraphMemory {
    CUDA_MEM_ALLOC_NODE_PARAMS params;
    CUcontext context; /* null once that has ended */
    unsigned users;    /* operations, and 1 more while it is claimed */
    bool is_claimed;   /* its allocation was queued, and no free since */
    GraphMemory *next;
};

/* Fills in params->dptr. */
CUresult allocate_operation(Operation *operation, CUDA_MEM_ALLOC_NODE_PARAMS *params);
CUresult give_back_operation(Operation *operation, CUdeviceptr address);

GraphMemory *graph_memory_find(uint64_t address);
void graph_memory_drop(GraphMemory *memory);

/* Notes that an allocation or a free is being queued. */
void graph_memory_claim(GraphMemory *memory, bool is_claimed);

CUresult run_allocate_operation(const Operation *operation, CUcontext context);
void run_give_back_operation(const Operation *operation);

void graph_memory_forget(CUcontext context);
