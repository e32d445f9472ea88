#include "cpu/driver/work/stream.h"

#include "cpu/driver/presence.h"

#include <sys/syscall.h>
#include <unistd.h>

_Thread_local bool null_stream_is_per_thread;

CUstream stream_new(CUcontext context, unsigned flags)
{
    CUstream stream = object_new(OBJECT_STREAM, sizeof *stream);
    stream->context = context;
    stream->flags = flags;
    pthread_cond_init(&stream->work_added, NULL);
    stream->next = context->streams;
    return context->streams = stream;
}

static CUstream own_stream(CUcontext context)
{
    pid_t thread = (pid_t)syscall(SYS_gettid); /* glibc 2.28 has no gettid() */
    CUstream stream = context->streams;
    while (stream && stream->thread != thread)
        stream = stream->next;
    if (!stream) {
        stream = stream_new(context, CU_STREAM_DEFAULT);
        stream->thread = thread;
    }
    return stream;
}

CUresult stream_resolve(CUstream *stream)
{
    if (!*stream)
        *stream = null_stream_is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    if (*stream != CU_STREAM_LEGACY && *stream != CU_STREAM_PER_THREAD)
        return object_is(*stream, OBJECT_STREAM) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
    CUcontext context = NULL;
    TRY(context_resolve(&context));
    *stream = *stream == CU_STREAM_LEGACY ? context->legacy : own_stream(context);
    return CUDA_SUCCESS;
}

bool streams_are_ordered(CUstream a, CUstream b)
{
    CUstream legacy = a->context->legacy;
    return (a == legacy) != (b == legacy) && !((a->flags | b->flags) & CU_STREAM_NON_BLOCKING);
}

static CUresult accepts_work(CUstream *stream)
{
    TRY(stream_resolve(stream));
    TRY((*stream)->context->fault);
    return capture_check(*stream);
}

CUresult stream_submit(CUstream stream, Operation operation)
{
    CUresult result = accepts_work(&stream);
    if (result) {
        operation_release(&operation);
        return result;
    }
    return stream->capture ? capture_add(stream, operation) : queue_add(stream, operation, NULL);
}

/* Another thread may destroy the context during the wait. */
static CUresult fault_after(Task *task, CUcontext context)
{
    task_wait(task);
    return object_is(context, OBJECT_CONTEXT) ? context->fault : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

/* The legacy stream counts the work of blocking streams as its own. */
static bool is_busy(CUstream stream)
{
    bool busy = stream->last;
    if (stream == stream->context->legacy)
        for (CUstream other = stream->context->streams; other; other = other->next)
            busy |= other->last && streams_are_ordered(stream, other);
    return busy;
}

CUresult stream_drain(CUstream stream)
{
    launches_note_seen(launches_before(stream));
    return fault_after(stream->last, stream->context);
}

CUresult streams_drain(CUcontext context)
{
    for (CUstream stream = context->streams; stream; stream = stream->next) {
        launches_note_seen(stream->launches);
        if (stream->last) {
            TRY(queue_add_barrier(context->markers));
            return stream_drain(context->markers);
        }
    }
    return context->fault;
}

static void destroy(CUstream stream)
{
    capture_leave(stream);
    object_retire(&stream->object);
    queue_close(stream);
}

void streams_destroy(CUcontext context)
{
    for (CUstream stream = context->streams, next; stream; stream = next) {
        next = stream->next;
        if (!stream->closed)
            destroy(stream);
    }
    while (context->streams) {
        if (context->streams->last)
            task_wait(context->streams->last);
        else
            state_wait();
    }
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority)
{
    LOCKED;
    CUcontext context;
    TRY(context_usable(&context));
    VALID(stream && !(flags & ~CU_STREAM_NON_BLOCKING));
    *stream = stream_new(context, flags);
    (*stream)->priority = MAX(MIN(priority, 0), GREATEST_PRIORITY);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    return cuStreamCreateWithPriority(stream, flags, 0);
}

CUresult cuStreamDestroy(CUstream stream)
{
    LOCKED;
    REQUIRE(object_is(stream, OBJECT_STREAM), CUDA_ERROR_INVALID_HANDLE);
    destroy(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream)
{
    LOCKED;
    TRY(accepts_work(&stream));
    TRY(capture_forbid(stream));
    if (is_busy(stream))
        return presence_note_question();
    launches_note_seen(launches_before(stream));
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    LOCKED;
    TRY(accepts_work(&stream));
    TRY(capture_forbid(stream));
    if (stream == stream->context->legacy && is_busy(stream))
        TRY(queue_add(stream, (Operation){0}, NULL));
    return stream_drain(stream);
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    LOCKED;
    TRY(stream_resolve(&stream));
    return ANSWER(context, stream->context);
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *context, CUgreenCtx *green)
{
    if (green)
        *green = NULL;
    return cuStreamGetCtx(stream, context ? context : &(CUcontext){0});
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice *device)
{
    LOCKED;
    TRY(stream_resolve(&stream));
    return ANSWER(device, 0);
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags)
{
    LOCKED;
    TRY(stream_resolve(&stream));
    return ANSWER(flags, stream->flags);
}

CUresult cuStreamGetPriority(CUstream stream, int *priority)
{
    LOCKED;
    TRY(stream_resolve(&stream));
    return ANSWER(priority, stream->priority);
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
    LOCKED;
    TRY(stream_resolve(&stream));
    return ANSWER(id, stream->object.id);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *argument)
{
    LOCKED;
    Operation operation;
    TRY(host_operation(&operation, &(CUDA_HOST_NODE_PARAMS){function, argument}));
    return stream_submit(stream, operation);
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void *argument,
                             unsigned flags)
{
    LOCKED;
    VALID(function && !flags);
    Operation operation = {DO_CALLBACK, .callback = {function, stream, argument}};
    TRY(stream_resolve(&stream));
    TRY(capture_forbid(stream));
    return stream_submit(stream, operation);
}
