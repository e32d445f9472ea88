/* What is kept of a rewritten kernel for as long as the process lasts. Safe from any thread. */
#pragma once

#include "agent/twin/twin.h"
#include "tools/race/race.h"

typedef struct {
    uint32_t section;
    Bytes text, attributes;
} TracedPart;

typedef struct TracedKernel {
    Job job;
    const Arch *arch;
    TracedPart *parts;
    size_t part_count;
    uint32_t site_count;
    _Atomic uint32_t *access_sites; /* by site: for sites_make() */
    Failure failure;                /* why it cannot be traced, if so */
    bool may_signal, may_wait;      /* as in Subject */
    struct TracedKernel *next;      /* the same kernel for another architecture */
} TracedKernel;

/* ToolAgent.rewritten. */
void kernel_keep(Job *job, const Twin *twin, const Kernel *kernel, const Rewritten *rewritten);

/* Null if it was not rewritten. */
const TracedKernel *kernel_of(const Twin *twin, const SitesEntry *sites);

/* Why a kernel that was rewritten cannot be traced, or null. */
const Failure *kernel_obstacle(const KernelEntry *entry);

/* Made on first use. Null if the log is full. */
ShareEntry *share_of(KernelEntry *kernel);
