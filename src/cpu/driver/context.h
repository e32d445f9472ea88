/* Contexts, and each thread's stack of them. */
#pragma once

#include "cpu/driver/device.h"

struct CUctx_st {
    Object object;
    unsigned flags;
    bool active;    /* only the primary context can be otherwise */
    CUresult fault; /* sticky */
    size_t limits[CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1];
    CUfunc_cache cache_config;
    CUstream streams; /* all, including destroyed ones that still have work */
    CUstream legacy;
    CUstream markers; /* where cuCtxRecordEvent waits */
    CUmodule modules;
    CUevent events;
};

/* Replaces a null *context with the current one, and checks that it exists. */
CUresult context_resolve(CUcontext *context);

/* The current context, or the reason why it can take no work. */
CUresult context_usable(CUcontext *context);
