/* Streams, which either run their work or capture it. */
#pragma once

#include "cpu/driver/work/queue.h"
#include "cpu/driver/work/stream_capture.h"

struct CUstream_st {
    Object object;
    CUcontext context;
    CUstream next;
    unsigned flags;
    int priority;
    pid_t thread;       /* whose per-thread stream it is, or 0 */
    Task *first, *last; /* those not yet done */
    pthread_cond_t work_added;
    bool has_worker, closed;
    LaunchSet launches;   /* as of its last task */
    uint64_t last_launch; /* the number of that task, if it is a launch */
    Capture *capture;
    Nodes frontier; /* what the next captured node follows */
};

/* Set during a call whose null stream means the per-thread one. */
extern _Thread_local bool null_stream_is_per_thread;

CUstream stream_new(CUcontext context, unsigned flags);

/* Replaces a handle, which may be a special one, with its stream. */
CUresult stream_resolve(CUstream *stream);

/* Whether work in each implicitly waits for earlier work in the other. */
bool streams_are_ordered(CUstream a, CUstream b);

/* Resolves the stream, and queues or captures the operation, which it takes over in any case. */
CUresult stream_submit(CUstream stream, Operation operation);

/* These give up the lock until the present work is done, and give the context's fault. */
CUresult stream_drain(CUstream stream);
CUresult streams_drain(CUcontext context);

void streams_destroy(CUcontext context);
