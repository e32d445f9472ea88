#include "tools/diverge/report/branches.h"

#include "report/render/html/page.h"
#include "report/render/text/sheet.h"

#include <math.h>
#include <stdlib.h>

enum {
    CONTEXT_LINES = 2,
    MARGIN_WIDTH = 46,
    OPEN_FILES = 5,
    MOST_BRANCHES = 20000 /* on the page */
};

/* The branches of one kernel in one file, or of one line. */
typedef struct {
    size_t first, end;
    double executions, divergent, lanes, overhead, serialised;
} Run;

static const json_t *branch_at(const json_t *document, size_t index)
{
    return json_array_get(json_object_get(document, "branches"), index);
}

static bool belongs_with(const json_t *branch, const json_t *first, bool by_line)
{
    unsigned line = place_source(first).line;
    return field_equals(branch, "kernel", field_text_or(first, "kernel", "")) &&
           field_equals(branch, "file", field_text_or(first, "file", "")) &&
           (!by_line || branch == first || (line && place_source(branch).line == line));
}

/* The report has them in the order of their places. */
static Run run_from(const json_t *document, size_t first, size_t limit, bool by_line)
{
    Run run = {first, first};
    for (; run.end < limit &&
           belongs_with(branch_at(document, run.end), branch_at(document, first), by_line);
         run.end++) {
        const json_t *branch = branch_at(document, run.end);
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

static void write_context(const Sheet *sheet, const char *file, unsigned first, unsigned last)
{
    const char *margin = job_format(sheet->job, "%*s", MARGIN_WIDTH, "");
    for (unsigned line = first; line <= last && line >= first; line++)
        write_source(sheet, margin, (SourceLine){file, line});
}

static void write_file(const Sheet *sheet, Run run)
{
    const json_t *document = sheet->document, *first = branch_at(document, run.first);
    const char *file = field_text(first, "file");
    fprintf(sheet->out, "branches of %s", kernel_label(sheet->job, first));
    print_inert(sheet->out, " in %s\n%12s %12s %5s %13s\n", file, "executions", "divergent",
                "lanes", "cycles lost");
    unsigned shown = 0;
    for (Run line = {.end = run.first}; line.end < run.end;) {
        line = run_from(document, line.end, run.end, true);
        unsigned number = source_of(branch_at(document, line.first)).line;
        unsigned next = line.end < run.end ? source_of(branch_at(document, line.end)).line : 0;
        unsigned start = MAX(number - MIN(number, CONTEXT_LINES), shown + 1);
        if (shown && start > shown + 1)
            fprintf(sheet->out, "%*s\n", MARGIN_WIDTH + 5, "...");
        if (number)
            write_context(sheet, file, start, number - 1);
        const char *margin =
            job_format(sheet->job, "%12.0f %12.0f %5.1f %13.0f ", line.executions, line.divergent,
                       line.lanes / fmax(line.executions, 1), cost_of(&line));
        if (!write_source(sheet, margin, (SourceLine){file, number}))
            fprintf(sheet->out, "%s%5u |\n", margin, number);
        shown = MIN(number + CONTEXT_LINES, next - 1);
        write_context(sheet, file, number + 1, shown);
    }
    fputc('\n', sheet->out);
}

/* The source of each kernel that has one of the findings that are shown. */
static void write_text(const Sheet *sheet)
{
    const json_t *document = sheet->document;
    size_t count = field_length(document, "branches");
    double executions = 0, divergent = 0;
    if (!field_is_given(document, "branches"))
        return;
    json_t *files =
        job_json(sheet->job, json_object()); /* by kernel: where each one's run starts */
    for (Run run = {0}; run.end < count;) {
        run = run_from(document, run.end, count, false);
        const char *kernel = field_text(branch_at(document, run.first), "kernel");
        field_fill(files, &(FieldRule){kernel, .most = count});
        if (field_text(branch_at(document, run.first), "file"))
            json_array_append_new(json_object_get(files, kernel), json_of_count(run.first));
        executions += run.executions;
        divergent += run.divergent;
    }
    FIELD_EACH (finding, document, "findings") {
        const char *kernel = field_text(finding, "kernel");
        FIELD_EACH (first, finding_index < sheet->limit && is_shown(sheet, finding) ? files : NULL,
                    kernel)
            write_file(sheet, run_from(document, count_of(first), count, false));
        json_object_del(files, kernel);
    }
    fprintf(sheet->out, "branches: %zu executed, %.0f executions, %.0f divergent\n", count,
            executions, divergent);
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

static void write_context_rows(const Page *page, const char *file, unsigned first, unsigned last)
{
    for (unsigned line = first; line <= last && line >= first; line++) {
        const char *text = source_text(page->document, (SourceLine){file, line});
        if (text)
            html(page, "<tr><td colspan=6><td class=n>%u<td class=code>%.2000s\n", line, text);
    }
}

static void write_row(const Page *page, const Run *line, double most)
{
    const json_t *branch = branch_at(page->document, line->first);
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

static void write_card(const Page *page, const Run *run, bool is_open)
{
    const json_t *first = branch_at(page->document, run->first);
    const char *file = place_source(first).file;
    html(page,
         "<details class=card%s><summary><span class=what><code>%s</code></span><span class=tags>"
         "<code>%s</code> <span>%s cycles lost</span></span></summary>",
         is_open ? " open" : "", kernel_label(page->job, first), file ? basename(file) : "",
         sum_text(page, cost_of(run)));
    html_table_start(page, "#executions|#divergent|#lanes|#splitting|#serialised|cost|#line|");
    unsigned shown = 0;
    for (Run line = {.end = run->first}; line.end < run->end;) {
        line = run_from(page->document, line.end, run->end, true);
        unsigned number = place_source(branch_at(page->document, line.first)).line;
        unsigned next =
            line.end < run->end ? place_source(branch_at(page->document, line.end)).line : 0;
        unsigned start = MAX(number - MIN(number, EXCERPT_CONTEXT), shown + 1);
        if (shown && start > shown + 1)
            html(page, "<tr class=gap><td colspan=8>\n");
        if (number)
            write_context_rows(page, file, start, number - 1);
        write_row(page, &line, cost_of(run));
        shown = number ? MIN(number + EXCERPT_CONTEXT, next > number ? next - 1 : UINT32_MAX) : 0;
        write_context_rows(page, file, number + 1, shown);
    }
    html_table_end(page, 0);
    html(page, "</details>\n");
}

static void write_page(const Page *page)
{
    size_t count = field_length(page->document, "branches"), shown = 0;
    VEC(Run) runs = {0};
    for (size_t first = 0; first < count; first = runs.items[runs.count - 1].end)
        *VEC_ADD(page->job, &runs) = run_from(page->document, first, count, false);
    if (!runs.count)
        return;
    qsort(runs.items, runs.count, sizeof(Run), by_cost);
    html(page, "<section id=branches class=profile><h2>Branches</h2><p class=quiet>Executions are "
               "counted in warps. The cycles lost to splitting and to serialised work are "
               "estimates, for one warp scheduler.</p>\n");
    VEC_EACH (run, &runs) {
        run->end = MIN(run->end, run->first + MOST_BRANCHES - shown);
        if (run->end > run->first)
            write_card(page, run, run < runs.items + OPEN_FILES && cost_of(run) > 0);
        shown += run->end - run->first;
    }
    html_left_out(page, count - shown);
    html(page, "</section>\n");
}

static void add(json_t *sum, const json_t *more)
{
    fields_add(sum, more, NAMES("executions", "divergent", "lanes", "overhead", "serialised"));
}

/* clang-format off */
static const FieldRule branch_fields[] = {
    {"kernel", HOLDS_TEXT, ABSENT_REFUSED}, {"instruction", HOLDS_TEXT, ABSENT_REFUSED},
    {"section", HOLDS_NUMBER}, {"offset", HOLDS_NUMBER}, SOURCE_FIELDS,
    {"executions", HOLDS_COUNT}, {"divergent", HOLDS_COUNT}, {"lanes", HOLDS_COUNT},
    {"overhead", HOLDS_REAL}, {"serialised", HOLDS_REAL}, {0}};
/* clang-format on */

const ReportSection branches_section = {
    {"branches", HOLDS_OBJECT, ABSENT_STAYS, MOST_SAVED_ITEMS, branch_fields},
    .link = "Branches",
    .has_places = true,
    .identity = NAMES("kernel", "file", "line", "section", "offset", "instruction"),
    .is_sorted = true,
    .add = add,
    .write_text = write_text,
    .write_page = write_page,
};
