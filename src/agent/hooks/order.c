/* The calls that order work, or by which the host learns that it has ended. */
#include "agent/session.h"

#define LIST(...) __VA_ARGS__

/* Both lists come in parentheses. */
#define ORDER_HOOK(name, parameters, arguments, kind, stream, event)                               \
    HOOK(name, LIST parameters)                                                                    \
    {                                                                                              \
        return session_note_order(real_##name(LIST arguments), kind, stream, event);               \
    }

#define STREAM_HOOKS(name, parameters, arguments, kind, event)                                     \
    ORDER_HOOK(name, parameters, arguments, kind, legacy_stream(stream), event)                    \
    ORDER_HOOK(name##_ptsz, parameters, arguments, kind, per_thread_stream(stream), event)

/* The header would rename these to their latest version. */
#undef cuEventDestroy
#undef cuStreamWaitValue32
#undef cuStreamWaitValue64

/* NOLINTBEGIN(bugprone-macro-parentheses) */
/* clang-format off */
STREAM_HOOKS(cuEventRecord, (CUevent event, CUstream stream), (event, stream), ORDER_RECORD, event)
STREAM_HOOKS(cuEventRecordWithFlags, (CUevent event, CUstream stream, unsigned flags),
             (event, stream, flags), ORDER_RECORD, event)
STREAM_HOOKS(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags),
             (stream, event, flags), ORDER_WAIT, event)
STREAM_HOOKS(cuStreamSynchronize, (CUstream stream), (stream), ORDER_SEEN, NULL)
STREAM_HOOKS(cuStreamQuery, (CUstream stream), (stream), ORDER_SEEN, NULL)

#define CONTEXT_HOOKS(prefix, Handle)                                                              \
    ORDER_HOOK(prefix##RecordEvent, (Handle context, CUevent event), (context, event),             \
               ORDER_RECORD, NULL, event)                                                          \
    ORDER_HOOK(prefix##WaitEvent, (Handle context, CUevent event), (context, event), ORDER_WAIT,   \
               NULL, event)

CONTEXT_HOOKS(cuCtx, CUcontext)
CONTEXT_HOOKS(cuGreenCtx, CUgreenCtx)
ORDER_HOOK(cuCtxSynchronize, (void), (), ORDER_SEEN, NULL, NULL)
ORDER_HOOK(cuCtxSynchronize_v2, (CUcontext context), (context), ORDER_SEEN, NULL, NULL)
ORDER_HOOK(cuEventSynchronize, (CUevent event), (event), ORDER_SEEN, NULL, event)
ORDER_HOOK(cuEventQuery, (CUevent event), (event), ORDER_SEEN, NULL, event)

#define VERSION_HOOKS(version)                                                                     \
    ORDER_HOOK(cuEventDestroy##version, (CUevent event), (event), ORDER_DESTROYED, NULL, event)    \
    ORDER_HOOK(cuEventElapsedTime##version, (float *time, CUevent start, CUevent end),             \
               (time, start, end), ORDER_SEEN, NULL, end)                                          \
    STREAM_HOOKS(cuStreamWaitValue32##version,                                                     \
                 (CUstream stream, CUdeviceptr word, cuuint32_t value, unsigned flags),            \
                 (stream, word, value, flags), ORDER_UNKNOWN, NULL)                                \
    STREAM_HOOKS(cuStreamWaitValue64##version,                                                     \
                 (CUstream stream, CUdeviceptr word, cuuint64_t value, unsigned flags),            \
                 (stream, word, value, flags), ORDER_UNKNOWN, NULL)

VERSION_HOOKS()
VERSION_HOOKS(_v2)

#define SEMAPHORE_HOOKS(name, Params)                                                              \
    STREAM_HOOKS(name,                                                                             \
                 (const CUexternalSemaphore *list, const Params *params, unsigned count,           \
                  CUstream stream),                                                                \
                 (list, params, count, stream), ORDER_UNKNOWN, NULL)

SEMAPHORE_HOOKS(cuSignalExternalSemaphoresAsync, CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS)
SEMAPHORE_HOOKS(cuWaitExternalSemaphoresAsync, CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS)
STREAM_HOOKS(cuLaunchHostFunc, (CUstream stream, CUhostFn function, void *data),
             (stream, function, data), ORDER_UNKNOWN, NULL)
STREAM_HOOKS(cuStreamAddCallback,
             (CUstream stream, CUstreamCallback callback, void *data, unsigned flags),
             (stream, callback, data, flags), ORDER_UNKNOWN, NULL)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */
