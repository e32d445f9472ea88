/* What the user asked of fence, and how it perturbs one run on a GPU: with stress beside each
   launch, other thread and block ids, delays, and added fences. */
#pragma once

#include "record/record.h"
#include "stress/parameters.h"

enum {
    MAX_FENCE_MARKS = 4096
};

/* A FenceScope in its low two bits, below a key that names one instruction in any run. */
typedef uint64_t FenceMark;

/* A mask. */
typedef enum {
    DELAY_WARPS = 1,
    DELAY_COPIES = 2,
    DELAY_ALL = DELAY_WARPS | DELAY_COPIES
} DelayKinds;

#define DELAY_NAMES "none", "warps", "copies", "all"

typedef struct {
    bool permutes;
    uint32_t delays; /* a DelayKinds */
    uint32_t stress; /* a StressKind */
    uint64_t seed;
    StressProfile profile;
    /* In rising order. Each gives the fence after the accesses from its key up to the next. */
    uint32_t mark_count;
    FenceMark marks[MAX_FENCE_MARKS];
} Perturbation;

typedef struct {
    Perturbation perturbation; /* the probes read no further */
    uint64_t runs;
    const char *check; /* null for none */
    double timeout;    /* 0 for the default */
    bool repair, keep_ids;
} FenceSettings;

OWN_SETTINGS_ARE(FenceSettings, fence_settings);

/* What came of it in one context. It is DeviceWindow.own. */
typedef struct {
    StressTotals totals; /* kernels write these */
    uint64_t launches;   /* that were to have a bout; a graph's replay is one */
    StressPattern pattern;
    uint32_t is_tuned; /* the pattern is from the profile */
    uint32_t pci[3];   /* the GPU's domain, bus and device */
} Perturbed;

_Static_assert(sizeof(Perturbed) <= sizeof((DeviceWindow *)0)->own, "it must fit");
