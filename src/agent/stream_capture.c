#include "agent/stream_capture.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned captures;

bool stream_is_captured(CUstream stream)
{
    CUstreamCaptureStatus status;
    return driver.cuStreamIsCapturing(stream, &status) || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool captures_hold_off(void)
{
    pthread_mutex_lock(&lock);
    return !captures;
}

void captures_allow(void)
{
    pthread_mutex_unlock(&lock);
}

static void count(int change)
{
    pthread_mutex_lock(&lock);
    if (change > 0 || captures)
        captures += (unsigned)change;
    pthread_mutex_unlock(&lock);
}

static CUresult began(CUresult result)
{
    if (result != CUDA_SUCCESS)
        count(-1);
    return result;
}

/* A capture that was invalidated ends too, with an error. */
static CUresult ended(CUresult result)
{
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
        result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED)
        count(-1);
    return result;
}

#undef cuStreamBeginCapture /* the header would rename it to its latest version */

#define CAPTURE_HOOKS(suffix)                                                                      \
    HOOK(cuStreamBeginCapture##suffix, CUstream stream)                                            \
    {                                                                                              \
        count(1);                                                                                  \
        return began(real_cuStreamBeginCapture##suffix(stream));                                   \
    }                                                                                              \
    HOOK(cuStreamBeginCapture_v2##suffix, CUstream stream, CUstreamCaptureMode mode)               \
    {                                                                                              \
        count(1);                                                                                  \
        return began(real_cuStreamBeginCapture_v2##suffix(stream, mode));                          \
    }                                                                                              \
    HOOK(cuStreamBeginCaptureToGraph##suffix, CUstream stream, CUgraph graph,                      \
         const CUgraphNode *nodes, const CUgraphEdgeData *edges, size_t length,                    \
         CUstreamCaptureMode mode)                                                                 \
    {                                                                                              \
        count(1);                                                                                  \
        return began(                                                                              \
            real_cuStreamBeginCaptureToGraph##suffix(stream, graph, nodes, edges, length, mode));  \
    }                                                                                              \
    HOOK(cuStreamBeginRecaptureToGraph##suffix, CUstream stream, CUstreamCaptureMode mode,         \
         CUgraph graph, void *callback, void *argument)                                            \
    {                                                                                              \
        count(1);                                                                                  \
        return began(                                                                              \
            real_cuStreamBeginRecaptureToGraph##suffix(stream, mode, graph, callback, argument));  \
    }                                                                                              \
    HOOK(cuStreamEndCapture##suffix, CUstream stream, CUgraph *graph)                              \
    {                                                                                              \
        return ended(real_cuStreamEndCapture##suffix(stream, graph));                              \
    }

CAPTURE_HOOKS()
CAPTURE_HOOKS(_ptsz)
