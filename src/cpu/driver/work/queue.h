/* The order in which work runs. A stream with work has a thread, which nothing ever joins, so the
   process can end while a kernel runs. */
#pragma once

#include "cpu/driver/work/precedence.h"

typedef struct Task {
    Operation operation;
    unsigned users;
    bool done;
    double end_seconds;
    struct Task **after; /* tasks of other streams */
    size_t after_count;
    struct Task *next;
    LaunchSet launches; /* those that have ended when it has */
} Task;

/* Both accept null. */
Task *task_hold(Task *task);
void task_drop(Task *task);

/* Gives up the lock until the task, if any, is done. */
void task_wait(Task *task);

/* Takes over the operation. On success the new task is stream->last. */
CUresult queue_add(CUstream stream, Operation operation, Task *after);

/* Adds an empty task that follows all present work of the stream's context. */
CUresult queue_add_barrier(CUstream stream);

/* Frees the stream once its work is done. */
void queue_close(CUstream stream);

/* Of all contexts. Needs no lock. */
bool queues_are_idle(void);
