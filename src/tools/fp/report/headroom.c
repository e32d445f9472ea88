/* How far each module's largest values are from their format's limit, and its plots. */
#include "report/render/html/chart.h"
#include "tools/fp/report/sections.h"

#include <stdlib.h>

enum {
    MOST_PLOTS = 12,
    MOST_POINTS = 128
};

const char *rough_number(Job *job, double value)
{
    return job_format(job, "%g", strtod(job_format(job, "%.2g", value), NULL));
}

static bool has_plot(const json_t *row)
{
    return field_length(row, "history") > 1;
}

static void write_plot(const Page *page, const json_t *row)
{
    Job *job = page->job;
    Chart chart = {job_format(job, "%.200s%s", field_text(row, "name"),
                              field_equals(row, "pass", "backward") ? ", going backward" : ""),
                   job_format(job, "Its largest value was last about %s, in %.20s.",
                              rough_number(job, field_number(row, "largest")),
                              field_text(row, "format")),
                   field_equals(row, "unit", "step") ? "step" : "launch", "bits to the limit"};
    chart_open(page, &chart, field_length(row, "history"));
    double *bits = chart_add(page, &chart, "headroom", DRAW_LINE);
    FIELD_EACH (point, row, "history") {
        chart.labels[point_index] = job_format(job, "%lu", count_of(json_array_get(point, 0)));
        bits[point_index] = json_number_value(json_array_get(point, 1));
    }
    html_chart(page, &chart);
}

static void write_page(const Page *page)
{
    size_t count = field_length(page->document, "headroom"), plots = 0;
    if (!count)
        return;
    html(page, "<section id=headroom><h2>Headroom</h2><p>Each bit is one more doubling that the "
               "largest stored value can take before it overflows.</p><div class=charts>");
    FIELD_EACH (row, page->document, "headroom") {
        if (has_plot(row) && plots++ < MOST_PLOTS)
            write_plot(page, row);
    }
    html(page, "</div>");
    if (!plots)
        html(page, "<p>The run was too short for a plot.</p>");
    html(page, "</section>\n");
}

/* Of several processes or ranks, the tightest counts. */
static void add(json_t *kept, const json_t *more)
{
    if (field_number(more, "bits") < field_number(kept, "bits"))
        json_object_update(kept, (json_t *)more);
}

/* clang-format off */
static const FieldRule row_fields[] = {
    {"name", HOLDS_TEXT, ABSENT_REFUSED}, {"format", HOLDS_TEXT, ABSENT_REFUSED},
    {"is_module", HOLDS_FLAG}, {"pass"}, {"largest", HOLDS_REAL},
    {"bits", HOLDS_REAL}, {"unit"}, {"history", HOLDS_ANYTHING, .most = MOST_POINTS}, {0}};
/* clang-format on */

const ReportSection headroom_section = {
    {"headroom", HOLDS_OBJECT, .most = MOST_SAVED_ITEMS, row_fields},
    .link = "Headroom",
    .identity = NAMES("name", "pass"),
    .add = add,
    .write_page = write_page,
};
