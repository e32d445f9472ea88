/* A thread that calls the driver may hold a lock that the GIL's owner is waiting for. So another
   thread takes the GIL, and this one gives up waiting in time. */
#include "agent/launch/census.h"

#include "agent/host/place_table.h"
#include "agent/host/python_api.h"
#include "agent/journal.h"
#include "agent/ranges.h"
#include "agent/session.h"
#include "base/threads.h"
#include "record/tensors.h"

#include <time.h>

enum {
    MOST_CENSUSES = 64,
    PATIENCE_SECONDS = 5
};

static void (*_Atomic list_tensors)(bool is_whole);
static _Atomic unsigned taken;
static atomic_bool is_busy;
static _Atomic uint64_t held_at; /* 1 + the last launch while a thread waits, or else 0 */

static void *answer(void *is_whole)
{
    void (*callback)(bool) = list_tensors;
    if (callback && Py_IsInitialized())
        callback(is_whole);
    is_busy = false;
    return NULL;
}

bool census_take(uint64_t launch, bool is_whole)
{
    if (!list_tensors || taken >= MOST_CENSUSES)
        return true;
    if (PyGILState_Check() || atomic_exchange(&is_busy, true))
        return false;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    pthread_t thread;
    taken++;
    held_at = launch + 1;
    if (start_unseen_thread(&thread, answer, is_whole ? &taken : NULL)) {
        is_busy = false;
    } else if (pthread_timedjoin_np(thread, NULL, &deadline)) {
        pthread_detach(thread);
        taken = MOST_CENSUSES; /* the next would wait as long */
    }
    held_at = 0;
    return true;
}

/* Null ends the watch. True if kernels have sent events, so that a last census may be of use. */
FOR_PYTHON bool cuWarpsanWatchTensors(void (*callback)(bool))
{
    list_tensors = callback;
    return session_has_begun() && journal_is_kept() && session_has_events();
}

FOR_PYTHON bool cuWarpsanIsOnDevice(uint64_t address)
{
    return ranges_may_hold(address);
}

FOR_PYTHON EntryId cuWarpsanText(const char *text)
{
    return place_text(text);
}

FOR_PYTHON void cuWarpsanAddCensus(const TensorRecord *tensors, uint64_t count)
{
    CensusEntry *entry = count ? place_append(sizeof *entry + count * sizeof *tensors) : NULL;
    if (!entry)
        return;
    entry->count = count;
    memcpy(entry->tensors, tensors, count * sizeof *tensors);
    uint64_t held = held_at;
    journal_write(&(Note){.kind = NOTE_CENSUS,
                          .launch = held ? held - 1 : session_process()->launches,
                          .source = place_publish(&entry->entry, ENTRY_CENSUS)});
}
