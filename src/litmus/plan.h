/* How a test's threads map to blocks and its barriers to the hardware's, or why they cannot. */
#pragma once

#include "litmus/test.h"

typedef struct {
    unsigned number;  /* the hardware's */
    unsigned threads; /* of the test that meet there; with 1 there is nothing to wait for */
} Meeting;

typedef struct {
    const char *skipped;                            /* the reason; the rest counts only if null */
    unsigned blocks, seats;                         /* seats: the most threads in one block */
    unsigned block[MAX_THREADS], seat[MAX_THREADS]; /* of each thread */
    Meeting meetings[MAX_THREADS][MAX_ROWS];        /* of each barrier statement */
} Plan;

const Plan *plan_test(Job *job, const Test *test);
