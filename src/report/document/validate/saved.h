/* Reads a saved report of any tool and any earlier version. docs/clusters.md has the limits. */
#pragma once

#include "report/collect/report.h"

enum {
    LARGEST_SAVED_REPORT = 256 << 20,
    DEEPEST_SAVED_REPORT = 32,
    MOST_SAVED_ITEMS = 1 << 20, /* findings, kernels, branches or steps of the flow */
    MOST_SAVED_PARTS = 1 << 12  /* in any list within one of those */
};

/* Fills `report`, or fails the job with the cause. The coverage may lie in a job of its own, which
 * can be released sooner. */
void report_read(Job *job, Job *coverage, Bytes text, Report *report);
