#include "report/coverage.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

static void collect_kernel(Job *job, Report *report, const KernelEntry *entry, size_t size)
{
    KernelCoverage kernel = {.unchecked_launches = entry->unchecked_launches,
                             .skipped_launches = entry->skipped_launches,
                             .gaps = entry->gaps};
    uint64_t marked = entry->marked_launches, observed = entry->observed_launches;
    bool has_failure = kernel.unchecked_launches;
    kernel.unchecked_launches += marked - MIN(observed, marked);
    kernel.launches = entry->checked_launches + kernel.unchecked_launches + kernel.skipped_launches;
    if (!kernel.launches)
        return;
    int room = (int)MIN(size - offsetof(KernelEntry, name), INT32_MAX);
    kernel.name = demangle(job, job_format(job, "%.*s", room, entry->name));
    if (kernel.unchecked_launches)
        kernel.failure = (Failure){REASON_UNFINISHED, "the program ended before the launch did"};
    if (has_failure) {
        kernel.failure = entry->failure;
        kernel.failure.message[sizeof kernel.failure.message - 1] = 0;
        if (!kernel.failure.reason)
            kernel.failure.reason = REASON_INTERNAL;
    }
    *VEC_ADD(job, &report->kernels) = kernel;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const KernelCoverage *)a)->name, ((const KernelCoverage *)b)->name);
}

/* A kernel counts once, however many images and processes hold it. */
static void merge_kernels(Report *report)
{
    KernelCoverage *kernels = report->kernels.items;
    size_t kept = 0;
    if (kernels)
        qsort(kernels, report->kernels.count, sizeof *kernels, by_name);
    VEC_EACH (kernel, &report->kernels) {
        if (!kept || by_name(&kernels[kept - 1], kernel)) {
            kernels[kept++] = *kernel;
            continue;
        }
        KernelCoverage *first = &kernels[kept - 1];
        first->launches += kernel->launches;
        first->unchecked_launches += kernel->unchecked_launches;
        first->skipped_launches += kernel->skipped_launches;
        first->gaps |= kernel->gaps;
        if (!first->failure.reason)
            first->failure = kernel->failure;
    }
    report->kernels.count = kept;
    VEC_EACH (kernel, &report->kernels) {
        if (kernel->skipped_launches == kernel->launches)
            kernel->failure = (Failure){REASON_SKIPPED, "the options left out all its launches"};
    }
}

void coverage_collect(Job *job, Report *report, const LogHeader *log)
{
    for (EntryId id = log_next(log, 0); id; id = log_next(log, id)) {
        size_t size;
        const KernelEntry *entry = log_entry(log, id, ENTRY_KERNEL, sizeof *entry, &size);
        if (entry)
            collect_kernel(job, report, entry, size);
    }
    merge_kernels(report);
}

void coverage_add(Job *job, Report *report, const Report *run)
{
    VEC_EACH (kernel, &run->kernels) {
        KernelCoverage *added = VEC_ADD(job, &report->kernels);
        *added = *kernel;
        added->name = job_format(job, "%s", kernel->name);
    }
    VEC_EACH (kernel, &report->kernels) {
        if (kernel->failure.reason == REASON_SKIPPED)
            kernel->failure = (Failure){0};
    }
    merge_kernels(report);
}

typedef struct {
    uint64_t launches, unchecked_launches, skipped_launches;
    size_t checked_kernels, skipped_kernels;
} Totals;

static Totals totals_of(const Report *report)
{
    Totals totals = {0};
    VEC_EACH (kernel, &report->kernels) {
        totals.launches += kernel->launches;
        totals.unchecked_launches += kernel->unchecked_launches;
        totals.skipped_launches += kernel->skipped_launches;
        totals.checked_kernels += !kernel->failure.reason;
        totals.skipped_kernels += kernel->failure.reason == REASON_SKIPPED;
    }
    return totals;
}

size_t report_checked_kernels(const Report *report)
{
    return totals_of(report).checked_kernels;
}

bool report_checked_anything(const Report *report)
{
    Totals totals = totals_of(report);
    return totals.launches > totals.unchecked_launches + totals.skipped_launches;
}

const char *coverage_why_nothing(const Report *report)
{
    Totals totals = totals_of(report);
    if (report_checked_anything(report))
        return NULL;
    if (!totals.launches)
        return "NOTHING WAS CHECKED: the program launched no kernel";
    if (!totals.unchecked_launches)
        return "NOTHING WAS CHECKED: the options left out every launch";
    if (report->is_observed)
        return "NOTHING WAS CHECKED: no launch was followed to its end";
    return totals.skipped_launches ? "NOTHING WAS CHECKED: no selected kernel could be rewritten"
                                   : "NOTHING WAS CHECKED: no launched kernel could be rewritten";
}

static void write_gaps(FILE *out, const Report *report)
{
    for (unsigned bit = 0; report->gap_names[bit]; bit++) {
        size_t count = 0;
        VEC_EACH (kernel, &report->kernels)
            count += !kernel->failure.reason && kernel->gaps >> bit & 1;
        if (count)
            fprintf(out, "  not checked within %zu of them: the results of %s\n", count,
                    report->gap_names[bit]);
    }
}

void coverage_write_text(const Report *report, FILE *out)
{
    Totals totals = totals_of(report);
    const char *verb = report->checks_results ? "checked" : "rewritten";
    fprintf(out, "kernels: %zu launched, %zu %s, %zu not %s\n", report->kernels.count,
            totals.checked_kernels, verb, report->kernels.count - totals.checked_kernels, verb);
    write_gaps(out, report);
    if (totals.skipped_launches) {
        fprintf(out, "  skipped as asked: %" PRIu64 " of %" PRIu64 " launches",
                totals.skipped_launches, totals.launches);
        if (totals.skipped_kernels)
            fprintf(out, ", with every launch of %zu kernel%s", totals.skipped_kernels,
                    totals.skipped_kernels == 1 ? "" : "s");
        fputc('\n', out);
    }
    VEC_EACH (kernel, &report->kernels) {
        if (!kernel->failure.reason || kernel->failure.reason == REASON_SKIPPED)
            continue;
        fprintf(out, "  not %s: ", verb);
        write_kernel(out, kernel->name);
        fprintf(out, ", %" PRIu64 " of %" PRIu64 " launches (%s: ", kernel->unchecked_launches,
                kernel->launches, reason_name(kernel->failure.reason));
        write_inert(out, kernel->failure.message);
        fputs(")\n", out);
    }
}

static json_t *unchecked_json(const KernelCoverage *kernel)
{
    bool is_skipped = kernel->failure.reason == REASON_SKIPPED;
    return json_pack("{so ss so so}", "kernel", json_of_text(kernel->name), "reason",
                     reason_name(kernel->failure.reason), "detail",
                     json_of_text(kernel->failure.message), "launches",
                     json_of_count(is_skipped ? kernel->launches : kernel->unchecked_launches));
}

static json_t *gaps_json(const Report *report, const KernelCoverage *kernel)
{
    json_t *missing = json_array();
    for (unsigned bit = 0; report->gap_names[bit]; bit++)
        if (kernel->gaps >> bit & 1)
            json_array_append_new(missing, json_of_text(report->gap_names[bit]));
    return json_pack("{so so}", "kernel", json_of_text(kernel->name), "missing", missing);
}

json_t *coverage_json(const Report *report)
{
    json_t *unchecked = json_array(), *partly = json_array();
    VEC_EACH (kernel, &report->kernels) {
        if (kernel->failure.reason)
            json_array_append_new(unchecked, unchecked_json(kernel));
        else if (kernel->gaps)
            json_array_append_new(partly, gaps_json(report, kernel));
    }
    Totals totals = totals_of(report);
    return json_pack("{so so so so so so}", "kernels", json_of_count(report->kernels.count),
                     "checked", json_of_count(totals.checked_kernels), "unchecked", unchecked,
                     "partly_checked", partly, "launches", json_of_count(totals.launches),
                     "skipped_launches", json_of_count(totals.skipped_launches));
}
