/* What `fp --histogram` and `fp --flow` add. */
#include "report/render/html/chart.h"
#include "report/render/html/sections.h"

enum {
    MOST_HISTOGRAMS = 500,
    FARTHEST_EXPONENT = 1100,
    LEAST_EXPONENTS = 16,
    MOST_BARS = 128
};

static int exponent_of(const json_t *bin)
{
    json_int_t exponent = json_integer_value(json_array_get(bin, 0));
    return (int)MAX(MIN(exponent, FARTHEST_EXPONENT), -FARTHEST_EXPONENT);
}

static void write_histogram(const Page *page, const json_t *histogram)
{
    int low = FARTHEST_EXPONENT, high = -FARTHEST_EXPONENT;
    FIELD_EACH (bin, histogram, "exponents") {
        low = MIN(low, exponent_of(bin));
        high = MAX(high, exponent_of(bin));
    }
    if (low > high)
        low = high = 0;
    int padding = MAX(LEAST_EXPONENTS - (high - low), 0) / 2;
    low -= padding;
    high += padding;
    int width = (high - low) / MOST_BARS + 1, bars = (high - low) / width + 1;
    Job *job = page->job;
    Chart chart = {job_format(job, "%.20s results in %s", field_text_or(histogram, "format", "?"),
                              kernel_label(job, histogram)),
                   job_format(job, "Also %s zero, %s subnormal, and %s Inf or NaN.",
                              count_text(page, field_count(histogram, "zeros")),
                              count_text(page, field_count(histogram, "subnormals")),
                              count_text(page, field_count(histogram, "nonfinite"))),
                   width > 1 ? job_format(job, "power of two, %d to a bar", width) : "power of two",
                   "results", .is_logarithmic = true};
    chart_open(page, &chart, (size_t)bars);
    double *counts = chart_add(page, &chart, "results", DRAW_BARS);
    for (int i = 0; i < bars; i++) {
        chart.labels[i] = job_format(job, "%d", low + i * width);
        counts[i] = 0;
    }
    FIELD_EACH (bin, histogram, "exponents")
        counts[(exponent_of(bin) - low) / width] += (double)count_of(json_array_get(bin, 1));
    html_chart(page, &chart);
}

void html_histograms(const Page *page)
{
    size_t count = field_length(page->document, "histograms");
    if (!count)
        return;
    html(page, "<section id=histograms><h2>Exponents</h2><div class=charts>");
    FIELD_EACH (histogram, page->document, "histograms") {
        if (histogram_index < MOST_HISTOGRAMS)
            write_histogram(page, histogram);
    }
    html(page, "</div>");
    html_left_out(page, count - MIN(count, MOST_HISTOGRAMS));
    html(page, "</section>\n");
}

static void write_step(const Page *page, const json_t *step, const json_t *previous)
{
    const char *operands = value_text(page, json_object_get(step, "operands"));
    if (!previous || field_count(step, "launch") != field_count(previous, "launch") ||
        !field_equals(step, "kernel", field_text_or(previous, "kernel", "")))
        html(page, "<tr><th colspan=6>launch %lu: <code>%s</code>\n", field_count(step, "launch"),
             kernel_label(page->job, step));
    html(page,
         "<tr><td>%s<td>%s<td class=word>%s<td class=word>%s<td class=word>%s<td class=word>%s\n",
         field_text_or(step, "what", ""), field_text_or(step, "format", ""),
         field_text_or(step, "instruction", ""), operands ? operands : "",
         field_text_or(step, "result", ""), short_place(page, step));
}

void html_flow(const Page *page)
{
    const json_t *previous = NULL;
    if (!field_length(page->document, "flow"))
        return;
    html(page, "<section id=flow><h2>Flow</h2>");
    html_table_start(page, "step|format|instruction|before|after|place");
    FIELD_EACH (step, page->document, "flow") {
        if (step_index < MOST_ROWS)
            write_step(page, step, previous);
        previous = step;
    }
    html_table_end(page, field_length(page->document, "flow"));
    html(page, "</section>\n");
}
