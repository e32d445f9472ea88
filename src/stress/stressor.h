/* Runs stress beside other work, on a scratchpad that nothing else touches. Nothing here waits on
   the host: the stress starts when the work is next in its stream, and ends with it or after a
   second. One thread at a time may use a stressor, with its context current. */
#pragma once

#include "stress/parameters.h"

#include <cuda.h>

/* clang-format off */
#define STRESS_CALLS(X)                                                                            \
    X(cuModuleLoadData) X(cuModuleGetFunction) X(cuFuncLoad) X(cuMemAlloc) X(cuMemsetD8Async)      \
    X(cuStreamCreate) X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuEventCreate)                 \
    X(cuEventRecord) X(cuLaunchKernel) X(cuDeviceGetAttribute)
/* clang-format on */

typedef struct {
#define X(call) __typeof__(call) *call; /* NOLINT(bugprone-macro-parentheses) */
    STRESS_CALLS(X)
#undef X
} StressCalls;

typedef struct {
    StressCalls calls;
    StressKind kind;
    StressPattern pattern;
    uint32_t first_word; /* of the first patch; below STRESS_PATCHES * MAX_PATCH_WORDS */
    CUdeviceptr totals;  /* a StressTotals, or 0 */

    /* The rest is set by stressor_open(). */
    unsigned blocks; /* at most one for every other multiprocessor */
    CUfunction stress, enter, leave;
    CUstream stream;
    CUevent is_next;
    CUdeviceptr scratchpad, slots;
    uint32_t words, bouts;
} Stressor;

/* Needs `calls` and `kind`. The kind may change later, but not to STRESS_CACHE. */
CUresult stressor_open(Stressor *stressor, CUdevice device);

/* Call these two around the work in `stream`. The stress takes at most `room` multiprocessors, and
   the seed picks its patches. stressor_end() must follow even a failure. */
CUresult stressor_begin(Stressor *stressor, CUstream stream, unsigned room, uint32_t seed,
                        Bout *bout);
CUresult stressor_end(const Stressor *stressor, CUstream stream, Bout *bout);
