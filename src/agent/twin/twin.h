/* A twin is a kernel rewritten and loaded as a module of its own, which is launched in the
   original's place. It shares the original's variables and constants. The original stays loaded:
   the program's queries see it, and it runs whenever the twin cannot. */
#pragma once

#include "agent/context.h"
#include "agent/twin/facts.h"
#include "agent/twin/image.h"
#include "rewrite/linkage.h"
#include "rewrite/rewrite.h"

/* With registers added freely, and with only those that cost no occupancy. */
typedef enum {
    VARIANT_ROOMY,
    VARIANT_TIGHT,
    VARIANT_COUNT
} VariantKind;

typedef struct Callees Callees;

struct Variant {
    _Atomic bool built; /* then it has either a function or a failure, for good */
    Failure failure;
    CUmodule module;
    CUfunction function;
    unsigned registers;
    ProbeParameter parameter;
    bool has_linkage;
    Linkage linkage;
    Callees *callees; /* null unless it follows pointers */
    _Atomic uint64_t attributes_seen;
};

struct Twin {
    Job job; /* holds its vectors */
    Image *image;
    Context *context;
    KernelEntry *entry;
    KernelFacts *facts; /* set with `original`, once the program has named the kernel */
    CUmodule original_module;
    _Atomic CUfunction original;
    unsigned original_registers;
    bool can_poll; /* its blocks may wait for one another */
    VEC(Parameter) parameters;
    uint32_t parameter_size;
    Variant variants[VARIANT_COUNT];
    Twin *next;
};

/* A kernel that is rewritten, and not yet loaded. */
typedef struct {
    const Kernel *kernel;
    Rewritten rewritten;
} TwinDraft;

/* In build.c. Any thread may draft, once the image is unpacked. Loading needs a visit to the
   twin's context. */
TwinDraft variant_draft(Job *job, const Twin *twin, VariantKind kind);
void variant_load(Job *job, Twin *twin, VariantKind kind, TwinDraft draft);
