#include "cpu/driver/context.h"

#include "cpu/driver/memory/allocation.h"
#include "cpu/driver/modules.h"
#include "cpu/driver/work/event.h"
#include "cpu/driver/work/stream.h"

enum {
    MAX_DEPTH = 64,
    MAX_STACK = 512 << 10
};

static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local unsigned depth;

/* Its handle outlives a reset. */
static struct CUctx_st primary;
static unsigned primary_users;

static CUcontext top(void)
{
    return depth ? stack[depth - 1] : NULL;
}

static void activate(CUcontext context)
{
    *context = (struct CUctx_st){
        .object = context->object,
        .flags = context->flags,
        .active = true,
        .limits = {[CU_LIMIT_STACK_SIZE] = DEVICE_DEFAULT_STACK,
                   [CU_LIMIT_PRINTF_FIFO_SIZE] = 1 << 20,
                   [CU_LIMIT_MALLOC_HEAP_SIZE] = 8 << 20,
                   [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = 2048,
                   [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = 64},
    };
    context->legacy = stream_new(context, CU_STREAM_DEFAULT);
    context->markers = stream_new(context, CU_STREAM_NON_BLOCKING);
}

static void deactivate(CUcontext context)
{
    if (!context->active)
        return;
    context->active = false;
    streams_destroy(context);
    events_destroy(context);
    modules_destroy(context);
    allocations_destroy(context);
}

CUresult context_resolve(CUcontext *context)
{
    TRY(device_check(0));
    if (!*context)
        *context = top();
    REQUIRE(*context, CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(object_is(*context, OBJECT_CONTEXT), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    /* Those who retained the primary context may go on using it after a reset. */
    if (*context == &primary && primary_users && !primary.active && !primary.streams) {
        activate(&primary);
    }
    return (*context)->active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult context_usable(CUcontext *context)
{
    *context = NULL;
    TRY(context_resolve(context));
    return (*context)->fault;
}

CUresult cuCtxCreate(CUcontext *handle, CUctxCreateParams *params, unsigned flags, CUdevice device)
{
    LOCKED;
    TRY(device_check(device));
    VALID(handle && depth < MAX_DEPTH && !(flags & ~CU_CTX_FLAGS_MASK));
    if (params && (params->numExecAffinityParams || params->cigParams))
        return not_supported("cuCtxCreate with parameters");
    CUcontext context = object_new(OBJECT_CONTEXT, sizeof *context);
    context->flags = flags;
    activate(context);
    *handle = stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxDestroy(CUcontext context)
{
    LOCKED;
    VALID(context);
    REQUIRE(context != &primary && object_is(context, OBJECT_CONTEXT) && context->active,
            CUDA_ERROR_INVALID_CONTEXT);
    deactivate(context);
    if (top() == context)
        depth--;
    object_delete(&context->object);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice device)
{
    LOCKED;
    TRY(device_check(device));
    VALID(handle);
    while (!primary.active && primary.streams) /* another thread is resetting it */
        state_wait();
    object_register(&primary.object, OBJECT_CONTEXT);
    primary_users++;
    *handle = &primary;
    return context_resolve(handle);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    LOCKED;
    TRY(device_check(device));
    REQUIRE(primary_users, CUDA_ERROR_INVALID_CONTEXT);
    if (!--primary_users)
        deactivate(&primary);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
    LOCKED;
    TRY(device_check(device));
    deactivate(&primary);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    LOCKED;
    TRY(device_check(device));
    TRY(ANSWER(flags, primary.flags));
    return ANSWER(active, primary.active);
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags)
{
    LOCKED;
    TRY(device_check(device));
    VALID(!(flags & ~CU_CTX_FLAGS_MASK));
    primary.flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    LOCKED;
    REQUIRE(object_is(context, OBJECT_CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(depth < MAX_DEPTH, CUDA_ERROR_OUT_OF_MEMORY);
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    REQUIRE(depth, CUDA_ERROR_INVALID_CONTEXT);
    depth--;
    if (context)
        *context = stack[depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    LOCKED;
    TRY(device_check(0));
    REQUIRE(!context || object_is(context, OBJECT_CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    if (depth)
        depth--;
    if (context)
        stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    TRY(device_check(0));
    return ANSWER(context, top());
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext context)
{
    LOCKED;
    TRY(context_resolve(&context));
    return ANSWER(device, 0);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    return cuCtxGetDevice_v2(device, NULL);
}

CUresult cuCtxGetFlags(unsigned *flags)
{
    LOCKED;
    CUcontext context = NULL;
    TRY(context_resolve(&context));
    return ANSWER(flags, context->flags);
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    LOCKED;
    TRY(context_resolve(&context));
    return ANSWER(id, context->legacy->object.id); /* which a reset changes, as it must */
}

CUresult cuCtxGetApiVersion(CUcontext context, unsigned *version)
{
    LOCKED;
    TRY(context_resolve(&context));
    return ANSWER(version, 3020);
}

CUresult cuCtxSynchronize_v2(CUcontext context)
{
    LOCKED;
    TRY(context_resolve(&context));
    TRY(context->fault);
    TRY(captures_forbid(context));
    return streams_drain(context);
}

CUresult cuCtxSynchronize(void)
{
    return cuCtxSynchronize_v2(NULL);
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    LOCKED;
    CUcontext context;
    TRY(context_usable(&context));
    REQUIRE(limit < COUNT(context->limits), CUDA_ERROR_UNSUPPORTED_LIMIT);
    return ANSWER(value, context->limits[limit]);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    LOCKED;
    CUcontext context;
    TRY(context_usable(&context));
    REQUIRE(limit < COUNT(context->limits), CUDA_ERROR_UNSUPPORTED_LIMIT);
    VALID(limit != CU_LIMIT_STACK_SIZE || value <= MAX_STACK);
    context->limits[limit] = limit == CU_LIMIT_STACK_SIZE ? align_up(value, 16) : value;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *config)
{
    LOCKED;
    CUcontext context;
    TRY(context_usable(&context));
    return ANSWER(config, context->cache_config);
}

CUresult cuCtxSetCacheConfig(CUfunc_cache config)
{
    LOCKED;
    CUcontext context;
    TRY(context_usable(&context));
    VALID(config <= CU_FUNC_CACHE_PREFER_EQUAL);
    context->cache_config = config;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    if (least)
        *least = 0;
    if (greatest)
        *greatest = GREATEST_PRIORITY;
    return device_check(0);
}
