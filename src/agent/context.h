/* What the agent keeps in each of the program's contexts. */
#pragma once

#include "agent/tool.h"

#include <pthread.h>

enum {
    GRAPH_BASES = 1 << 14
};

/* A piece of device memory that context_allocate() gives out from its start. */
typedef struct Reserve {
    CUdeviceptr address;
    size_t size, used;
    size_t own;       /* the bytes at its start that the launcher has no use for */
    StateEntry *copy; /* of the rest; null until the first is made */
    size_t copy_room;
    struct Reserve *next;
} Reserve;

struct Context {
    CUcontext handle;
    CUdevice device;
    unsigned sm, multiprocessors;
    pthread_mutex_t lock; /* over making twins here, and all below */

    ContextEntry *_Atomic entry; /* null until context_prepare() */
    WindowEntry *window_entry;
    DeviceWindow *window;
    CUdeviceptr device_window, cursor;
    CUdeviceptr bases; /* LaunchBases; the first stays 0, for launches outside graphs */
    Reserve *reserves; /* the newest first */
    _Atomic uint32_t graphs;
    CUstream stream;
    CUevent idle;
    bool was_busy;                /* the last wait ran out, and what it waited for still runs */
    CUdeviceptr snapshot;         /* room for one, under --dump-on-error */
    CUdeviceptr fixed_state;      /* unless 0, the tool has set it as the state of all kernels */
    bool leaves_memory;           /* it was green, so what it had registered outlasts it */
    _Atomic unsigned attachments; /* each takes one more cuCtxDetach */
    Context *next;
    uint64_t own[]; /* the tool's, zeroed */
};

/* The record of `handle`, made on first sight. Null if the driver does not know it. */
Context *context_get(CUcontext handle);

/* Null if there is no record. */
Context *context_find(CUcontext handle);

/* Brings the counts in the log up to date. False if there was no need. `context` may be null. */
bool context_copy_counts(Context *context, bool even_without_events);

/* No context ends between these two. Several threads may hold them, and a thread that does so takes
   the agent's other locks afterwards, never before. */
void contexts_hold(void);
void contexts_release(void);

/* Like contexts_hold(), for the one thread that may end a context. */
void contexts_hold_alone(void);

/* The newest context, whose `next` leads to all others. Call it between those two. */
Context *contexts_first(void);

/* The tool's hooks of these names. The first takes null. */
void *context_pause(Context *context);
void context_resume(void *paused, bool goes_on);

/* The two steps of dropping a record, which may be null. Neither calls the driver. */
Context *context_unlist(CUcontext handle);
void context_free(Context *context);

/* That of this thread's current context, or null. */
Context *context_current(void);

/* Locks the context, makes it current, and allows this thread's calls during a stream capture. */
typedef struct {
    Context *context;
    CUstreamCaptureMode mode;
} Visit;

Visit context_enter(Context *context);
void context_leave(Visit *visit);

/* The rest needs a visit. */

/* Makes `stream`, which is ordered with none of the program's. */
CUresult context_open_stream(Context *context);

/* Makes the window through which kernels report. */
void context_prepare(Job *job, Context *context);

/* Zeroed device memory that lasts as long as the context. */
CUdeviceptr context_allocate(Job *job, Context *context, size_t size);

/* Waits up to `seconds` for the context's work so far. CUDA_ERROR_NOT_READY if that ran out. */
CUresult context_wait(Context *context, double seconds);

/* Notes that the counts in the log may be behind again. Needs no visit. */
static inline void context_note_launch(ContextEntry *entry)
{
    atomic_store_explicit(&entry->counts, COUNTS_STALE, memory_order_relaxed);
}

/* The architecture of a GPU, such as 90. */
unsigned device_sm(CUdevice device);
