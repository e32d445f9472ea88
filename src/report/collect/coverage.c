#include "report/collect/coverage.h"

#include "report/document/validate/saved.h"
#include "report/document/validate/schema.h"

#include <inttypes.h>
#include <stdlib.h>

void coverage_take(Job *job, Report *report, const KernelEntry *entry, size_t size)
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
    if (kernel.skipped_launches == kernel.launches)
        kernel.failure = (Failure){REASON_SKIPPED, "the options left out all its launches"};
    *VEC_ADD(job, &report->kernels) = kernel;
}

int kernels_compare(const void *a, const void *b)
{
    return strcmp(((const KernelCoverage *)a)->name, ((const KernelCoverage *)b)->name);
}

bool kernel_absorb(KernelCoverage *first, const KernelCoverage *other)
{
    Reason own = first->failure.reason, reason = other->failure.reason;
    first->launches += other->launches;
    first->unchecked_launches += other->unchecked_launches;
    first->skipped_launches += other->skipped_launches;
    first->gaps |= other->gaps;
    if ((own && own != REASON_SKIPPED) || reason == own || reason == REASON_SKIPPED)
        return false;
    first->failure = other->failure;
    first->saved_reason = other->saved_reason;
    return true;
}

/* A kernel counts once, however many images and processes hold it. */
void coverage_merge(Report *report)
{
    KernelCoverage *kernels = report->kernels.items;
    size_t kept = 0;
    if (kernels)
        qsort(kernels, report->kernels.count, sizeof *kernels, kernels_compare);
    VEC_EACH (kernel, &report->kernels) {
        if (!kept || kernels_compare(&kernels[kept - 1], kernel))
            kernels[kept++] = *kernel;
        else
            kernel_absorb(&kernels[kept - 1], kernel);
    }
    report->kernels.count = kept;
}

void coverage_add(Job *job, Report *report, const Report *run)
{
    size_t sorted = report->kernels.count;
    VEC_EACH (kernel, &run->kernels) {
        KernelCoverage *known =
            sorted ? bsearch(kernel, report->kernels.items, sorted, sizeof *kernel, kernels_compare)
                   : NULL;
        if (known) {
            kernel_absorb(known, kernel);
            continue;
        }
        KernelCoverage *added = VEC_ADD(job, &report->kernels);
        *added = *kernel;
        added->name = job_format(job, "%s", kernel->name);
    }
    if (report->kernels.count > sorted)
        coverage_merge(report);
}

typedef struct {
    uint64_t launches, unchecked_launches, skipped_launches;
    size_t kernels, checked_kernels, skipped_kernels;
} Totals;

static Totals totals_of(const Report *report)
{
    const Unnamed *unnamed = &report->unnamed;
    Totals totals = {unnamed->launches, 0, unnamed->skipped_launches,
                     report->kernels.count + unnamed->kernels, unnamed->kernels};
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
    return totals.checked_kernels ||
           totals.launches > totals.unchecked_launches + totals.skipped_launches;
}

bool coverage_is_whole(const Report *report)
{
    Totals totals = totals_of(report);
    bool has_gaps = totals.checked_kernels < totals.kernels || totals.skipped_launches;
    VEC_EACH (kernel, &report->kernels)
        has_gaps |= kernel->gaps != 0;
    return report->checks_results && totals.kernels && !has_gaps;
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
    bool is_unfinished = false;
    VEC_EACH (kernel, &report->kernels)
        is_unfinished |= kernel->failure.reason == REASON_UNFINISHED;
    if (report->is_observed || is_unfinished)
        return "NOTHING WAS CHECKED: no launch was followed to its end";
    return totals.skipped_launches ? "NOTHING WAS CHECKED: no selected kernel could be rewritten"
                                   : "NOTHING WAS CHECKED: no launched kernel could be rewritten";
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* By name, since a saved report numbers them anew. */
static void write_gaps(FILE *out, const Report *report)
{
    struct {
        const char *name;
        size_t kernels;
    } gaps[MOST_GAPS] = {0};
    size_t count = 0;
    for (; report->gap_names[count]; count++) {
        gaps[count].name = report->gap_names[count];
        VEC_EACH (kernel, &report->kernels)
            gaps[count].kernels += !kernel->failure.reason && kernel->gaps >> count & 1;
    }
    qsort(gaps, count, sizeof *gaps, by_text);
    for (size_t i = 0; i < count; i++)
        if (gaps[i].kernels)
            print_inert(out, "  not checked within %zu of them: the results of %s\n",
                        gaps[i].kernels, gaps[i].name);
}

static const char *reason_of(const KernelCoverage *kernel)
{
    return kernel->saved_reason ? kernel->saved_reason : reason_name(kernel->failure.reason);
}

void coverage_write_inspected(const Report *report, FILE *out)
{
    Totals totals = totals_of(report);
    fprintf(out, "kernels: %zu, of which %zu can be checked and %zu cannot\n", totals.kernels,
            totals.checked_kernels, totals.kernels - totals.checked_kernels);
}

void coverage_write_text(const Report *report, FILE *out)
{
    Totals totals = totals_of(report);
    const char *verb = report->checks_results ? "checked" : "rewritten";
    if (!strcmp(report->tool, "inspect"))
        coverage_write_inspected(report, out);
    else
        fprintf(out, "kernels: %zu launched, %zu %s, %zu not %s\n", totals.kernels,
                totals.checked_kernels, verb, totals.kernels - totals.checked_kernels, verb);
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
        if (kernel->launches)
            fprintf(out, ", %" PRIu64 " of %" PRIu64 " launches", kernel->unchecked_launches,
                    kernel->launches);
        print_inert(out, " (%s: %s)\n", reason_of(kernel), kernel->failure.message);
    }
}

static json_t *checked_json(const KernelCoverage *kernel)
{
    json_t *object = json_pack("{so so}", "kernel", json_of_text(kernel->name), "all_launches",
                               json_of_count(kernel->launches));
    if (kernel->skipped_launches)
        json_object_set_new(object, "skipped_launches", json_of_count(kernel->skipped_launches));
    return object;
}

static json_t *unchecked_json(const KernelCoverage *kernel)
{
    bool is_skipped = kernel->failure.reason == REASON_SKIPPED;
    json_t *object = checked_json(kernel);
    json_object_update_new(
        object,
        json_pack("{ss so so}", "reason", reason_of(kernel), "detail",
                  json_of_text(kernel->failure.message), "launches",
                  json_of_count(is_skipped ? kernel->launches : kernel->unchecked_launches)));
    return object;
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
    json_t *unchecked = json_array(), *partly = json_array(), *checked = json_array();
    VEC_EACH (kernel, &report->kernels) {
        if (kernel->failure.reason)
            json_array_append_new(unchecked, unchecked_json(kernel));
        else
            json_array_append_new(checked, checked_json(kernel));
        if (!kernel->failure.reason && kernel->gaps)
            json_array_append_new(partly, gaps_json(report, kernel));
    }
    Totals totals = totals_of(report);
    return json_pack("{so so so so so so so}", "kernels", json_of_count(totals.kernels), "checked",
                     json_of_count(totals.checked_kernels), "unchecked", unchecked,
                     "partly_checked", partly, "launches", json_of_count(totals.launches),
                     "skipped_launches", json_of_count(totals.skipped_launches), "checked_kernels",
                     checked);
}

unsigned gap_bit(Job *job, const char **names, const char *name)
{
    unsigned bit = 0;
    while (names[bit] && strcmp(names[bit], name) != 0)
        bit++;
    if (bit == MOST_GAPS)
        fail(job, REASON_TOO_LARGE, "`missing` has more than %d different texts", MOST_GAPS);
    if (!names[bit])
        names[bit] = job_format(job, "%s", name);
    return 1U << bit;
}

static KernelCoverage read_kernel(Job *job, const json_t *object)
{
    return (KernelCoverage){saved_needed_text(job, object, "kernel"),
                            saved_count(job, object, "all_launches"),
                            .skipped_launches = saved_count(job, object, "skipped_launches")};
}

static KernelCoverage read_unchecked(Job *job, const json_t *object)
{
    KernelCoverage kernel = read_kernel(job, object);
    const char *name = saved_needed_text(job, object, "reason");
    Reason reason = REASON_NONE + 1;
    while (reason < REASON_COUNT && strcmp(reason_name(reason), name) != 0)
        reason++;
    kernel.failure.reason = reason < REASON_COUNT ? reason : REASON_INTERNAL;
    kernel.saved_reason = reason < REASON_COUNT ? NULL : name;
    snprintf(kernel.failure.message, sizeof kernel.failure.message, "%s",
             saved_text_or(job, object, "detail", "no more is known"));
    uint64_t launches = saved_count(job, object, "launches");
    *(reason == REASON_SKIPPED ? &kernel.skipped_launches : &kernel.unchecked_launches) = launches;
    kernel.launches = MAX(kernel.launches, launches);
    return kernel;
}

/* Both lists have one order. An older report has only the second. */
static void read_checked(Job *job, const json_t *object, Report *report)
{
    const char **names = NEW(job, const char *, MOST_GAPS + 1);
    size_t next = report->kernels.count;
    report->gap_names = names;
    EACH_OBJECT (item, job, object, "checked_kernels", MOST_SAVED_ITEMS)
        *VEC_ADD(job, &report->kernels) = read_kernel(job, item);
    EACH_OBJECT (item, job, object, "partly_checked", MOST_SAVED_ITEMS) {
        KernelCoverage kernel = read_kernel(job, item);
        while (next < report->kernels.count &&
               kernels_compare(&report->kernels.items[next], &kernel))
            next++;
        if (next == report->kernels.count)
            *VEC_ADD(job, &report->kernels) = kernel;
        EACH_ITEM (name, saved_list(job, item, "missing", MOST_GAPS))
            report->kernels.items[next].gaps |=
                gap_bit(job, names, item_text(job, name, "missing"));
        next++;
    }
}

static uint64_t excess(uint64_t whole, uint64_t part)
{
    return whole - MIN(whole, part);
}

void coverage_read(Job *job, const json_t *object, Report *report)
{
    if (!object)
        fail(job, REASON_DAMAGED_IMAGE, "it has no `coverage`");
    EACH_OBJECT (item, job, object, "unchecked", MOST_SAVED_ITEMS)
        *VEC_ADD(job, &report->kernels) = read_unchecked(job, item);
    read_checked(job, object, report);
    Totals named = totals_of(report);
    Unnamed *unnamed = &report->unnamed;
    unnamed->kernels = excess(saved_number(job, object, "checked"), named.checked_kernels);
    if (saved_number(job, object, "kernels") > named.kernels + unnamed->kernels)
        fail(job, REASON_DAMAGED_IMAGE,
             "`coverage` has kernels that are neither checked nor named "
             "as unchecked");
    unnamed->skipped_launches =
        excess(saved_count(job, object, "skipped_launches"), named.skipped_launches);
    unnamed->launches = MAX(excess(saved_count(job, object, "launches"), named.launches),
                            unnamed->skipped_launches);
}
