#include "cpu/driver/work/queue.h"

#include "base/clock.h"
#include "base/threads.h"
#include "cpu/driver/presence.h"
#include "cpu/driver/work/stream.h"

#include <stdlib.h>

static _Atomic size_t unfinished_tasks;

bool queues_are_idle(void)
{
    return !unfinished_tasks;
}

Task *task_hold(Task *task)
{
    if (task)
        task->users++;
    return task;
}

void task_drop(Task *task)
{
    if (task && !--task->users)
        free(task);
}

void task_wait(Task *task)
{
    if (!task || task->done)
        return;
    Presence presence = {.awaited = task_hold(task)};
    presence_enter(&presence);
    while (!task->done)
        state_wait();
    presence_leave(&presence);
    task_drop(task);
}

static void follow(Task *task, Task *earlier)
{
    if (!earlier)
        return;
    task->after = record_resize(task->after, (task->after_count + 1) * sizeof(Task *));
    task->after[task->after_count++] = task_hold(earlier);
}

static void run_first(Presence *worker)
{
    CUstream stream = worker->stream;
    Task *task = stream->first;
    for (size_t i = 0; i < task->after_count; i++) {
        worker->awaited = task->after[i];
        while (!task->after[i]->done)
            state_wait();
        worker->awaited = NULL;
        task_drop(task->after[i]);
    }
    free(task->after);
    /* The host hears of these, or may get the freed memory again. */
    OperationKind kind = task->operation.kind;
    if (kind == DO_HOST_FUNCTION || kind == DO_CALLBACK || kind == DO_FREE || kind == DO_GIVE_BACK)
        launches_note_seen(task->launches);
    CUresult fault = operation_run(&task->operation, stream->context);
    if (!stream->context->fault)
        stream->context->fault = fault;
    operation_release(&task->operation);
    task->end_seconds = clock_seconds();
    task->done = true;
    presence_note_work_ended();
    unfinished_tasks--;
    stream->first = task->next;
    if (!stream->first)
        stream->last = NULL;
    task_drop(task);
    state_wake();
}

static void free_stream(CUstream stream)
{
    CUstream *link = &stream->context->streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    launches_note_seen(stream->launches); /* nothing could wait for them any more */
    pthread_cond_destroy(&stream->work_added);
    free(stream);
    state_wake();
}

static void *work(void *argument)
{
    LOCKED;
    CUstream stream = argument;
    Presence presence = {stream};
    presence_enter(&presence);
    while (stream->first) {
        run_first(&presence);
        if (!stream->first && !stream->closed)
            state_doze(&stream->work_added);
    }
    presence_leave(&presence);
    stream->has_worker = false;
    if (stream->closed)
        free_stream(stream);
    return NULL;
}

CUresult queue_add(CUstream stream, Operation operation, Task *after)
{
    if (!stream->has_worker)
        stream->has_worker = !start_unseen_thread(NULL, work, stream);
    if (!stream->has_worker) {
        operation_release(&operation);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    Task *task = record_new(sizeof *task);
    *task = (Task){operation, .users = 1};
    follow(task, after);
    if (after)
        launches_add(&stream->launches, after->launches);
    task->launches = launches_queue(stream, &task->operation);
    for (CUstream other = stream->context->streams; other; other = other->next)
        if (streams_are_ordered(stream, other))
            follow(task, other->last);
    *(stream->last ? &stream->last->next : &stream->first) = task;
    stream->last = task;
    unfinished_tasks++;
    pthread_cond_signal(&stream->work_added);
    return CUDA_SUCCESS;
}

CUresult queue_add_barrier(CUstream stream)
{
    for (CUstream other = stream->context->streams; other; other = other->next)
        launches_add(&stream->launches, other->launches);
    TRY(queue_add(stream, (Operation){0}, NULL));
    for (CUstream other = stream->context->streams; other; other = other->next)
        if (other != stream)
            follow(stream->last, other->last);
    return CUDA_SUCCESS;
}

void queue_close(CUstream stream)
{
    stream->closed = true;
    if (stream->has_worker)
        pthread_cond_signal(&stream->work_added);
    else
        free_stream(stream);
}
