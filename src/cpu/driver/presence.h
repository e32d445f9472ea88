/* Which of the process's threads wait for which work, so that an observer can prove that nothing
   will ever release a kernel. */
#pragma once

#include "cpu/driver/work/queue.h"
#include "cpu/surroundings.h"

/* On the stack of a stream's worker, or of a host thread that waits. */
typedef struct Presence {
    CUstream stream;     /* null for the host */
    const Task *awaited; /* may be null */
    uint64_t paused_at;
    struct Presence *next;
} Presence;

void presence_enter(Presence *presence);
void presence_leave(const Presence *presence);

void presence_note_work_ended(void);

/* Gives CUDA_ERROR_NOT_READY. */
CUresult presence_note_question(void);

/* For the kernel that this thread runs. Its functions take the lock themselves. */
extern const Surroundings driver_surroundings;
