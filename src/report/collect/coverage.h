/* Which kernels and launches were checked, from the log to the text and to JSON. */
#pragma once

#include "record/record.h"
#include "report/collect/report.h"

enum {
    MOST_GAPS = 32
};

/* For qsort(): by name. */
int kernels_compare(const void *a, const void *b);

/* Adds the launches of another kernel of its name. True if it takes that one's failure too. */
bool kernel_absorb(KernelCoverage *first, const KernelCoverage *other);

/* The bit of a gap among `names`, which has room for MOST_GAPS and a null, and gains a new one. */
unsigned gap_bit(Job *job, const char **names, const char *name);

struct json_t;

/* Adds a kernel of the log, in which it trusts nothing. `size` is that of the entry. */
void coverage_take(Job *job, Report *report, const KernelEntry *entry, size_t size);

/* Then makes one of the kernels of each name. */
void coverage_merge(Report *report);

/* Adds the kernels of another run, copied into `job`. */
void coverage_add(Job *job, Report *report, const Report *run);

/* The remark for a run in which no launch was checked; null for any other. */
const char *coverage_why_nothing(const Report *report);

/* Whether kernels ran, and every result of every launch was checked. */
bool coverage_is_whole(const Report *report);

void coverage_write_text(const Report *report, FILE *out);
struct json_t *coverage_json(const Report *report);

/* The one line that sums up what `inspect` has listed. */
void coverage_write_inspected(const Report *report, FILE *out);

void coverage_read(Job *job, const struct json_t *object, Report *report);
