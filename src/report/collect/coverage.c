#include "report/collect/coverage.h"

#include "base/demangle.h"

#include <stdlib.h>

void kernels_take(Job *job, Kernels *kernels, const KernelEntry *entry, size_t size)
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
    *VEC_ADD(job, kernels) = kernel;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const KernelCoverage *)a)->name, ((const KernelCoverage *)b)->name);
}

static void absorb(KernelCoverage *first, const KernelCoverage *other)
{
    Reason own = first->failure.reason, reason = other->failure.reason;
    first->launches += other->launches;
    first->unchecked_launches += other->unchecked_launches;
    first->skipped_launches += other->skipped_launches;
    first->gaps |= other->gaps;
    if ((!own || own == REASON_SKIPPED) && reason != REASON_SKIPPED)
        first->failure = other->failure;
}

/* A kernel counts once, however many images and processes hold it. */
static void settle(Kernels *kernels)
{
    KernelCoverage *items = kernels->items;
    size_t kept = 0;
    qsort(items, kernels->count, sizeof *items, by_name);
    VEC_EACH (kernel, kernels) {
        if (!kept || by_name(&items[kept - 1], kernel))
            items[kept++] = *kernel;
        else
            absorb(&items[kept - 1], kernel);
    }
    kernels->count = kept;
}

void kernels_add(Job *job, Kernels *kernels, const Kernels *more)
{
    size_t sorted = kernels->count;
    VEC_EACH (kernel, more) {
        KernelCoverage *known =
            sorted ? bsearch(kernel, kernels->items, sorted, sizeof *kernel, by_name) : NULL;
        if (known) {
            absorb(known, kernel);
            continue;
        }
        KernelCoverage *added = VEC_ADD(job, kernels);
        *added = *kernel;
        added->name = job_format(job, "%s", kernel->name);
    }
    if (kernels->count > sorted)
        settle(kernels);
}

static json_t *checked_json(const KernelCoverage *kernel)
{
    json_t *object = json_pack("{so so}", "kernel", json_of_bytes(kernel->name), "all_launches",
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
        json_pack("{ss so so}", "reason", reason_name(kernel->failure.reason), "detail",
                  json_of_bytes(kernel->failure.message), "launches",
                  json_of_count(is_skipped ? kernel->launches : kernel->unchecked_launches)));
    return object;
}

static json_t *gaps_json(const KernelCoverage *kernel, const char *const *names)
{
    json_t *missing = json_array();
    for (unsigned bit = 0; names && names[bit]; bit++)
        if (kernel->gaps >> bit & 1)
            json_array_append_new(missing, json_of_bytes(names[bit]));
    return json_pack("{so so}", "kernel", json_of_bytes(kernel->name), "missing", missing);
}

json_t *kernels_json(const Kernels *kernels, const char *const *gap_names)
{
    json_t *unchecked = json_array(), *partly = json_array(), *checked = json_array();
    uint64_t launches = 0, skipped_launches = 0;
    VEC_EACH (kernel, kernels) {
        launches += kernel->launches;
        skipped_launches += kernel->skipped_launches;
        if (kernel->failure.reason)
            json_array_append_new(unchecked, unchecked_json(kernel));
        else
            json_array_append_new(checked, checked_json(kernel));
        if (!kernel->failure.reason && kernel->gaps)
            json_array_append_new(partly, gaps_json(kernel, gap_names));
    }
    return json_pack("{so so so so so so so}", "kernels", json_of_count(kernels->count), "checked",
                     json_of_count(json_array_size(checked)), "unchecked", unchecked,
                     "partly_checked", partly, "launches", json_of_count(launches),
                     "skipped_launches", json_of_count(skipped_launches), "checked_kernels",
                     checked);
}
