/* The command that merges saved reports and renders them. */
#include "base/batch.h"
#include "base/text_file.h"
#include "cli/cli.h"
#include "cli/forms.h"
#include "cli/launcher.h"
#include "report/render/text/measurements.h"
#include "report/document/merge/merge.h"
#include "report/document/ranks.h"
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
    Job job, coverage;
    Report report;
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

typedef struct {
    Bytes text;
    Input *input;
} Parse;

static void parse(Job *job, void *argument)
{
    const Parse *work = argument;
    report_read(job, &work->input->coverage, work->text, &work->input->report);
}

static void load(Job *scratch, void *argument)
{
    Input *input = argument;
    Parse work = {.input = input};
    int error = text_file_read(scratch, input->path, LARGEST_SAVED_REPORT, &work.text);
    if (error == EFBIG)
        fail(scratch, REASON_TOO_LARGE, "it is larger than the limit of %d MiB",
             LARGEST_SAVED_REPORT >> 20);
    if (error)
        fail(scratch, REASON_INTERNAL, "%s", strerror(error));
    if (!job_try(&input->job, parse, &work))
        fail_with(scratch, &input->job.failure);
}

static void load_one(void *inputs, size_t number)
{
    Input *input = (Input *)inputs + number;
    Job scratch = {0};
    if (!input->is_left_out)
        job_try(&scratch, load, input);
    input->job.failure = scratch.failure;
    job_release(&scratch);
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b && !strcmp(a, b);
}

static void check(Inputs *all, Input *input)
{
    Report *report = &input->report;
    if (input->job.failure.reason) {
        complain("cannot read %.400s: %s", input->path, input->job.failure.message);
        exit(EXIT_WRONG_CALL);
    }
    if (all->first && strcmp(report->tool, all->first->report.tool) != 0)
        WRONG_CALL(all->job,
                   "%.70s is a report of %.16s and %.70s one of %.16s; merge each tool's "
                   "by themselves",
                   all->first->path, all->first->report.tool, input->path, report->tool);
    if (all->first && report_is_measurement(report))
        WRONG_CALL(all->job, "reports of %s measure one device each, and are not merged",
                   report->tool);
    all->first = all->first ? all->first : input;
    all->has_unchecked |= !report_checked_anything(report) && !report_is_measurement(report);
    input->run = report->run ? job_format(all->job, "%s", report->run) : NULL;
    input->part_of = report->part_of ? job_format(all->job, "%s", report->part_of) : NULL;
    suppressions_drop(&input->job, all->suppressions, report);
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
            if (merger_add(merger, &input->report, input->path))
                job_adopt(all->job, &input->job);
            if (input == all->first) /* it may be the only one */
                job_adopt(all->job, &input->coverage);
            job_release(&input->job);
            job_release(&input->coverage);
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

static Retell *retell_of(const char *name)
{
    for (ToolId tool = 0; tool < TOOL_COUNT; tool++)
        if (!strcmp(name, tool_by_id(tool)->name) && reader_of(tool))
            return reader_of(tool)->retell;
    return NULL;
}

static Report read_all(Inputs *all)
{
    Merger *merger = merger_open(all->job);
    size_t read = merge_all(all, merger);
    if (leave_out_parts(all)) {
        merger_abandon(merger);
        merger = merger_open(all->job);
        read = merge_all(all, merger);
    }
    if (!all->first)
        WRONG_CALL(all->job, "report needs a saved report to read; see warpsan --help");
    if (read > 1)
        return merger_close(merger, retell_of(all->first->report.tool));
    merger_abandon(merger);
    return all->first->report;
}

/* Ranks that one input lacks may have come with another. */
static void judge_as_whole_job(Report *report, bool has_idle_input)
{
    report->ranks.is_for_all = true;
    report->lapses &= ~(unsigned)LAPSE_MISSING_RANKS;
    if (ranks_are_missing(&report->ranks))
        report->lapses |= LAPSE_MISSING_RANKS;
    if ((has_idle_input || report->ranks.unchecked.count) && report_checked_anything(report))
        report->lapses |= LAPSE_IDLE_PARTS;
}

int command_report(Job *job, int argc, char **argv)
{
    Options options = options_read_for_report(job, argc, argv);
    Inputs all = list_inputs(job, options.command);
    all.suppressions =
        suppressions_read(job, options.suppressions.items, options.suppressions.count);
    Forms forms = forms_open(job, &options, (JobRank){0});
    Report report = read_all(&all);
    report.show_notes = options.show_notes;
    report.shows_stacks |= options.settings.backtrace;
    judge_as_whole_job(&report, all.has_unchecked);
    suppressions_remark_on_unused(job, all.suppressions, &report);

    bool saved = forms_save(job, &forms, &report);
    forms_write_text(job, &options, &report, stdout);
    if (fflush(stdout) || ferror(stdout))
        WRONG_CALL(job, "cannot write the report: %s", strerror(errno));
    if (options.error_exitcode && (report_count(&report, SEVERITY_ERROR) || report_lapses(&report)))
        return options.error_exitcode;
    return saved ? 0 : EXIT_WRONG_CALL;
}
