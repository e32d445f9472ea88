/* A kernel in, a verified kernel with a tool's probes out. */
#pragma once

#include "cubin/kernel.h"
#include "rewrite/probe.h"

/* For a function that is rewritten after the twin that calls it. */
typedef struct {
    uint32_t linkage;   /* the offset of that twin's added parameter in constant bank 0 */
    unsigned registers; /* that twin's count */
    /* A mask of the words in the tool's parameter that the function has for itself, and the handle
       of a copy of the parameter that holds them. */
    uint32_t own_words;
    uint64_t handle;
} LateCallee;

typedef struct {
    const Probe *probe;
    /* Add no register that would lower the number of resident warps. */
    bool keep_occupancy;
    const void *settings;   /* the tool's own; null for the defaults */
    const LateCallee *late; /* null for a kernel */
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
    Reach reach;
    bool has_linkage;          /* its added parameter starts with one */
    bool stubs_cost_occupancy; /* the hot code would do with fewer registers */
} Rewritten;

/* Fails with a named reason unless every part was rewritten and passed the verifier. */
Rewritten rewrite_kernel(Job *job, const Kernel *kernel, const RewriteOptions *options);
