/* The source of each kernel under `diverge`, with what its branches cost. */
#include "report/document/excerpts.h"
#include "report/render/html/sections.h"

#include <math.h>
#include <stdlib.h>

enum {
    OPEN_FILES = 5,
    MOST_BRANCHES = 20000
};

/* The branches of one kernel in one file, or of one line. */
typedef struct {
    size_t first, end;
    double executions, divergent, lanes, overhead, serialised;
} Run;

static const json_t *branch_at(const Page *page, size_t index)
{
    return json_array_get(json_object_get(page->document, "branches"), index);
}

static bool belongs_with(const json_t *branch, const json_t *first, bool by_line)
{
    unsigned line = place_source(first).line;
    return field_equals(branch, "kernel", field_text_or(first, "kernel", "")) &&
           field_equals(branch, "file", field_text_or(first, "file", "")) &&
           (!by_line || branch == first || (line && place_source(branch).line == line));
}

/* The report has them in the order of their places. */
static Run run_from(const Page *page, size_t first, size_t limit, bool by_line)
{
    Run run = {first, first};
    for (;
         run.end < limit && belongs_with(branch_at(page, run.end), branch_at(page, first), by_line);
         run.end++) {
        const json_t *branch = branch_at(page, run.end);
        run.executions += (double)field_count(branch, "executions");
        run.divergent += (double)field_count(branch, "divergent");
        run.lanes += (double)field_count(branch, "lanes");
        run.overhead += (double)field_count(branch, "overhead");
        run.serialised += (double)field_count(branch, "serialised");
    }
    return run;
}

static double cost_of(const Run *run)
{
    return run->overhead + run->serialised;
}

static int by_cost(const void *left, const void *right)
{
    const Run *a = left, *b = right;
    return cost_of(a) != cost_of(b) ? (cost_of(a) < cost_of(b) ? 1 : -1)
                                    : (a->first > b->first) - (a->first < b->first);
}

static const char *sum_text(const Page *page, double sum)
{
    return count_text(page, (uint64_t)fmin(sum, 0x1p63));
}

static void write_context(const Page *page, const char *file, unsigned first, unsigned last)
{
    for (unsigned line = first; line <= last && line >= first; line++) {
        const char *text = source_text(page->document, (SourceLine){file, line});
        if (text)
            html(page, "<tr><td colspan=6><td class=n>%u<td class=code>%.2000s\n", line, text);
    }
}

static void write_line(const Page *page, const Run *line, double most)
{
    const json_t *branch = branch_at(page, line->first);
    SourceLine source = place_source(branch);
    const char *text = source_text(page->document, source);
    html(
        page,
        "<tr class=%s><td class=n>%s<td class=n>%s<td class=n>%.1f<td class=n>%s<td class=n>%s<td>",
        line->divergent > 0 ? "split" : "whole", sum_text(page, line->executions),
        sum_text(page, line->divergent), line->lanes / fmax(line->executions, 1),
        sum_text(page, line->overhead), sum_text(page, line->serialised));
    html_bar(page, cost_of(line) / fmax(most, 1));
    html(page, "<td class=n>%s<td class=code>%.2000s\n",
         source.line ? job_format(page->job, "%u", source.line)
                     : job_format(page->job, "0x%lx", field_count(branch, "offset")),
         text ? text : field_text_or(branch, "instruction", ""));
}

static void write_file(const Page *page, const Run *run, bool is_open)
{
    const json_t *first = branch_at(page, run->first);
    const char *file = place_source(first).file;
    html(page,
         "<details class=card%s><summary><span class=what><code>%s</code></span><span class=tags>"
         "<code>%s</code> <span>%s cycles lost</span></span></summary>",
         is_open ? " open" : "", kernel_label(page->job, first), file ? basename(file) : "",
         sum_text(page, cost_of(run)));
    html_table_start(page, "#executions|#divergent|#lanes|#splitting|#serialised|cost|#line|");
    unsigned shown = 0;
    for (Run line = {.end = run->first}; line.end < run->end;) {
        line = run_from(page, line.end, run->end, true);
        unsigned number = place_source(branch_at(page, line.first)).line;
        unsigned next = line.end < run->end ? place_source(branch_at(page, line.end)).line : 0;
        unsigned start = MAX(number - MIN(number, EXCERPT_CONTEXT), shown + 1);
        if (shown && start > shown + 1)
            html(page, "<tr class=gap><td colspan=8>\n");
        if (number)
            write_context(page, file, start, number - 1);
        write_line(page, &line, cost_of(run));
        shown = number ? MIN(number + EXCERPT_CONTEXT, next > number ? next - 1 : UINT32_MAX) : 0;
        write_context(page, file, number + 1, shown);
    }
    html_table_end(page, 0);
    html(page, "</details>\n");
}

void html_branches(const Page *page)
{
    size_t count = field_length(page->document, "branches"), shown = 0;
    VEC(Run) runs = {0};
    for (size_t first = 0; first < count; first = runs.items[runs.count - 1].end)
        *VEC_ADD(page->job, &runs) = run_from(page, first, count, false);
    if (!runs.count)
        return;
    qsort(runs.items, runs.count, sizeof(Run), by_cost);
    html(page, "<section id=branches class=profile><h2>Branches</h2><p class=quiet>Executions are "
               "counted in warps. The cycles lost to splitting and to serialised work are "
               "estimates, for one warp scheduler.</p>\n");
    VEC_EACH (run, &runs) {
        run->end = MIN(run->end, run->first + MOST_BRANCHES - shown);
        if (run->end > run->first)
            write_file(page, run, run < runs.items + OPEN_FILES && cost_of(run) > 0);
        shown += run->end - run->first;
    }
    html_left_out(page, count - shown);
    html(page, "</section>\n");
}
