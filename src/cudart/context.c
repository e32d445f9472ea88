/* The one device's primary context, and its settings. */
#include "cudart/registry.h"

#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(CUcontext) primary;
static atomic_uint resets, device_flags, cache_preference;

/* What this thread was last given, and how many resets there had been by then. */
static _Thread_local CUcontext bound;
static _Thread_local unsigned bound_resets;

static cudaError_t bind_primary(void)
{
    CUcontext context = primary;
    if (!context)
        TRY(DRIVER(cuDevicePrimaryCtxRetain, &context, 0));
    primary = bound = context;
    bound_resets = resets;
    return DRIVER(cuCtxSetCurrent, context);
}

cudaError_t enter_context(void)
{
    CUcontext current = NULL;
    if (!primary)
        TRY(DRIVER(cuInit, 0));
    TRY(DRIVER(cuCtxGetCurrent, &current));
    if (current && (current != bound || bound_resets == resets))
        return cudaSuccess;
    pthread_mutex_lock(&lock);
    cudaError_t error = bind_primary();
    pthread_mutex_unlock(&lock);
    return error;
}

static cudaError_t reset_primary(void)
{
    if (!primary)
        return cudaSuccess;
    TRY(DRIVER(cuDevicePrimaryCtxReset, 0));
    forget_modules(primary);
    primary = NULL;
    resets++;
    cudaGetLastError();
    return cudaSuccess;
}

cudaError_t cudaDeviceReset(void)
{
    pthread_mutex_lock(&lock);
    cudaError_t error = reset_primary();
    pthread_mutex_unlock(&lock);
    return error;
}

cudaError_t cudaDeviceSynchronize(void)
{
    return IN_CONTEXT(cuCtxSynchronize);
}

cudaError_t cudaSetDevice(int device)
{
    REQUIRE(!device, cudaErrorInvalidDevice);
    return enter_context();
}

cudaError_t cudaGetDevice(int *device)
{
    REQUIRE(device, cudaErrorInvalidValue);
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value)
{
    return IN_CONTEXT(cuCtxSetLimit, (CUlimit)limit, value);
}

cudaError_t cudaDeviceGetLimit(size_t *value, enum cudaLimit limit)
{
    return IN_CONTEXT(cuCtxGetLimit, value, (CUlimit)limit);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    return IN_CONTEXT(cuCtxGetStreamPriorityRange, least, greatest);
}

/* These flags and the cache preference are hints about speed, which are only kept. */
cudaError_t cudaSetDeviceFlags(unsigned flags)
{
    REQUIRE(!(flags & ~cudaDeviceMask), cudaErrorInvalidValue);
    device_flags = flags;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceFlags(unsigned *flags)
{
    REQUIRE(flags, cudaErrorInvalidValue);
    *flags = device_flags | cudaDeviceMapHost;
    return cudaSuccess;
}

cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache preference)
{
    REQUIRE(preference <= cudaFuncCachePreferEqual, cudaErrorInvalidValue);
    cache_preference = preference;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetCacheConfig(enum cudaFuncCache *preference)
{
    REQUIRE(preference, cudaErrorInvalidValue);
    *preference = cache_preference;
    return cudaSuccess;
}

/* As on a GPU, these two do nothing while no profiler is attached. */
cudaError_t cudaProfilerStart(void)
{
    return enter_context();
}

cudaError_t cudaProfilerStop(void)
{
    return enter_context();
}
