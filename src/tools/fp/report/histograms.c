/* What --histogram adds: the exponents of each kernel's results in each format. */
#include "report/render/html/chart.h"
#include "report/render/text/sheet.h"
#include "tools/fp/report/sections.h"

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

static void write_chart(const Page *page, const json_t *histogram)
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

static void write_page(const Page *page)
{
    size_t count = field_length(page->document, "histograms");
    if (!count)
        return;
    html(page, "<section id=histograms><h2>Exponents</h2><div class=charts>");
    FIELD_EACH (histogram, page->document, "histograms") {
        if (histogram_index < MOST_HISTOGRAMS)
            write_chart(page, histogram);
    }
    html(page, "</div>");
    html_left_out(page, count - MIN(count, MOST_HISTOGRAMS));
    html(page, "</section>\n");
}

static void write_bar(FILE *out, const char *label, uint64_t count, uint64_t largest)
{
    static const char bar[] = "########################################";
    if (count)
        fprintf(out, "  %-11s %14lu %.*s\n", label, count,
                1 + (int)((sizeof bar - 2) * ((double)count / (double)largest)), bar);
}

static void write_bars(const Sheet *sheet, const json_t *histogram)
{
    uint64_t zeros = field_count(histogram, "zeros"),
             subnormals = field_count(histogram, "subnormals");
    uint64_t nonfinite = field_count(histogram, "nonfinite"),
             largest = MAX(MAX(zeros, subnormals), nonfinite);
    FIELD_EACH (bin, histogram, "exponents")
        largest = MAX(largest, count_of(json_array_get(bin, 1)));
    print_inert(sheet->out, "exponents of %s results in ", field_text(histogram, "format"));
    fprintf(sheet->out, "%s\n", kernel_label(sheet->job, histogram));
    write_bar(sheet->out, "zero", zeros, largest);
    write_bar(sheet->out, "subnormal", subnormals, largest);
    FIELD_EACH (bin, histogram, "exponents")
        write_bar(sheet->out,
                  job_format(sheet->job, "2^%lld", json_integer_value(json_array_get(bin, 0))),
                  count_of(json_array_get(bin, 1)), largest);
    write_bar(sheet->out, "Inf or NaN", nonfinite, largest);
    fputc('\n', sheet->out);
}

static void write_text(const Sheet *sheet)
{
    FIELD_EACH (histogram, sheet->document, "histograms")
        write_bars(sheet, histogram);
}

void histogram_count(json_t *histogram, json_int_t exponent, uint64_t count)
{
    json_t *bins = json_object_get(histogram, "exponents");
    size_t at = 0;
    for (size_t end = json_array_size(bins); at < end;) {
        size_t middle = (at + end) / 2;
        if (json_integer_value(json_array_get(json_array_get(bins, middle), 0)) < exponent)
            at = middle + 1;
        else
            end = middle;
    }
    json_t *bin = json_array_get(bins, at);
    if (bin && json_integer_value(json_array_get(bin, 0)) == exponent)
        json_array_set_new(bin, 1, json_of_count(count_of(json_array_get(bin, 1)) + count));
    else
        json_array_insert_new(bins, at, json_pack("[Io]", exponent, json_of_count(count)));
}

static void add(json_t *sum, const json_t *more)
{
    fields_add(sum, more, NAMES("zeros", "subnormals", "nonfinite"));
    FIELD_EACH (bin, more, "exponents")
        histogram_count(sum, json_integer_value(json_array_get(bin, 0)),
                        count_of(json_array_get(bin, 1)));
}

static void complete(Job *job, json_t *histogram)
{
    json_t *pairs = job_json(job, json_incref(json_object_get(histogram, "exponents")));
    field_set(histogram, "exponents", json_array());
    EACH_ITEM (pair, pairs) {
        json_int_t exponent, count;
        if (json_unpack(pair, "[II]", &exponent, &count) || count < 0 ||
            exponent < -MOST_SAVED_PARTS / 2 || exponent >= MOST_SAVED_PARTS / 2)
            fail(job, REASON_DAMAGED_IMAGE, "`exponents` must hold pairs of a power and a count");
        histogram_count(histogram, exponent, (uint64_t)count);
    }
}

/* clang-format off */
static const FieldRule histogram_fields[] = {
    {"kernel", HOLDS_TEXT, ABSENT_REFUSED}, {"format", HOLDS_TEXT, ABSENT_REFUSED},
    {"zeros", HOLDS_COUNT}, {"subnormals", HOLDS_COUNT}, {"nonfinite", HOLDS_COUNT},
    {"exponents", HOLDS_ANYTHING, .most = MOST_SAVED_PARTS}, {0}};
/* clang-format on */

const ReportSection histograms_section = {
    {"histograms", HOLDS_OBJECT, .most = MOST_SAVED_ITEMS, histogram_fields, complete},
    .link = "Exponents",
    .identity = NAMES("kernel", "format"),
    .add = add,
    .write_text = write_text,
    .write_page = write_page,
    .leads_text = true,
};
