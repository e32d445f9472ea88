#include "mock_contexts.h"

#include "base/job.h"

#include <stdatomic.h>
#include <unistd.h>

/* The signatures are the driver's. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

struct CUctx_st {
    _Atomic unsigned users, lives;
};

/* A thread starts in the first, which needs no making. */
static struct CUctx_st first, primary, made[64];
static _Thread_local CUcontext stack[8] = {&first};
static _Thread_local size_t depth;

Life life_of_current(void)
{
    return (Life){stack[depth], stack[depth]->lives};
}

bool life_is_over(Life life)
{
    return life.context && life.context->lives != life.number;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    *pctx = stack[depth];
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx)
{
    return cuCtxGetCurrent(pctx);
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    stack[depth] = ctx ? ctx : &first;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    depth++;
    return cuCtxSetCurrent(ctx);
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    *pctx = stack[depth--];
    return CUDA_SUCCESS;
}

static CUcontext take_unused(void)
{
    for (CUcontext context = made; context < made + COUNT(made); context++)
        if (atomic_compare_exchange_strong(&context->users, &(unsigned){0}, 1))
            return context;
    return NULL;
}

CUresult cuCtxCreate(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned flags,
                     CUdevice dev)
{
    return cuCtxSetCurrent(*pctx = take_unused());
}

/* Other threads get time to take the handle before the call returns. */
static CUresult give_way(void)
{
    usleep(2000);
    return CUDA_SUCCESS;
}

CUresult cuCtxDestroy(CUcontext ctx)
{
    ctx->lives++;
    ctx->users = 0;
    return give_way();
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
CUresult cuCtxDetach(CUcontext ctx)
{
    if (ctx->users == 1)
        return cuCtxDestroy(ctx);
    ctx->users--;
    return CUDA_SUCCESS;
}

CUresult cuCtxAttach(CUcontext *pctx, unsigned flags)
{
    stack[depth]->users++;
    return cuCtxGetCurrent(pctx);
}

CUresult cuGreenCtxCreate(CUgreenCtx *phCtx, CUdevResourceDesc desc, CUdevice dev, unsigned flags)
{
    *phCtx = (CUgreenCtx)take_unused();
    return CUDA_SUCCESS;
}

CUresult cuCtxFromGreenCtx(CUcontext *pContext, CUgreenCtx hCtx)
{
    *pContext = (CUcontext)hCtx;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxDestroy(CUgreenCtx hCtx)
{
    return cuCtxDestroy((CUcontext)hCtx);
}

/* Its count and its life change together. */
static atomic_flag is_changing;

static void count_users(int change)
{
    while (atomic_flag_test_and_set(&is_changing))
        usleep(10);
    primary.users += (unsigned)change;
    primary.lives += !primary.users;
    atomic_flag_clear(&is_changing);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    count_users(1);
    *pctx = &primary;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    count_users(-1);
    return primary.users ? CUDA_SUCCESS : give_way();
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active)
{
    *active = primary.users > 0;
    return CUDA_SUCCESS;
}
/* NOLINTEND(misc-unused-parameters) */
