#include "tools/fp/findings/histogram.h"

#include "tools/fp/fp.h"
#include "tools/fp/report/sections.h"

static json_t *histogram_of(Job *job, Report *report, const char *kernel, const char *format)
{
    json_t *all = report_list(job, report, "histograms");
    EACH_ITEM (known, all) {
        if (field_equals(known, "kernel", kernel) && field_equals(known, "format", format))
            return known;
    }
    json_t *added = json_pack("{so ss si si si s[]}", "kernel", json_of_bytes(kernel), "format",
                              format, "zeros", 0, "subnormals", 0, "nonfinite", 0, "exponents");
    json_array_append_new(all, added);
    return added;
}

void histogram_add(Job *job, Report *report, const char *kernel, const uint64_t *table)
{
    for (FpFormat format = 0; format < FP_FORMAT_COUNT; format++) {
        FpLayout layout = fp_layouts[format];
        const uint64_t *counts = table + fp_histogram_start(format);
        int largest = (1 << layout.exponent_bits) - 1;
        json_t *histogram = NULL;
        /* Field -1 stands for zero. */
        for (int field = -1; layout.name && format != FP_F64_HIGH && field <= largest; field++) {
            uint64_t count = counts[field + 1];
            if (!count)
                continue;
            histogram = histogram ? histogram : histogram_of(job, report, kernel, layout.name);
            const char *key = field <= 0 ? (field ? "zeros" : "subnormals")
                              : field == largest && format != FP_E4M3 ? "nonfinite"
                                                                      : NULL;
            if (key)
                field_set(histogram, key, json_of_count(field_count(histogram, key) + count));
            else
                histogram_count(histogram, field - largest / 2, count);
        }
    }
}
