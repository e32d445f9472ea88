#include "cpu/driver/work/event.h"

#include "cpu/driver/presence.h"
#include "cpu/driver/work/stream.h"

struct CUevent_st {
    Object object;
    CUcontext context;
    CUevent next, *link;
    unsigned flags;
    Task *task;
    uint64_t capture_id; /* if it was last recorded during a capture */
    Nodes frontier;
};

static void clear(CUevent event)
{
    task_drop(event->task);
    event->task = NULL;
    event->capture_id = 0;
    nodes_clear(&event->frontier);
}

static void destroy(CUevent event)
{
    clear(event);
    *event->link = event->next;
    if (event->next)
        event->next->link = event->link;
    object_delete(&event->object);
}

void events_destroy(CUcontext context)
{
    while (context->events)
        destroy(context->events);
}

static CUresult check(CUevent event)
{
    return object_is(event, OBJECT_EVENT) ? event->context->fault : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuEventCreate(CUevent *handle, unsigned flags)
{
    LOCKED;
    CUcontext context;
    TRY(context_usable(&context));
    VALID(handle &&
          !(flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS)));
    CUevent event = object_new(OBJECT_EVENT, sizeof *event);
    *event = (struct CUevent_st){event->object, context, context->events, &context->events, flags};
    if (event->next)
        event->next->link = &event->next;
    *handle = context->events = event;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    LOCKED;
    REQUIRE(object_is(event, OBJECT_EVENT), CUDA_ERROR_INVALID_HANDLE);
    destroy(event);
    return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags)
{
    LOCKED;
    TRY(check(event));
    TRY(stream_resolve(&stream));
    REQUIRE(stream->context == event->context, CUDA_ERROR_INVALID_HANDLE);
    TRY(capture_check(stream));
    if (flags)
        return not_supported("cuEventRecordWithFlags for an external event");
    clear(event);
    if (stream->capture) {
        event->capture_id = capture_id(stream->capture);
        nodes_merge(&event->frontier, &stream->frontier);
        return CUDA_SUCCESS;
    }
    TRY(queue_add(stream, (Operation){0}, NULL));
    event->task = task_hold(stream->last);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    return cuEventRecordWithFlags(event, stream, 0);
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    LOCKED;
    TRY(context_resolve(&context));
    TRY(check(event));
    REQUIRE(context == event->context, CUDA_ERROR_INVALID_HANDLE);
    TRY(captures_forbid(context));
    TRY(queue_add_barrier(context->markers));
    clear(event);
    event->task = task_hold(context->markers->last);
    return CUDA_SUCCESS;
}

static CUresult query(CUevent event)
{
    TRY(check(event));
    REQUIRE(!event->capture_id, CUDA_ERROR_CAPTURED_EVENT);
    if (event->task && !event->task->done)
        return presence_note_question();
    if (event->task)
        launches_note_seen(event->task->launches);
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    LOCKED;
    return query(event);
}

CUresult cuEventSynchronize(CUevent event)
{
    LOCKED;
    CUresult state = query(event);
    if (state != CUDA_ERROR_NOT_READY)
        return state;
    CUcontext context = event->context;
    launches_note_seen(event->task->launches);
    task_wait(event->task);
    TRY(context_resolve(&context));
    return context->fault;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    LOCKED;
    TRY(query(start));
    TRY(query(end));
    REQUIRE(start->task && end->task && !((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING),
            CUDA_ERROR_INVALID_HANDLE);
    return ANSWER(milliseconds, (float)(1e3 * (end->task->end_seconds - start->task->end_seconds)));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    LOCKED;
    TRY(check(event));
    TRY(stream_resolve(&stream));
    TRY(capture_check(stream));
    if (flags)
        return not_supported("cuStreamWaitEvent for an external event");
    if (event->capture_id)
        return capture_join(stream, event->capture_id, &event->frontier);
    if (!event->task)
        return CUDA_SUCCESS;
    if (stream->capture)
        return capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    return queue_add(stream, (Operation){0}, event->task);
}
