#include "report/document/validate/saved.h"

#include "tools/diverge/report/branches.h"
#include "report/collect/coverage.h"
#include "report/document/excerpts.h"
#include "report/render/text/measurements.h"
#include "report/document/ranks.h"
#include "report/document/validate/schema.h"
#include "report/document/validate/saved_finding.h"
#include "tools/fence/report/series.h"

#include <stdlib.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Before the parser, so that no memory is spent on what will be refused. */
static void check_shape(Job *job, Bytes text)
{
    size_t depth = 0, items[DEEPEST_SAVED_REPORT + 1] = {0};
    bool is_quoted = false;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte == '"') {
            is_quoted = !is_quoted;
        } else if (is_quoted) {
            i += byte == '\\';
        } else if (byte == '[' || byte == '{') {
            if (++depth > DEEPEST_SAVED_REPORT)
                fail(job, REASON_TOO_LARGE, "it is nested deeper than the limit of %d levels",
                     DEEPEST_SAVED_REPORT);
            items[depth] = 1;
        } else if (byte == ']' || byte == '}') {
            depth -= depth > 0;
        } else if (byte == ',' && depth && ++items[depth] > MOST_SAVED_ITEMS) {
            fail(job, REASON_TOO_LARGE, "a list in it has more items than the limit of %d",
                 MOST_SAVED_ITEMS);
        }
    }
}

static void check_schema(Job *job, const json_t *root)
{
    const json_t *schema = json_object_get(root, "schema");
    if (!schema)
        fail(job, REASON_DAMAGED_IMAGE, "it is no report of warpsan, since it has no `schema`");
    if (json_integer_value(schema) < 1)
        fail(job, REASON_DAMAGED_IMAGE, "`schema` must hold a whole number, such as 1");
    if (json_integer_value(schema) > REPORT_SCHEMA)
        fail(job, REASON_DAMAGED_IMAGE,
             "it has schema %lld, from a newer warpsan; version " WARPSAN_VERSION
             " reads schema %d",
             json_integer_value(schema), REPORT_SCHEMA);
}

static void read_ranks(Job *job, const json_t *root, Report *report)
{
    const json_t *object = saved_object(job, root, "ranks");
    report->ranks =
        (Ranks){saved_number(job, object, "size"), saved_ranks(job, object, "reported"),
                saved_ranks(job, object, "cut_off"), saved_ranks(job, object, "unchecked")};
    if (report->ranks.size > MOST_RANKS)
        fail(job, REASON_TOO_LARGE, "its job has more ranks than the limit of %d", MOST_RANKS);
    report->run = saved_text(job, root, "run");
    report->part_of = saved_text(job, root, "part_of");
}

static void read_findings(Job *job, const json_t *root, Report *report)
{
    json_t *list = saved_objects(job, root, "findings", MOST_SAVED_ITEMS);
    if (!list)
        fail(job, REASON_DAMAGED_IMAGE, "it has no `findings`");
    bool has_two_processes = false;
    report->findings.items = NEW(job, Finding, report->findings.capacity = json_array_size(list));
    EACH_ITEM (item, list) {
        Finding finding = finding_read(job, item);
        if (finding.cause > json_array_size(list) || finding.cause == report->findings.count + 1)
            fail(job, REASON_DAMAGED_IMAGE, "a `cause` names no other finding");
        *VEC_ADD(job, &report->findings) = finding;
        has_two_processes |= finding.pid != report->findings.items->pid;
    }
    report->processes = MAX(saved_number(job, root, "processes"), 2U * has_two_processes);
}

static FlowStep read_step(Job *job, const json_t *object)
{
    FlowStep step = {
        saved_needed_text(job, object, "what"),     saved_needed_text(job, object, "kernel"),
        saved_needed_text(job, object, "format"),   saved_needed_text(job, object, "instruction"),
        saved_count(job, object, "launch"),         saved_source(job, object),
        .result = saved_text(job, object, "result")};
    EACH_ITEM (operand, saved_list(job, object, "operands", MOST_SAVED_PARTS))
        *VEC_ADD(job, &step.operands) = item_text(job, operand, "operands");
    return step;
}

static Histogram read_histogram(Job *job, const json_t *object)
{
    Histogram histogram = {
        saved_needed_text(job, object, "kernel"), saved_needed_text(job, object, "format"),
        saved_count(job, object, "zeros"), saved_count(job, object, "subnormals"),
        saved_count(job, object, "nonfinite")};
    EACH_ITEM (pair, saved_list(job, object, "exponents", MOST_SAVED_PARTS)) {
        json_int_t exponent, count;
        if (json_unpack(pair, "[II]", &exponent, &count) || count < 0 ||
            exponent < -MOST_SAVED_PARTS / 2 || exponent >= MOST_SAVED_PARTS / 2)
            fail(job, REASON_DAMAGED_IMAGE, "`exponents` must hold pairs of a power and a count");
        histogram_count(job, &histogram, (int)exponent, (uint64_t)count);
    }
    return histogram;
}

static void read_sources(Job *job, const json_t *root, Report *report)
{
    json_t *files = saved_object(job, root, "sources"), *lines, *text;
    const char *name, *number;
    report->carries_sources = files;
    report->is_saved = true;
    json_object_foreach (files, name, lines) {
        const char *file = job_format(job, "%s", name);
        json_object_foreach (lines, number, text)
            *VEC_ADD(job, &report->sources) = (SavedLine){
                {file, (unsigned)strtoul(number, NULL, 10)}, item_text(job, text, "sources")};
    }
    if (report->sources.count)
        qsort(report->sources.items, report->sources.count, sizeof(SavedLine), saved_lines_compare);
}

static void read_extras(Job *job, json_t *root, const char *known, Report *report)
{
    const char *name;
    json_t *value;
    json_object_foreach (root, name, value) {
        if (!name_is_among(name, known))
            extras_add(job, &report->extras, name, value);
    }
}

static void read_run(Job *job, json_t *root, Report *report)
{
    json_t *words = saved_list(job, root, "command", MOST_SAVED_ITEMS);
    char **command = NEW(job, char *, json_array_size(words) + 1);
    report->command = command;
    EACH_ITEM (word, words)
        *command++ = (char *)item_text(job, word, "command");
    report->checks_results = strcmp(report->tool, "none") != 0;
    report->exit_code = json_is_null(json_object_get(root, "exit_code"))
                            ? -1
                            : (int)(saved_number(job, root, "exit_code") & INT32_MAX);
    report->signal = (int)(saved_number(job, root, "signal") & INT32_MAX);
    report->lapses = lapses_read(job, root);
    report->is_cut_off =
        json_object_get(root, "cut_off") ? saved_flag(job, root, "cut_off") : report->signal != 0;
    report->shows_stacks = saved_flag(job, root, "backtrace");
    report->suppressed = saved_count(job, root, "suppressed");
    EACH_ITEM (remark, saved_list(job, root, "remarks", MOST_SAVED_ITEMS))
        *VEC_ADD(job, &report->remarks) = item_text(job, remark, "remarks");
    read_ranks(job, root, report);
    read_findings(job, root, report);
    EACH_OBJECT (step, job, root, "flow", MOST_SAVED_ITEMS)
        *VEC_ADD(job, &report->flow) = read_step(job, step);
    EACH_OBJECT (histogram, job, root, "histograms", MOST_SAVED_ITEMS)
        *VEC_ADD(job, &report->histograms) = read_histogram(job, histogram);
    read_sources(job, root, report);
    branches_read(job, root, report);
    report->series = series_read(job, saved_object(job, root, "series"));
    read_extras(job, root,
                " schema tool device command exit_code signal coverage remarks findings suppressed "
                "flow histograms incomplete cut_off processes backtrace ranks run part_of sources "
                "branches series incomplete_reasons ",
                report);
}

typedef struct {
    json_t *root;
    Report *report;
    Job *coverage;
} Parsed;

static void read_coverage(Job *job, void *argument)
{
    const Parsed *parsed = argument;
    coverage_read(job, saved_object(job, parsed->root, "coverage"), parsed->report);
}

static void read_document(Job *job, void *argument)
{
    const Parsed *parsed = argument;
    json_t *root = parsed->root;
    Report *report = parsed->report;
    check_schema(job, root);
    *report = (Report){saved_needed_text(job, root, "tool"), saved_text(job, root, "device")};
    if (report_is_measurement(report)) {
        report->command = NEW(job, char *, 1);
        report->gap_names = NEW(job, const char *, 1);
        read_extras(job, root, " schema tool device ", report);
    } else {
        read_run(job, root, report);
        if (!job_try(parsed->coverage, read_coverage, argument))
            fail_with(job, &parsed->coverage->failure);
    }
}

void report_read(Job *job, Job *coverage, Bytes text, Report *report)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (text.size > LARGEST_SAVED_REPORT)
        fail(job, REASON_TOO_LARGE, "it is larger than the limit of %d MiB",
             LARGEST_SAVED_REPORT >> 20);
    if (text.size >= mark && !memcmp(text.data, BYTE_ORDER_MARK, mark))
        text = (Bytes){text.data + mark, text.size - mark};
    if (!text.size)
        fail(job, REASON_DAMAGED_IMAGE, "it is empty");
    check_shape(job, text);
    json_error_t error;
    Parsed parsed = {json_loadb((const char *)text.data, text.size, 0, &error), report, coverage};
    if (!parsed.root)
        fail(job, REASON_DAMAGED_IMAGE, "it is not JSON: line %d: %s", error.line, error.text);
    bool was_read = job_try(job, read_document, &parsed);
    json_decref(parsed.root);
    if (!was_read)
        fail_with(job, &job->failure);
}
