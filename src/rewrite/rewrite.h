/* A kernel in, a verified kernel with a tool's probes out. */
#pragma once

#include "cubin/kernel.h"
#include "rewrite/probe.h"

typedef struct {
    const Probe *probe;
    /* Add no register that would lower the number of resident warps. */
    bool keep_occupancy;
    const Settings *settings; /* null for the defaults */
} RewriteOptions;

typedef struct {
    const Program *program;
    Selection selection; /* its sites are numbered through the kernel's parts in order */
} RewrittenPart;

typedef struct {
    KernelChanges changes; /* for kernel_extract() */
    RewrittenPart *parts;  /* as in the kernel */
    uint32_t site_count;
    unsigned gaps; /* these two over all parts */
    bool copies;
} Rewritten;

/* Fails with a named reason unless every part was rewritten and passed the verifier. */
Rewritten rewrite_kernel(Job *job, const Kernel *kernel, const RewriteOptions *options);
