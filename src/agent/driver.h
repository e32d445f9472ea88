/* The agent's two ways to meet the driver: the table of what it calls, and the hooks through which
   the program's calls pass. */
#pragma once

#include "record/finding.h"

#include <cuda.h>

/* Its second version needs a driver for CUDA 12.8, and the first serves as well. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);

/* The header renames many of these to their latest version, in the table and at each use alike. */
/* clang-format off */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxPopCurrent) X(cuCtxPushCurrent)                    \
    X(cuCtxRecordEvent) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxGetState)                      \
    X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxRetain) X(cuEventCreate) X(cuEventQuery)      \
    X(cuFuncGetAttribute) X(cuFuncGetModule) X(cuFuncGetName) X(cuFuncLoad) X(cuFuncSetAttribute)  \
    X(cuGetErrorName) X(cuGraphChildGraphNodeGetGraph) X(cuGraphClone) X(cuGraphDestroy)           \
    X(cuGraphExecKernelNodeSetParams) X(cuGraphGetNodes) X(cuGraphKernelNodeGetAttribute)          \
    X(cuGraphKernelNodeGetParams) X(cuGraphKernelNodeSetParams) X(cuGraphMemcpyNodeGetParams)      \
    X(cuGraphMemsetNodeGetParams) X(cuGraphNodeGetType) X(cuGraphUpload) \
    X(cuKernelGetFunction) X(cuKernelGetLibrary)                                \
    X(cuLaunchCooperativeKernel) X(cuLaunchKernel) X(cuLaunchKernelEx) X(cuLinkAddData)            \
    X(cuLinkComplete) X(cuLinkCreate) X(cuLinkDestroy) X(cuMemAlloc) X(cuMemHostGetDevicePointer)  \
    X(cuMemHostRegister) X(cuMemcpyDtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemsetD8Async)              \
    X(cuModuleGetFunction) X(cuModuleGetGlobal) X(cuModuleLoadData) X(cuModuleUnload)              \
    X(cuStreamCreate) X(cuStreamGetCtx) X(cuStreamIsCapturing) X(cuStreamSynchronize)              \
    X(cuStreamWriteValue64) X(cuThreadExchangeStreamCaptureMode) X(cuStreamGetCaptureInfo)         \
    X(cuFuncGetParamInfo) X(cuLaunchHostFunc) X(cuMemGetAddressRange) X(cuPointerGetAttributes)    \
    X(cuGraphMemAllocNodeGetParams) X(cuGraphMemFreeNodeGetParams) X(cuDeviceGetName)              \
    X(cuEventRecord) X(cuStreamWaitEvent) X(cuOccupancyMaxActiveBlocksPerMultiprocessor)\
    X(cuDeviceGetCount) X(cuMemAllocManaged) X(cuMemAdvise) X(cuFuncSetCacheConfig)                \
    X(cuKernelGetName) X(cuMemcpyHtoDAsync) X(cuMemHostUnregister) X(cuLibraryLoadData)            \
    X(cuLibraryUnload) X(cuCtxFromGreenCtx)
/* A driver that lacks one of these still serves for most work. */
#define RARE_FUNCTIONS(X)                                                                          \
    X(cuMemGetInfo) X(cuMemFree) X(cuGraphGetEdges) X(cuGraphNodeGetEnabled) X(cuGraphNodeSetEnabled) \
    X(cuEventElapsedTime) X(cuEventDestroy) X(cuStreamDestroy) X(cuStreamGetFlags)
/* clang-format on */

typedef struct {
#define X(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    DRIVER_FUNCTIONS(X)
    RARE_FUNCTIONS(X)
#undef X
    /* Only the CPU device has this, to describe a twin's faults by the original's code. */
    CUresult (*set_original)(CUfunction twin, CUmodule original);
    /* Null but for the CPU device. It names the kernels of this thread's next launch or replay, in
       the order in which a graph's nodes were made, until it is called with none. */
    CUresult (*mark_launches)(const LaunchMark *marks, size_t count);
    bool (*runs_any_cubin)(void); /* null but for the CPU device */
} Driver;

/* A function that the driver lacks returns CUDA_ERROR_NOT_SUPPORTED. */
extern Driver driver;

void driver_open(void);

/* Fails the job if the driver is too old for the agent. */
void driver_require(Job *job);

/* Fails the job with the call's name and error unless it succeeds. */
#define CHECK(job, name, ...) driver_check(job, driver.name(__VA_ARGS__), #name)
void driver_check(Job *job, CUresult result, const char *call);

const char *driver_error(CUresult result);

typedef struct {
    const char *name;
    void *hook;
    void **real;
} Hook;

const Hook *const *hooks_list(size_t *count);

/* The hook that stands before this function of the driver, or null. */
void *hook_for(const void *function);

/* Defines the exported function `name`, spelt as its symbol is. Its body reaches the driver's own
   as real_NAME, and cuGetProcAddress hands it out in that one's place. */
#define HOOK(name, ...)                                                                            \
    __attribute__((visibility("default"))) CUresult hook_##name(__VA_ARGS__) __asm__(#name);       \
    static CUresult (*real_##name)(__VA_ARGS__);                                                   \
    static const Hook entry_##name = {#name, (void *)hook_##name, (void **)&real_##name};          \
    __attribute__((used, section("warpsan_hooks"))) static const Hook *listed_##name =             \
        &entry_##name;                                                                             \
    CUresult hook_##name(__VA_ARGS__)

/* What the null stream means in a call: the two are separate symbols. */
static inline CUstream legacy_stream(CUstream stream)
{
    return stream ? stream : CU_STREAM_LEGACY;
}

static inline CUstream per_thread_stream(CUstream stream)
{
    return stream ? stream : CU_STREAM_PER_THREAD;
}
