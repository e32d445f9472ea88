/* The command that merges saved reports and renders them. */
#include "base/batch.h"
#include "base/text_file.h"
#include "cli/cli.h"
#include "cli/commands/command.h"
#include "cli/forms.h"
#include "report/document/coverage.h"
#include "report/document/excerpts.h"
#include "report/document/merge/merge.h"
#include "report/document/tools.h"
#include "report/document/validate/saved.h"
#include "report/render/terminal.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Files are parsed side by side, as many at once as stay below these. */
enum {
    BATCH_FILES = 64,
    BATCH_BYTES = 16 << 20
};

typedef struct {
    const char *path;
    struct stat status;
    bool is_left_out;
    const char *run, *part_of;
    Job job;
    json_t *document;
} Input;

typedef struct {
    Job *job;
    const Suppressions *suppressions;
    Input *inputs;
    size_t count;
    const Input *first;
    bool has_unchecked; /* in one of them nothing was checked */
} Inputs;

static int by_file(const void *left, const void *right)
{
    const Input *a = *(Input *const *)left, *b = *(Input *const *)right;
    const uint64_t keys[][2] = {{a->status.st_dev, b->status.st_dev},
                                {a->status.st_ino, b->status.st_ino},
                                {(uintptr_t)a, (uintptr_t)b}};
    size_t i = 0;
    while (i + 1 < COUNT(keys) && keys[i][0] == keys[i][1])
        i++;
    return (keys[i][0] > keys[i][1]) - (keys[i][0] < keys[i][1]);
}

/* Two patterns of the shell may name one file. */
static Inputs list_inputs(Job *job, char **paths)
{
    size_t count = 0;
    while (paths[count])
        count++;
    Input *inputs = NEW(job, Input, count), **sorted = NEW(job, Input *, count);
    for (size_t i = 0; i < count; i++) {
        *(sorted[i] = &inputs[i]) = (Input){paths[i]};
        if (stat(paths[i], &inputs[i].status))
            WRONG_CALL(job, "cannot read %.160s: %s", paths[i], strerror(errno));
    }
    qsort(sorted, count, sizeof(Input *), by_file);
    for (size_t i = 1; i < count; i++)
        sorted[i]->is_left_out = sorted[i]->status.st_dev == sorted[i - 1]->status.st_dev &&
                                 sorted[i]->status.st_ino == sorted[i - 1]->status.st_ino;
    return (Inputs){job, NULL, inputs, count};
}

static void load(Job *job, void *argument)
{
    Input *input = argument;
    Bytes text;
    int error = text_file_read(job, input->path, LARGEST_SAVED_REPORT, &text);
    if (error == EFBIG)
        fail(job, REASON_TOO_LARGE, "it is larger than the limit of %d MiB",
             LARGEST_SAVED_REPORT >> 20);
    if (error)
        fail(job, REASON_INTERNAL, "%s", strerror(error));
    input->document = document_read(job, text);
}

static void load_one(void *inputs, size_t number)
{
    Input *input = (Input *)inputs + number;
    if (!input->is_left_out)
        job_try(&input->job, load, input);
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b && !strcmp(a, b);
}

static void check(Inputs *all, const Input *input)
{
    if (input->job.failure.reason) {
        complain("cannot read %.400s: %s", input->path, input->job.failure.message);
        exit(EXIT_WRONG_CALL);
    }
    const char *tool = field_text(input->document, "tool");
    if (all->first && !field_equals(all->first->document, "tool", tool))
        WRONG_CALL(all->job,
                   "%.70s is a report of %.16s and %.70s one of %.16s; merge each tool's "
                   "by themselves",
                   all->first->path, field_text(all->first->document, "tool"), input->path, tool);
    if (all->first && is_measurement(input->document))
        WRONG_CALL(all->job, "reports of %s measure one device each, and are not merged", tool);
    all->first = all->first ? all->first : input;
}

static void add(Inputs *all, Input *input, Merger *merger)
{
    json_t *document = input->document;
    const char *run = field_text(document, "run"), *part_of = field_text(document, "part_of");
    input->run = run ? job_format(all->job, "%s", run) : NULL;
    input->part_of = part_of ? job_format(all->job, "%s", part_of) : NULL;
    all->has_unchecked |= !coverage_has_checked_launch(json_object_get(document, "coverage"));
    suppressions_drop(&input->job, all->suppressions, document);
    excerpts_add(document, true);
    if (all->count > 1)
        merger_add(merger, document, input->path);
}

/* Gives how many were read. With a single one, nothing is merged. */
static size_t merge_all(Inputs *all, Merger *merger)
{
    size_t read = 0;
    all->first = NULL;
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        for (off_t bytes = 0; end < MIN(all->count, first + BATCH_FILES) && bytes < BATCH_BYTES;)
            bytes += all->inputs[end++].status.st_size;
        progress_show("warpsan: report %zu of %zu", first + 1, all->count);
        batch_run(end - first, load_one, all->inputs + first);
        progress_clear();
        for (Input *input = all->inputs + first; input < all->inputs + end; input++) {
            if (input->is_left_out)
                continue;
            check(all, input);
            read++;
            if (!is_measurement(input->document))
                add(all, input, merger);
            if (input == all->first) /* it may be the only one */
                job_json(all->job, json_incref(input->document));
            job_release(&input->job);
        }
    }
    return read;
}

/* The report of a whole run holds those of its ranks. False if no such pair was given. */
static bool leave_out_parts(const Inputs *all)
{
    bool any = false;
    for (const Input *whole = all->inputs; whole < all->inputs + all->count; whole++)
        for (Input *part = all->inputs; whole->run && part < all->inputs + all->count; part++)
            if (part != whole && !whole->part_of && is_same_text(part->part_of, whole->run))
                any = part->is_left_out = true;
    return any;
}

static json_t *read_all(Inputs *all)
{
    Merger *merger = merger_open(all->job);
    size_t read = merge_all(all, merger);
    if (leave_out_parts(all))
        read = merge_all(all, merger = merger_open(all->job));
    if (!all->first)
        WRONG_CALL(all->job, "report needs a saved report to read; see warpsan --help");
    return read > 1 ? merger_close(merger) : all->first->document;
}

/* Ranks that one input lacks may have come with another. */
static void judge_as_whole_job(Job *job, json_t *document, bool has_idle_input)
{
    const json_t *ranks = json_object_get(document, "ranks");
    unsigned lapses = lapses_stated(document) & ~(unsigned)LAPSE_MISSING_RANKS;
    ranks_state_missing(job, document);
    if (field_length(ranks, "missing"))
        lapses |= LAPSE_MISSING_RANKS;
    if ((has_idle_input || field_length(ranks, "unchecked")) && !(lapses & LAPSE_NOTHING_CHECKED))
        lapses |= LAPSE_IDLE_PARTS;
    lapses_state(document, lapses);
}

static int merge_and_render(Job *job, Options *options)
{
    Inputs all = list_inputs(job, options->command);
    all.suppressions =
        suppressions_read(job, options->suppressions.items, options->suppressions.count);
    Forms forms = forms_open(job, options, (JobRank){0});
    json_t *document = read_all(&all);
    if (!is_measurement(document)) {
        if (options->settings.backtrace)
            field_set(document, "backtrace", json_true());
        judge_as_whole_job(job, document, all.has_unchecked);
        suppressions_remark_on_unused(job, all.suppressions, document);
        sections_finish(job, document);
    }

    bool saved = forms_save(job, &forms, document);
    forms_write_text(job, options, document, stdout);
    if (fflush(stdout) || ferror(stdout))
        WRONG_CALL(job, "cannot write the report: %s", strerror(errno));
    if (options->error_exitcode && forms_fail(document))
        return (int)options->error_exitcode;
    return saved ? 0 : EXIT_WRONG_CALL;
}

const Command report_command = {
    "report",
    "REPORT.json...",
    "merge saved reports and render them",
    NULL,
    "--json, --html, --sarif, --log-file, --error-exitcode, --print-limit, --show-notes,\n"
    "  --backtrace, --suppressions and --gen-suppressions",
    sizeof(Options),
    merge_and_render};
