#include "report/origins.h"

#include "report/stack_entries.h"

#include <fnmatch.h>

typedef struct {
    Job *job;
    const LogHeader *log;
} Reader;

static bool same_line(SourceLine a, SourceLine b)
{
    return a.file && b.file && a.line == b.line && !strcmp(a.file, b.file);
}

static bool text_is(const LogHeader *log, EntryId id, const char *text)
{
    size_t size;
    const TextEntry *entry = log_entry(log, id, ENTRY_TEXT, sizeof *entry, &size);
    return entry && text && strlen(text) < size - sizeof *entry &&
           !memcmp(entry->text, text, strlen(text) + 1);
}

/* The operations that make a NaN or Inf of ordinary values, by Inductor's and XLA's names. */
static bool is_risky(const char *name)
{
    static const char *const risky[] = {"div*",           "reciprocal", "log", "log[-12]*",
                                        "*sqrt",          "pow*",       "exp", "exp[2mo]*",
                                        "a[cs][oi][sn]*", "atanh"};
    for (size_t i = 0; name && i < COUNT(risky); i++)
        if (!fnmatch(risky[i], name, 0))
            return true;
    return false;
}

/* A fused kernel has many operations: this takes the first risky one, or else the last. */
static Origin choose_operation(Reader r, const OriginEntry *entry, size_t size)
{
    size_t stated = entry->count, room = (size - sizeof *entry) / sizeof(OriginOperation);
    OriginOperation chosen = {0};
    for (size_t i = 0; i < MIN(stated, room); i++) {
        chosen = entry->operations[i];
        if (is_risky(read_text(r.job, r.log, chosen.name)))
            break;
    }
    return (Origin){{read_text(r.job, r.log, chosen.file), chosen.line},
                    read_text(r.job, r.log, chosen.module)};
}

static bool launches_from(const LogHeader *log, const OriginEntry *entry, const HostFrames *python)
{
    VEC_EACH (frame, python) {
        if (frame->source.line >= entry->first_line && frame->source.line <= entry->last_line &&
            text_is(log, entry->name, frame->source.file))
            return true;
    }
    return false;
}

/* Kernels of one name may come from several programs. A wrong line is worse than none. */
typedef struct {
    Origin origin;
    bool voted, disputed;
} Vote;

static void cast_vote(Vote *vote, Origin origin)
{
    vote->disputed |= vote->voted && !same_line(vote->origin.source, origin.source);
    vote->voted = true;
    vote->origin = origin;
}

Origin origin_find(Job *job, const LogHeader *log, EntryId origins, const char *kernel,
                   const HostFrames *python)
{
    Reader reader = {job, log};
    size_t size;
    const OriginsEntry *head = log_entry(log, origins, ENTRY_ORIGINS, sizeof *head, &size);
    SourceLine called_at = first_users_line(python);
    Vote compiled_here = {0}, anywhere = {0};
    const OriginEntry *entry;
    for (EntryId id = head ? head->latest : 0, previous;
         (entry = log_entry(log, id, ENTRY_ORIGIN, sizeof *entry, &size));
         previous = entry->previous, id = previous < id ? previous : 0) {
        if (launches_from(log, entry, python))
            return choose_operation(reader, entry, size);
        if (!text_is(log, entry->name, kernel))
            continue;
        Origin origin = choose_operation(reader, entry, size);
        SourceLine compiled_at = read_python_line(job, log, entry->compiled_at);
        /* A library's function is compiled at its first call, and then serves every line. */
        if (same_line(origin.source, compiled_at))
            origin.source = called_at;
        cast_vote(&anywhere, origin);
        if (same_line(compiled_at, called_at))
            cast_vote(&compiled_here, origin);
    }
    const Vote *vote = compiled_here.voted ? &compiled_here : &anywhere;
    return vote->disputed ? (Origin){0} : vote->origin;
}
