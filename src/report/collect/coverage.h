/* Which kernels and launches were checked, from the log to the document's `coverage`. */
#pragma once

#include "record/record.h"
#include "report/document/fields.h"

typedef struct {
    const char *name;
    uint64_t launches, unchecked_launches, skipped_launches; /* the first includes the others */
    Failure failure;                                         /* no reason if it is checked */
    unsigned gaps;
} KernelCoverage;

typedef VEC(KernelCoverage) Kernels;

/* Adds a kernel of the log, in which it trusts nothing. `size` is that of the entry. */
void kernels_take(Job *job, Kernels *kernels, const KernelEntry *entry, size_t size);

/* Adds those of another process or run, copied into `job`. It leaves one of each name, in order. */
void kernels_add(Job *job, Kernels *kernels, const Kernels *more);

/* `gap_names` may be null. */
json_t *kernels_json(const Kernels *kernels, const char *const *gap_names);
