/* A document's `coverage`: which kernels and launches were checked. */
#pragma once

#include "report/document/fields.h"

bool coverage_has_checked_launch(const json_t *coverage);

/* How many of the unchecked kernels the options left out. */
size_t coverage_skipped_kernels(const json_t *coverage);

/* A list of what is `missing` within kernels, in order, each with the number of those `kernels`. */
json_t *coverage_gaps(Job *job, const json_t *coverage);

/* Refuses the coverage of a saved report, or completes it. */
void coverage_validate(Job *job, json_t *document);

/* Of several reports, with one kernel of each name. */
typedef struct {
    json_t *totals, *kernels, *partly; /* the last two by name */
    uint64_t most_kernels;             /* an older report counts kernels that it does not name */
} CoverageSum;

CoverageSum coverage_sum_open(Job *job);
void coverage_sum_add(CoverageSum *sum, const json_t *coverage);
json_t *coverage_sum_close(Job *job, const CoverageSum *sum);
