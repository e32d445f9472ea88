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

static void add_to_bin(Job *job, Histogram *histogram, int exponent, uint64_t count)
{
    size_t at = 0;
    while (at < histogram->bins.count && histogram->bins.items[at].exponent < exponent)
        at++;
    if (at == histogram->bins.count || histogram->bins.items[at].exponent != exponent) {
        Bin *last = VEC_ADD(job, &histogram->bins), *place = &histogram->bins.items[at];
        memmove(place + 1, place, (size_t)(last - place) * sizeof *place);
        *place = (Bin){exponent, 0};
    }
    histogram->bins.items[at].count += count;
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
                add_to_bin(job, histogram, field - largest / 2, count);
        }
    }
}
