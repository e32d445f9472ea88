#include "report/collect/source/stacks.h"

#include "base/demangle.h"
#include "base/hash.h"
#include "cubin/gcc.h"
#include "report/collect/source/lines.h"
#include "report/collect/source/operators.h"
#include "report/collect/source/stack_entries.h"
#include "report/document/callers.h"

enum {
    BUCKETS = 4096
};

/* What a stack and a kernel decide. Its `source` is never the kernel's own line. */
typedef struct Described {
    struct Described *next;
    EntryId stack;
    const char *kernel;
    unsigned generated_line;
    Does does;
    HostCall call;
} Described;

struct Stacks {
    Job *job;
    const LogHeader *log;
    bool whole;
    Symbols *symbols;
    Operators operators;
    Described *buckets[BUCKETS];
};

Stacks *stacks_open(Job *job, const LogHeader *log)
{
    Stacks *stacks = NEW(job, Stacks, 1);
    stacks->job = job;
    stacks->log = log;
    stacks->whole = load_le(&log->settings.backtrace, 1);
    stacks->symbols = symbols_open(job);
    return stacks;
}

void stacks_forget(Stacks *stacks)
{
    memset(stacks->buckets, 0, sizeof stacks->buckets);
}

void stacks_close(Stacks *stacks)
{
    symbols_close(stacks->symbols);
}

/* Gives the caller's line. */
static SourceLine add_native(Stacks *s, EntryId id, const char *kernel, HostCall *call)
{
    HostFrames native = {0};
    read_native_frames(s->job, s->log, id, s->symbols, &native);
    call->op = operators_find(s->job, &s->operators, &native);
    size_t first = first_caller(&native, *kernel ? demangle(s->job, kernel) : NULL);
    size_t own = nearest_own_caller(&native, first);
    if (first)
        call->callee = native.items[first - 1];
    for (size_t i = first; i < native.count; i++)
        if (s->whole || i == own)
            *VEC_ADD(s->job, &call->stack) = native.items[i];
    return own < native.count ? native.items[own].source : (SourceLine){0};
}

/* Gives the user's line. A program that has none is a command line or an installed package. */
static SourceLine add_python(const Stacks *s, const HostFrames *python, HostFrames *stack)
{
    SourceLine own = first_users_line(python);
    VEC_EACH (frame, python) {
        if (s->whole || !own.file || source_is_users(frame->source))
            *VEC_ADD(s->job, stack) = *frame;
    }
    VEC_EACH (frame, python) {
        if (!own.file && frame->source.file && !strcmp(frame->source.file, "<string>"))
            own = frame->source;
    }
    return own.file || !python->count ? own : python->items[0].source;
}

/* Compiled code knows its modules from the one that was compiled, and the frames give that one. */
static const char *module_path(Job *job, const char *called, const char *within)
{
    bool is_model = called && *called == MODEL_MARK;
    if (!within)
        return is_model ? called + 1 : called;
    return called && !is_model ? job_format(job, "%s.%s", called, within) : within;
}

static HostCall describe(Stacks *s, EntryId id, const char *kernel, unsigned generated_line,
                         Does does)
{
    StackParts parts = read_stack(s->log, id), forward = read_stack(s->log, parts.forward);
    HostFrames python = {0};
    read_python_frames(s->job, s->log, parts.python, &python);
    read_python_frames(s->job, s->log, parts.backward_call, &python);
    HostCall call = {.forward = read_python_line(s->job, s->log, forward.python),
                     .module =
                         read_text(s->job, s->log, parts.module ? parts.module : forward.module)};
    SourceLine caller = add_native(s, parts.native, kernel, &call);
    call.source = add_python(s, &python, &call.stack);
    if (!call.source.file && (!*kernel || gcc_is_region(kernel))) /* the directive's line */
        call.source = caller;

    Original original =
        original_find(s->job, s->log, parts.source_maps, kernel, &python, generated_line, does);
    if (original.source.file)
        call.source = original.source;
    if (original.source.file && parts.forward)
        call.forward = original.source;
    if (original.op)
        call.op = original.op;
    call.is_guessed = original.source.file && original.is_guessed;
    call.module = module_path(s->job, call.module, original.module);
    return call;
}

const char *stacks_module(const Stacks *stacks, Job *job, HostPlace place, const char *kernel)
{
    const LogHeader *log = stacks->log;
    StackParts parts = read_stack(log, place.stack), forward = read_stack(log, parts.forward);
    HostFrames python = {0};
    if (parts.source_maps)
        read_python_frames(job, log, parts.python, &python);
    Original original =
        original_find(job, log, parts.source_maps, kernel, &python, 0, DOES_UNKNOWN);
    return module_path(job, read_text(job, log, parts.module ? parts.module : forward.module),
                       original.module);
}

/* GCC names a kernel's file as its command line did, and the host's with the folder. */
static SourceLine completed(SourceLine source, const char *host_file)
{
    if (!source.file || !host_file || *source.file == '/')
        return source;
    size_t length = strlen(source.file), whole = strlen(host_file);
    if (whole > length && host_file[whole - length - 1] == '/' &&
        !strcmp(host_file + whole - length, source.file))
        source.file = host_file;
    return source;
}

HostCall stacks_describe(Stacks *stacks, HostPlace place, const char *kernel, SourceLine in_kernel)
{
    return stacks_describe_doing(stacks, place, kernel, in_kernel, DOES_UNKNOWN);
}

HostCall stacks_describe_doing(Stacks *stacks, HostPlace place, const char *kernel,
                               SourceLine in_kernel, Does does)
{
    kernel = kernel ? kernel : "";
    unsigned generated_line = source_is_inductors(in_kernel) ? in_kernel.line : 0;
    uint64_t hash = hash_text(kernel, place.stack + generated_line);
    Described **bucket = &stacks->buckets[hash % BUCKETS], *known = *bucket;
    while (known && (known->stack != place.stack || known->does != does ||
                     known->generated_line != generated_line || strcmp(known->kernel, kernel) != 0))
        known = known->next;
    if (!known) {
        known = NEW(stacks->job, Described, 1);
        *known = (Described){*bucket,
                             place.stack,
                             job_format(stacks->job, "%s", kernel),
                             generated_line,
                             does,
                             describe(stacks, place.stack, kernel, generated_line, does)};
        *bucket = known;
    }
    HostCall call = known->call;
    if (source_is_users(in_kernel) || !call.source.file) {
        call.source = completed(in_kernel, call.source.file);
        call.is_guessed = false;
    }
    call.step = place.step;
    return call;
}
