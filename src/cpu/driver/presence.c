#include "cpu/driver/presence.h"

#include "cpu/driver/memory/allocation.h"
#include "cpu/driver/work/stream.h"

#include <sys/stat.h>

static Presence *everyone;
static _Thread_local Presence *own_worker;
static uint64_t epoch = 1, questions;

void presence_enter(Presence *presence)
{
    presence->next = everyone;
    everyone = presence;
    if (presence->stream)
        own_worker = presence;
    epoch++;
}

void presence_leave(const Presence *presence)
{
    Presence **link = &everyone;
    while (*link != presence)
        link = &(*link)->next;
    *link = presence->next;
}

void presence_note_work_ended(void)
{
    epoch++;
}

CUresult presence_note_question(void)
{
    questions++;
    return CUDA_ERROR_NOT_READY;
}

/* Its folder has a link from each thread's, and the usual two. */
static size_t threads_of_process(void)
{
    struct stat status;
    return stat("/proc/self/task", &status) ? 0 : status.st_nlink - 2;
}

static Situation look(uint64_t paused_at)
{
    LOCKED;
    epoch += paused_at && !own_worker->paused_at;
    own_worker->paused_at = paused_at;
    Situation situation = {epoch, questions, .is_still = !paused_at || paused_at == epoch};
    size_t threads = 0;
    for (const Presence *other = everyone; other; other = other->next, threads++) {
        bool waits =
            other->awaited ? !other->awaited->done : other->stream && !other->stream->first;
        situation.host_waits |= waits && !other->stream;
        if (waits || other == own_worker)
            continue;
        situation.others_run |= other->stream && !other->paused_at;
        situation.is_still &= paused_at && other->paused_at == epoch;
    }
    situation.is_still = situation.is_still && threads == threads_of_process();
    return situation;
}

static MemoryOwner owner_of(uint64_t address)
{
    LOCKED;
    const Allocation *allocation = allocation_find(address);
    if (!allocation || allocation->kind == ALLOCATED_DEVICE)
        return OWNED_BY_DEVICE;
    return allocation->kind == REGISTERED_HOST ? OWNED_BY_ANYONE : OWNED_BY_HOST;
}

const Surroundings driver_surroundings = {look, owner_of};
