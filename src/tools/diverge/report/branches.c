#include "tools/diverge/report/branches.h"

#include "report/document/validate/saved.h"
#include "report/document/validate/schema.h"

#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>

enum {
    CONTEXT_LINES = 2,
    MARGIN_WIDTH = 46
};

void branch_counts_add(BranchCounts *sum, const BranchCounts *more)
{
    sum->executions += more->executions;
    sum->divergent += more->divergent;
    sum->lanes += more->lanes;
    sum->overhead += more->overhead;
    sum->serialised += more->serialised;
}

static int compare_files(const Branch *a, const Branch *b)
{
    int difference = strcmp(a->kernel, b->kernel);
    return difference
               ? difference
               : strcmp(a->source.file ? a->source.file : "", b->source.file ? b->source.file : "");
}

int branches_compare(const void *left, const void *right)
{
    const Branch *a = left, *b = right;
    const uint32_t keys[][2] = {
        {a->source.line, b->source.line}, {a->section, b->section}, {a->offset, b->offset}};
    int difference = compare_files(a, b);
    for (size_t i = 0; !difference && i < COUNT(keys); i++)
        difference = (keys[i][0] > keys[i][1]) - (keys[i][0] < keys[i][1]);
    return difference ? difference : strcmp(a->instruction, b->instruction);
}

void report_merge_branches(Report *report)
{
    Branch *branches = report->branches.items;
    size_t kept = 0;
    if (!branches)
        return;
    qsort(branches, report->branches.count, sizeof *branches, branches_compare);
    VEC_EACH (branch, &report->branches) {
        if (!kept || branches_compare(&branches[kept - 1], branch)) {
            branches[kept++] = *branch;
            continue;
        }
        Branch other = *branch, *first = &branches[kept - 1];
        if (branch_cost(&other.counts) > branch_cost(&first->counts)) {
            other = *first;
            *first = *branch;
        }
        branch_counts_add(&first->counts, &other.counts);
        first->is_exact &= other.is_exact;
    }
    report->branches.count = kept;
}

static void write_context(FILE *out, const Report *report, const char *file, unsigned first,
                          unsigned last)
{
    char margin[MARGIN_WIDTH + 1];
    snprintf(margin, sizeof margin, "%*s", MARGIN_WIDTH, "");
    for (unsigned line = first; line <= last && line >= first; line++)
        write_source_after(out, report, margin, (SourceLine){file, line});
}

/* The branches from `first` on that lie in one file of one kernel. */
static void annotate(FILE *out, const Report *report, const Branch *first, const Branch *end)
{
    const char *file = first->source.file;
    fputs("branches of ", out);
    write_kernel(out, first->kernel);
    fputs(" in ", out);
    write_inert(out, file);
    fprintf(out, "\n%12s %12s %5s %13s\n", "executions", "divergent", "lanes", "cycles lost");
    unsigned shown = 0;
    for (const Branch *branch = first; branch < end;) {
        unsigned line = branch->source.line;
        BranchCounts counts = {0};
        for (; branch < end && branch->source.line == line; branch++)
            branch_counts_add(&counts, &branch->counts);
        unsigned start = MAX(line - MIN(line, CONTEXT_LINES), shown + 1);
        if (shown && start > shown + 1)
            fprintf(out, "%*s\n", MARGIN_WIDTH + 5, "...");
        if (line)
            write_context(out, report, file, start, line - 1);
        char margin[128];
        snprintf(margin, sizeof margin, "%12" PRIu64 " %12" PRIu64 " %5.1f %13" PRIu64 " ",
                 counts.executions, counts.divergent, branch_active_lanes(&counts),
                 whole_cycles(counts.overhead) + whole_cycles(counts.serialised));
        if (!write_source_after(out, report, margin, (SourceLine){file, line}))
            fprintf(out, "%s%5u |\n", margin, line);
        shown = MIN(line + CONTEXT_LINES, branch < end ? branch->source.line - 1 : UINT_MAX);
        write_context(out, report, file, line + 1, shown);
    }
    fputc('\n', out);
}

static void annotate_kernel(const Report *report, FILE *out, const char *kernel)
{
    const Branch *branches = report->branches.items;
    for (size_t first = 0, end; first < report->branches.count; first = end) {
        end = first + 1;
        while (end < report->branches.count && !compare_files(&branches[first], &branches[end]))
            end++;
        if (branches[first].source.file && !strcmp(branches[first].kernel, kernel))
            annotate(out, report, &branches[first], &branches[end]);
    }
}

void branches_write_text(const Report *report, FILE *out, size_t limit)
{
    const Finding *findings = report->findings.items;
    BranchCounts all = {0};
    if (!report->lists_branches)
        return;
    for (size_t i = 0; i < MIN(report->findings.count, limit); i++) {
        bool is_new = findings[i].severity != SEVERITY_NOTE || report->show_notes;
        for (size_t earlier = 0; is_new && earlier < i; earlier++)
            is_new = strcmp(findings[earlier].kernel, findings[i].kernel) != 0;
        if (is_new)
            annotate_kernel(report, out, findings[i].kernel);
    }
    VEC_EACH (branch, &report->branches)
        branch_counts_add(&all, &branch->counts);
    fprintf(out, "branches: %zu executed, %" PRIu64 " executions, %" PRIu64 " divergent\n",
            report->branches.count, all.executions, all.divergent);
}

json_t *branches_json(const Report *report)
{
    json_t *array = json_array();
    VEC_EACH (branch, &report->branches) {
        const BranchCounts *counts = &branch->counts;
        SourceLine source = branch->source;
        /* clang-format off */
        json_array_append_new(array, json_pack("{so so so so so so so so so so so}",
            "kernel", json_of_text(branch->kernel), "section", json_of_count(branch->section),
            "offset", json_of_count(branch->offset),
            "instruction", json_of_text(branch->instruction), "file", json_of_text(source.file),
            "line", source.file ? json_of_count(source.line) : json_null(),
            "executions", json_of_count(counts->executions),
            "divergent", json_of_count(counts->divergent), "lanes", json_of_count(counts->lanes),
            "overhead", json_of_count(whole_cycles(counts->overhead)),
            "serialised", json_of_count(whole_cycles(counts->serialised))));
        /* clang-format on */
    }
    return array;
}

void branches_read(Job *job, const json_t *root, Report *report)
{
    json_t *list = saved_objects(job, root, "branches", MOST_SAVED_ITEMS);
    report->lists_branches = list;
    EACH_ITEM (item, list)
        *VEC_ADD(job, &report->branches) =
            (Branch){saved_needed_text(job, item, "kernel"),
                     saved_source(job, item),
                     saved_number(job, item, "section"),
                     saved_number(job, item, "offset"),
                     saved_needed_text(job, item, "instruction"),
                     {saved_count(job, item, "executions"), saved_count(job, item, "divergent"),
                      saved_count(job, item, "lanes"), saved_real(job, item, "overhead"),
                      saved_real(job, item, "serialised")}};
}
