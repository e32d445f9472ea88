/* Runs stress beside other work, on a scratchpad that nothing else touches. Nothing here waits on
   the host: the stress starts when the work is next in its stream, and ends with it or after a
   second. One thread at a time may use a stressor, with its context current. */
#pragma once

#include "stress/parameters.h"

#include <cuda.h>
#include <stdbool.h>

/* clang-format off */
#define STRESS_CALLS(X)                                                                            \
    X(cuModuleLoadData) X(cuModuleGetFunction) X(cuFuncLoad) X(cuMemAlloc) X(cuMemsetD8Async)      \
    X(cuStreamCreate) X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuEventCreate)                 \
    X(cuEventRecord) X(cuLaunchKernel) X(cuLaunchKernelEx) X(cuDeviceGetAttribute)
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
    uint32_t first_word;    /* of the first patch; below STRESS_PATCHES * MAX_PATCH_WORDS */
    CUdeviceptr totals;     /* a StressTotals, or 0 */
    CUdeviceptr inner_mark; /* as in Bout */

    /* The rest is set by stressor_open(). */
    unsigned blocks; /* at most one for every other multiprocessor */
    CUfunction stress, enter, leave;
    bool has_dependent_launches; /* the GPU has programmatic ones */
    CUstream stream;
    CUevent is_next;
    CUdeviceptr scratchpad, board;
    uint32_t words, bouts, company_until;
    uintptr_t last_stream;
} Stressor;

/* Needs `calls` and `kind`. The kind may change later, but not to STRESS_CACHE. */
CUresult stressor_open(Stressor *stressor, CUdevice device);

typedef struct {
    CUstream stream;
    unsigned room;     /* the stress takes at most this many multiprocessors */
    uint32_t seed;     /* picks its patches */
    bool is_dependent; /* it may start before the kernel ahead of it in the stream has ended */
} StressedWork;

/* Call these two around the work. stressor_end() must follow even a failure. */
CUresult stressor_begin(Stressor *stressor, StressedWork work, Bout *bout);
CUresult stressor_end(const Stressor *stressor, CUstream stream, Bout *bout);
