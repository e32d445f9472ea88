/* Either device, through the driver API. Every failure fails the job. */
#pragma once

#include "litmus/ptx.h"
#include "stress/stressor.h"

/* clang-format off */
#define DRIVER_CALLS(X)                                                                            \
    X(cuInit) X(cuGetErrorName) X(cuDeviceGet) X(cuDeviceGetName) X(cuDevicePrimaryCtxRetain)      \
    X(cuCtxSetCurrent) X(cuModuleUnload) X(cuMemFree) X(cuMemcpyDtoH) STRESS_CALLS(X) \
    X(cuMemAddressReserve) X(cuMemCreate) X(cuMemMap) X(cuMemSetAccess) X(cuMemsetD8) X(cuMemcpyHtoD) \
    X(cuModuleGetGlobal) X(cuFuncSetAttribute) X(cuCtxSynchronize)
/* clang-format on */

typedef struct {
#define X(call) __typeof__(call) *call; /* NOLINT(bugprone-macro-parentheses) */
    DRIVER_CALLS(X)
#undef X
    CUdevice device;
    char name[DEVICE_NAME_SIZE];
    unsigned multiprocessors;
} Driver;

#define CALL(job, driver, call, ...) driver_check(job, driver, #call, (driver)->call(__VA_ARGS__))

/* Loads the library and makes its first device current. */
const Driver *driver_open(Job *job, const char *library);

void driver_check(Job *job, const Driver *driver, const char *call, CUresult result);

CUmodule driver_load(Job *job, const Driver *driver, const Ptx *ptx);
CUfunction driver_function(Job *job, const Driver *driver, CUmodule module, const char *name);
CUdeviceptr driver_allocate(Job *job, const Driver *driver, size_t size);

/* A stream that waits for no other. */
CUstream driver_stream(Job *job, const Driver *driver);
