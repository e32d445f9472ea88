#include "report/origins.h"

#include "report/stack_entries.h"

#include <fnmatch.h>

typedef struct {
    Job *job;
    const LogHeader *log;
    Does does;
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

/* By Inductor's and XLA's names. Unknown stands for what makes a NaN or Inf of ordinary values. */
static const char *const operations[] = {
    [DOES_UNKNOWN] = "@(div*|reciprocal|log|log[-12]*|*sqrt|pow*|exp|exp[2mo]*|acos*|asin|atanh)",
    [DOES_ADD] = "@(add|sub*|sum|mean|reduce|cumsum)",
    [DOES_MULTIPLY] = "@(mul*|pow*|prod|fma|dot|*mm)",
    [DOES_DIVIDE] = "@(div*|reciprocal|mean|sigmoid|logistic)",
    [DOES_ROOT] = "@(*sqrt|pow*)",
    [DOES_LOG] = "@(log|log[-12]*|pow*)",
    [DOES_EXP] = "@(exp|exp[2mo]*|pow*|sigmoid|logistic|sinh|cosh)",
    [DOES_CONVERT] = "convert*",
    [DOES_SELECT] = "@(where|select|clamp*|relu|?(a)m@(ax|in)*)",
    [DOES_COMPARE] = "@(compare|eq|ne|[lg][te]|is@(nan|inf|-finite)|clamp*|relu|?(a)m@(ax|in)*)",
    [DOES_STORE] = "",
};

/* A fused kernel has many operations. This takes the first that could have made the instruction,
   else the first risky one, else the last, whose result it stores. */
static Origin choose_operation(Reader r, const OriginEntry *entry, size_t size)
{
    size_t stated = entry->count, room = (size - sizeof *entry) / sizeof(OriginOperation);
    OriginOperation chosen = {0};
    bool is_risky = false;
    for (size_t i = 0; i < MIN(stated, room); i++) {
        OriginOperation operation = entry->operations[i];
        const char *name = read_text(r.job, r.log, operation.name);
        bool fits = name && !fnmatch(operations[r.does], name, FNM_EXTMATCH);
        if (fits || !is_risky)
            chosen = operation;
        if (fits)
            break;
        is_risky |=
            name && r.does != DOES_STORE && !fnmatch(operations[DOES_UNKNOWN], name, FNM_EXTMATCH);
    }
    return (Origin){{read_text(r.job, r.log, chosen.file), chosen.line},
                    read_text(r.job, r.log, chosen.module)};
}

/* A generated file's functions call one another, and only the innermost launches. */
static bool launches_from(const LogHeader *log, const OriginEntry *entry, const HostFrames *python)
{
    VEC_EACH (frame, python) {
        if (text_is(log, entry->name, frame->source.file))
            return frame->source.line >= entry->first_line &&
                   frame->source.line <= entry->last_line;
    }
    return false;
}

/* Kernels of one name, and generated files, may serve several functions. A wrong line is worse than
   none. */
typedef struct {
    Origin origin;
    bool voted, disputed;
} Vote;

static void cast_vote(Vote *vote, Origin origin)
{
    vote->disputed |= vote->voted && !same_line(vote->origin.source, origin.source);
    const char *module = vote->origin.module;
    if (vote->voted && (!module || !origin.module || strcmp(module, origin.module) != 0))
        origin.module = NULL;
    vote->voted = true;
    vote->origin = origin;
}

Origin origin_find(Job *job, const LogHeader *log, EntryId origins, const char *kernel,
                   const HostFrames *python, Does does)
{
    Reader reader = {job, log, does};
    size_t size;
    const OriginsEntry *head = log_entry(log, origins, ENTRY_ORIGINS, sizeof *head, &size);
    SourceLine called_at = first_users_line(python);
    Vote compiled_here = {0}, anywhere = {0};
    const OriginEntry *entry;
    for (EntryId id = head ? head->latest : 0, previous;
         (entry = log_entry(log, id, ENTRY_ORIGIN, sizeof *entry, &size));
         previous = entry->previous, id = previous < id ? previous : 0) {
        bool is_generated_line = launches_from(log, entry, python);
        if (!is_generated_line && !text_is(log, entry->name, kernel))
            continue;
        Origin origin = choose_operation(reader, entry, size);
        SourceLine compiled_at = read_python_line(job, log, entry->compiled_at);
        /* A library's function is compiled at its first call, and then serves every line. */
        if (!is_generated_line && same_line(origin.source, compiled_at))
            origin.source = called_at;
        cast_vote(&anywhere, origin);
        if (same_line(compiled_at, called_at))
            cast_vote(&compiled_here, origin);
    }
    const Vote *vote = compiled_here.voted ? &compiled_here : &anywhere;
    return vote->disputed ? (Origin){0} : vote->origin;
}
