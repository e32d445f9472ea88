/* Memory stress after Sorensen and Donaldson (PLDI 2016): which words of a scratchpad are
   hammered, and how. */
#pragma once

#include <stdint.h>

enum {
    STRESS_PATCHES = 64,
    PATCH_STEP = 37, /* coprime to that, so the chosen patches differ */
    MAX_PATCH_WORDS = 4096,
    MAX_SEQUENCE = 5,
    MAX_TUNED_DEVICES = 16,
    DEVICE_NAME_SIZE = 96
};

typedef enum {
    STRESS_NONE,
    STRESS_TUNED,  /* one word in each of `spread` patches gets the sequence */
    STRESS_RANDOM, /* any word of the patches gets a load or a store */
    STRESS_CACHE,  /* each word of a scratchpad as large as the L2 cache gets a load and a store */
    STRESS_KINDS
} StressKind;

typedef struct {
    uint32_t patch_words, spread;
    char sequence[MAX_SEQUENCE + 1]; /* l for a load, s for a store */
} StressPattern;

/* What `warpsan tune` has measured, by the name of the GPU. */
typedef struct {
    uint32_t count;
    struct {
        char name[DEVICE_NAME_SIZE];
        StressPattern pattern;
    } devices[MAX_TUNED_DEVICES];
} StressProfile;

extern const char *const stress_names[STRESS_KINDS];
extern const StressPattern hopper_pattern;

/* The GPU's own pattern, or hopper_pattern. */
const StressPattern *pattern_for(const StressProfile *profile, const char *device_name);

/* The steps of its sequence that are `access`. */
uint32_t pattern_mask(const StressPattern *pattern, char access);
