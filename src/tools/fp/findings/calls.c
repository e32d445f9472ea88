#include "tools/fp/findings/calls.h"

#include "report/collect/source/stack_entries.h"

#include <fnmatch.h>

enum {
    KNOWN_STACKS = 1 << 12
};

typedef struct {
    EntryId file; /* or object */
    uint32_t line;
    uint64_t offset;
} Caller;

typedef struct {
    EntryId stack, module;
    bool by_library;
    Caller caller; /* the innermost of the user's, if there is one */
} Call;

struct Calls {
    const Reading *reading;
    Call known[KNOWN_STACKS];
};

Calls *calls_open(const Reading *reading)
{
    Calls *calls = NEW(reading->scratch, Calls, 1);
    calls->reading = reading;
    return calls;
}

static bool is_named(const char *path, const char *pattern)
{
    return path && !fnmatch(pattern, path, FNM_EXTMATCH);
}

static void read_native(Job *job, const LogHeader *log, EntryId id, Call *call)
{
    size_t size;
    const NativeFramesEntry *entry = log_entry(log, id, ENTRY_NATIVE_FRAMES, sizeof *entry, &size);
    for (size_t i = 0; entry && i < MIN(entry->count, (size - sizeof *entry) / sizeof(NativeFrame));
         i++) {
        NativeFrame frame = entry->frames[i];
        const char *path = read_text(job, log, frame.object);
        if (is_named(path, "*/lib@(cuda.|cudart|warpsan-|ffi)*"))
            continue;
        if (!is_named(path, "@(*/@(site|dist)-packages/*|*/lib@(cu|nccl|npp|nv)*([!/]).so*)")) {
            call->caller = (Caller){frame.object, 0, frame.address};
            return;
        }
        call->by_library = true;
    }
}

/* Gives the user's frame, with no file if there is none. */
static Caller read_python(Job *job, const LogHeader *log, EntryId id, bool *by_library)
{
    size_t size;
    const PythonFramesEntry *entry = log_entry(log, id, ENTRY_PYTHON_FRAMES, sizeof *entry, &size);
    for (size_t i = 0; entry && i < MIN(entry->count, (size - sizeof *entry) / sizeof(PythonFrame));
         i++) {
        PythonFrame frame = entry->frames[i];
        if (source_is_users((SourceLine){read_text(job, log, frame.file)}))
            return (Caller){frame.file, frame.line, frame.offset};
        *by_library = true;
    }
    return (Caller){0};
}

static Call call_at(Calls *calls, HostPlace place)
{
    Call *call = &calls->known[place.stack % KNOWN_STACKS];
    if (call->stack == place.stack)
        return *call;
    Job job = {0};
    const LogHeader *log = calls->reading->log;
    StackParts parts = read_stack(log, place.stack), forward = read_stack(log, parts.forward);
    *call = (Call){place.stack, parts.module ? parts.module : forward.module};
    read_native(&job, log, parts.native, call);
    const EntryId frames[] = {forward.python, parts.python, parts.backward_call};
    Caller caller = {0};
    for (size_t i = 0; i < COUNT(frames) && !caller.file; i++)
        if (frames[i])
            caller = call->caller = read_python(&job, log, frames[i], &call->by_library);
    job_release(&job);
    return *call;
}

bool calls_by_library(Calls *calls, HostPlace place)
{
    return call_at(calls, place).by_library;
}

bool calls_in_library(Calls *calls, HostPlace place, Code *code, uint32_t site)
{
    SourceLine own = code_source(calls->reading->job, calls->reading->log, code, site);
    return own.file ? !source_is_users(own) : calls_by_library(calls, place);
}

bool calls_are_one(Calls *calls, HostPlace a, HostPlace b)
{
    Caller first = call_at(calls, a).caller, second = call_at(calls, b).caller;
    return first.file == second.file && first.line == second.line && first.offset == second.offset;
}

bool calls_share_module(Calls *calls, HostPlace a, HostPlace b)
{
    return call_at(calls, a).module == call_at(calls, b).module;
}
