/* Finds a chip's stress pattern from the weak outcomes of MP, LB and SB: first the patch size, then
   the sequence, then the spread. A stage measures all its candidates in turn, round after round,
   until its time is up. */
#pragma once

#include "base/vec.h"
#include "litmus/source.h"
#include "stress/pattern.h"

typedef struct {
    const StressPattern *pattern; /* null for no stress */
    uint32_t first_word, seed;
} Setting;

typedef struct Chip {
    size_t instances;
    /* Runs each instance of a built-in test once, and adds 1 to `weak` for each that was. */
    void (*run)(Job *job, struct Chip *chip, size_t test, Setting setting, uint32_t *weak);
    double (*seconds)(const struct Chip *chip);
} Chip;

/* How alike two scratch words are in the instances that they make weak. */
typedef struct {
    uint32_t distance; /* in words */
    double correlation;
} Likeness;

typedef struct {
    StressPattern pattern; /* with a spread of 0 for no stress */
    uint64_t runs, weak[BUILT_IN_TESTS];
} Candidate;

typedef VEC(Candidate) Candidates;

enum {
    FINALIST_NONE,
    FINALIST_SHIPPED,
    FINALIST_TUNED
};

typedef struct {
    VEC(Likeness) likeness; /* from a word with itself to two unrelated words */
    bool has_patches;       /* otherwise the patch size is the shipped one */
    Candidates sequences;   /* the best first */
    Candidates spreads;
    Candidates finalists; /* measured afresh, since a winner's own figure flatters it */
    StressPattern best;
    bool saw_weak; /* under `best`; without that it means nothing */
} Tuning;

Tuning tune_stress(Job *job, Chip *chip, double seconds);
