#include "tools/fp/findings/histogram.h"

#include "tools/fp/fp.h"

static Histogram *histogram_of(Job *job, Report *report, const char *kernel, const char *format)
{
    VEC_EACH (known, &report->histograms) {
        if (!strcmp(known->kernel, kernel) && !strcmp(known->format, format))
            return known;
    }
    Histogram *added = VEC_ADD(job, &report->histograms);
    *added = (Histogram){kernel, format};
    return added;
}

void histogram_add(Job *job, Report *report, const char *kernel, const uint64_t *table)
{
    for (FpFormat format = 0; format < FP_FORMAT_COUNT; format++) {
        FpLayout layout = fp_layouts[format];
        const uint64_t *counts = table + fp_histogram_start(format);
        int largest = (1 << layout.exponent_bits) - 1;
        /* Field -1 stands for zero. */
        for (int field = -1; layout.name && format != FP_F64_HIGH && field <= largest; field++) {
            uint64_t count = counts[field + 1];
            if (!count)
                continue;
            Histogram *histogram = histogram_of(job, report, kernel, layout.name);
            if (field <= 0)
                *(field ? &histogram->zeros : &histogram->subnormals) += count;
            else if (field == largest && format != FP_E4M3)
                histogram->nonfinite += count;
            else
                histogram_count(job, histogram, field - largest / 2, count);
        }
    }
}
