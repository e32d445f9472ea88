/* The branches that were executed, from the counters of all processes. */
#pragma once

#include "report/collect/reader.h"

/* In warps, and in cycles of one warp scheduler. */
typedef struct {
    uint64_t executions, divergent;
    uint64_t lanes; /* active, over all executions */
    double overhead, serialised;
} BranchCounts;

/* A branch that was executed. */
typedef struct {
    const char *kernel;
    SourceLine source; /* from the kernel's own table */
    uint32_t section, offset;
    const char *instruction;
    BranchCounts counts;
    bool is_exact;
    bool is_avoidable; /* it has split a warp for more than to elect a producer */
    uint32_t pid;
    uint64_t launch;           /* its kernel's first that was checked */
    HostCall call;             /* of that launch, if it diverged */
    const char *sass, *symbol; /* likewise, and the next */
    DeviceStack device_stack;
} Branch;

/* The estimated cycles of a kernel's checked launches in one context. */
typedef struct {
    const char *kernel;
    double cycles;
} Workload;

typedef struct {
    VEC(Branch) all;
    VEC(Workload) workloads;
} Branches;

static inline double branch_cost(const BranchCounts *counts)
{
    return counts->overhead + counts->serialised;
}

static inline uint64_t whole_cycles(double cycles)
{
    return cycles > 0 ? (uint64_t)MIN(cycles + 0.5, 1e18) : 0;
}

void branch_counts_add(BranchCounts *sum, const BranchCounts *more);

/* Those of the reading's report. */
Branches *branches_of(const Reading *reading);

/* Makes one of each branch that several processes or contexts ran, orders them by kernel, line and
   offset, and lists them in the report. */
void branches_conclude(const Reading *reading);
