#include "report/collect/source/generated.h"

#include "report/collect/source/stack_entries.h"

#include <fnmatch.h>

typedef struct {
    Job *job;
    const LogHeader *log;
    unsigned kernel_line;
    Does does;
} Reader;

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

/* How well an operation explains an instruction. */
typedef enum {
    FIT_NONE,
    FIT_RISKY,
    FIT_KIND
} Fit;

static Fit fit_of(Reader r, MappedOperation operation)
{
    const char *name = read_text(r.job, r.log, operation.name);
    if (!name || r.does == DOES_STORE)
        return FIT_NONE;
    if (r.does != DOES_UNKNOWN && !fnmatch(operations[r.does], name, FNM_EXTMATCH))
        return FIT_KIND;
    return fnmatch(operations[DOES_UNKNOWN], name, FNM_EXTMATCH) ? FIT_NONE : FIT_RISKY;
}

/* Other kinds of instruction are also steps of any function. */
static bool tells_operation(Does does)
{
    return does == DOES_DIVIDE || does == DOES_ROOT || does == DOES_LOG || does == DOES_EXP;
}

static Original original_of(Reader r, MappedOperation operation)
{
    return (Original){.source = {read_text(r.job, r.log, operation.file), operation.line},
                      .module = read_text(r.job, r.log, operation.module)};
}

/* Of the operations of a kernel's line, or with 0 of the whole kernel, this takes the first that
   could have made the instruction, else the first risky one, else the last, whose result is stored.
 */
static Original choose_among(Reader r, const SourceMapEntry *entry, size_t count,
                             unsigned kernel_line)
{
    MappedOperation chosen = {0};
    Fit best = FIT_NONE;
    for (size_t i = 0; i < count; i++) {
        MappedOperation operation = entry->operations[i];
        if (operation.kernel_line != kernel_line)
            continue;
        Fit fit = fit_of(r, operation);
        if (fit > best || best == FIT_NONE) {
            chosen = operation;
            best = fit;
        }
    }
    Original original = original_of(r, chosen);
    bool is_told = best == FIT_KIND && tells_operation(r.does), is_only = is_told;
    for (size_t i = 0; i < count && !original.is_guessed; i++) {
        MappedOperation other = entry->operations[i];
        if (other.kernel_line == kernel_line && (!is_told || fit_of(r, other) == FIT_KIND))
            original.is_guessed = !same_line(original.source, original_of(r, other).source);
        is_only &= other.kernel_line != kernel_line || other.name == chosen.name ||
                   fit_of(r, other) != FIT_KIND;
    }
    if (is_only && !original.is_guessed)
        original.op = read_text(r.job, r.log, chosen.name);
    return original;
}

static Original choose_operation(Reader r, const SourceMapEntry *entry, size_t size)
{
    size_t stated = entry->count, room = (size - sizeof *entry) / sizeof(MappedOperation);
    Original original = choose_among(r, entry, MIN(stated, room), r.kernel_line);
    return original.source.file ? original : choose_among(r, entry, MIN(stated, room), 0);
}

/* A generated file's functions call one another, and only the innermost launches. */
static bool launches_from(const LogHeader *log, const SourceMapEntry *entry,
                          const HostFrames *python)
{
    VEC_EACH (frame, python) {
        if (text_is(log, entry->name, frame->source.file))
            return frame->source.line >= entry->first_line &&
                   frame->source.line <= entry->last_line;
    }
    return false;
}

/* XLA has longer names than JAX for some. */
static const char *jax_primitive(const char *opcode)
{
    static const char *const names[][2] = {{"divide", "div"},
                                           {"exponential", "exp"},
                                           {"power", "pow"},
                                           {"log-plus-one", "log1p"},
                                           {"exponential-minus-one", "expm1"}};
    for (size_t i = 0; i < COUNT(names); i++)
        if (!strcmp(opcode, names[i][0]))
            return names[i][1];
    return opcode;
}

/* Kernels of one name, and generated files, may serve several functions. A wrong line is worse than
   none. */
typedef struct {
    Original original;
    bool voted, disputed;
} Vote;

static void cast_vote(Vote *vote, Original original)
{
    vote->disputed |= vote->voted && !same_line(vote->original.source, original.source);
    const char *module = vote->original.module;
    if (vote->voted && (!module || !original.module || strcmp(module, original.module) != 0))
        original.module = NULL;
    const char *op = vote->original.op;
    if (vote->voted && (!op || !original.op || strcmp(op, original.op) != 0))
        original.op = NULL;
    original.is_guessed |= vote->original.is_guessed;
    vote->voted = true;
    vote->original = original;
}

Original original_find(Job *job, const LogHeader *log, EntryId source_maps, const char *kernel,
                       const HostFrames *python, unsigned kernel_line, Does does)
{
    Reader reader = {job, log, kernel_line, does};
    size_t size;
    const SourceMapsEntry *head =
        log_entry(log, source_maps, ENTRY_SOURCE_MAPS, sizeof *head, &size);
    SourceLine called_at = first_users_line(python);
    Vote compiled_here = {0}, anywhere = {0};
    const SourceMapEntry *entry;
    for (EntryId id = head ? head->latest : 0, previous;
         (entry = log_entry(log, id, ENTRY_SOURCE_MAP, sizeof *entry, &size));
         previous = entry->previous, id = previous < id ? previous : 0) {
        bool is_generated_line = launches_from(log, entry, python);
        if (!is_generated_line && !text_is(log, entry->name, kernel))
            continue;
        Original original = choose_operation(reader, entry, size);
        if (original.op)
            original.op = is_generated_line ? job_format(job, "aten::%s", original.op)
                                            : jax_primitive(original.op);
        SourceLine compiled_at = read_python_line(job, log, entry->compiled_at);
        /* A library's function is compiled at its first call, and then serves every line. */
        if (!is_generated_line && same_line(original.source, compiled_at))
            original.source = called_at;
        cast_vote(&anywhere, original);
        if (same_line(compiled_at, called_at))
            cast_vote(&compiled_here, original);
    }
    const Vote *vote = compiled_here.voted ? &compiled_here : &anywhere;
    return vote->disputed ? (Original){0} : vote->original;
}
