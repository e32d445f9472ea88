/* Counts a test's outcomes, and judges each by the test's final clause. */
#pragma once

#include "litmus/test.h"

enum {
    MAX_OUTCOMES = 1024
};

typedef struct {
    const int32_t *values; /* of the test's shown variables */
    uint64_t count;
    bool observed;
} FinalState;

typedef struct {
    const char *skipped; /* the reason, or null */
    uint64_t runs, observed;
    uint64_t unfinished;    /* instances that gave up in a loop; they are no runs */
    VEC(FinalState) listed; /* in the order of their values */
} Outcomes;

/* Whether the outcome meets an exists or ~exists condition, or breaks a forall. */
bool is_observed(const Test *test, const int32_t *values);

void outcomes_add(Job *job, Outcomes *histogram, const Test *test, const int32_t *values);
