/* A traced launch, or a copy, as the detector takes it. */
#pragma once

#include "tools/race/agent/kernels.h"
#include "tools/race/agent/sampling.h"
#include "tools/race/agent/streams.h"

typedef struct {
    Subject subject;
    Turn turn;
    /* The rest is a launch's. */
    const TracedKernel *kernel;
    const SitesEntry *sites;
    Box box;
    uint32_t cluster[3];
    Instructions *code; /* by part, during its replay */
} Traced;

extern const Feed trace_feed;

/* The part of the kernel that lies in `section`. */
size_t traced_part(const Traced *traced, uint32_t section);
