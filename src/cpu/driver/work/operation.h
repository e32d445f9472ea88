/* One piece of work, as a stream or a graph's node holds it. */
#pragma once

#include "cpu/driver/context.h"
#include "record/finding.h"

typedef enum {
    DO_NOTHING,
    DO_KERNEL,
    DO_COPY,
    DO_FILL,
    DO_HOST_FUNCTION,
    DO_CALLBACK,
    DO_FREE,
    DO_ALLOCATE, /* these two are for a graph's memory */
    DO_GIVE_BACK,
} OperationKind;

typedef struct GraphMemory GraphMemory;

typedef struct {
    bool cooperative;
    bool is_dependent;   /* it may start before the launch before it has ended */
    uint32_t cluster[3]; /* zeros leave the shape to the function */
} LaunchAttributes;

typedef struct {
    CUfunction function;
    uint64_t function_id; /* tells whether its module is still loaded */
    uint32_t grid[3], block[3];
    uint32_t dynamic_shared;
    LaunchAttributes attributes;
    LaunchMark mark;   /* set as it is queued */
    bool is_dependent; /* as in `attributes`, but never in a graph, whose nodes count as ordered */
    Overlaps overlaps;
} KernelCall;

typedef struct {
    CUstreamCallback function;
    CUstream stream;
    void *argument;
} StreamCallback;

typedef struct {
    OperationKind kind;
    union {
        KernelCall kernel;
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS fill;
        CUDA_HOST_NODE_PARAMS host;
        StreamCallback callback;
        CUdeviceptr freed;
    };
    GraphMemory *memory; /* held */
    uint8_t *data;       /* owned: a kernel's packed parameters, or what a copy reads instead */
    size_t data_size;
} Operation;

Operation operation_clone(const Operation *operation);
void operation_release(Operation *operation);

/* Gives up the lock while the work runs. An error is a fault of the context. */
CUresult operation_run(const Operation *operation, CUcontext context);

/* These check their arguments and describe the work. */
CUresult kernel_operation(Operation *operation, const CUDA_KERNEL_NODE_PARAMS *params,
                          LaunchAttributes attributes);
CUresult copy_operation(Operation *operation, const CUDA_MEMCPY3D *copy);
CUresult fill_operation(Operation *operation, const CUDA_MEMSET_NODE_PARAMS *fill);
CUresult host_operation(Operation *operation, const CUDA_HOST_NODE_PARAMS *host);

/* The parts of operation_run(). */
CUresult run_kernel_operation(const Operation *operation, CUcontext context);
CUresult run_copy_operation(const Operation *operation);
CUresult run_fill_operation(const Operation *operation);

bool kernel_call_is_loaded(const KernelCall *call);

/* Accepts or refuses one attribute of a launch. Needs no lock. */
CUresult launch_attribute_apply(CUlaunchAttributeID id, const CUlaunchAttributeValue *value,
                                LaunchAttributes *attributes);
