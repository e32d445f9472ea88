/* A twin is a kernel rewritten and loaded as a module of its own, which is launched in the
   original's place. It shares the original's variables and constants. The original stays loaded:
   the program's queries see it, and it runs whenever the twin cannot. */
#pragma once

#include "agent/context.h"
#include "agent/image.h"
#include "agent/profile.h"
#include "rewrite/linkage.h"
#include "rewrite/rewrite.h"

/* With registers added freely, and with only those that cost no occupancy. */
typedef enum {
    VARIANT_ROOMY,
    VARIANT_TIGHT,
    VARIANT_COUNT
} VariantKind;

typedef struct Callees Callees;

typedef struct {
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
} Variant;

typedef struct Twin {
    Job job; /* holds its vectors */
    Image *image;
    Context *context;
    KernelEntry *entry;
    Profile *profile; /* set with `original`, once the program has named the kernel */
    CUmodule original_module;
    _Atomic CUfunction original;
    unsigned original_registers;
    bool can_poll; /* its blocks may wait for one another */
    unsigned movable_ids;
    VEC(Parameter) parameters;
    uint32_t parameter_size;
    Variant variants[VARIANT_COUNT];
    struct Twin *next;
} Twin;

typedef struct {
    uint64_t blocks;
    unsigned threads;
    bool needs_residency; /* cooperative or in clusters */
} LaunchShape;

/* The twin of a function or kernel handle in a context. Null if the driver does not know the
   handle, so that the launch will fail. */
Twin *twin_find(CUfunction handle, Context *context);

/* A variant that runs wherever the original would in this shape, built if need be. Null, with the
   reason in *failure, if there is none. */
Variant *twin_variant(Twin *twin, LaunchShape shape, Failure *failure);

void twins_unload_image(const Image *image);
void twins_forget_context(const Context *context);

/* A kernel that is rewritten, and not yet loaded. */
typedef struct {
    const Kernel *kernel;
    Rewritten rewritten;
} TwinDraft;

/* In build.c. Any thread may draft, once the image is unpacked. Loading needs a visit to the
   twin's context. */
TwinDraft variant_draft(Job *job, const Twin *twin, VariantKind kind);
void variant_load(Job *job, Twin *twin, VariantKind kind, TwinDraft draft);
