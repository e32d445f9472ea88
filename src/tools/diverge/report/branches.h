/* The branches of a report: added up, as annotated source, and as JSON. */
#pragma once

#include "report/collect/report.h"

static inline double branch_cost(const BranchCounts *counts)
{
    return counts->overhead + counts->serialised;
}

static inline double branch_active_lanes(const BranchCounts *counts)
{
    return counts->executions ? (double)counts->lanes / (double)counts->executions : 0;
}

static inline uint64_t whole_cycles(double cycles)
{
    return cycles > 0 ? (uint64_t)MIN(cycles + 0.5, 1e18) : 0;
}

void branch_counts_add(BranchCounts *sum, const BranchCounts *more);

/* For qsort(): by kernel, line and offset. */
int branches_compare(const void *left, const void *right);

/* Makes one of each branch that several processes or contexts ran, and orders them by kernel, line
   and offset. */
void report_merge_branches(Report *report);

/* The source around the branches of each kernel that has one of the first `limit` findings. */
void branches_write_text(const Report *report, FILE *out, size_t limit);

struct json_t *branches_json(const Report *report);
void branches_read(Job *job, const struct json_t *root, Report *report);
