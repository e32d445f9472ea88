/* Empirical fence insertion, after Sorensen and Donaldson: with a fence at every place, drop fences
   while runs pass, narrow the rest, and confirm them with a longer series. */
#pragma once

#include "rewrite/emitter.h"

typedef enum {
    TRIAL_PASSED,
    TRIAL_FAILED,
    TRIAL_INTERRUPTED
} TrialResult;

typedef struct Search {
    size_t count;       /* of places */
    FenceScope *scopes; /* the fence at each; those under trial, and in the end those found */
    /* Whether so many runs in a row pass with those fences. */
    TrialResult (*try_fences)(Job *job, struct Search *search, unsigned runs);
    unsigned trial_runs, confirming_runs; /* they grow whenever a confirmation fails */
    bool was_interrupted;
} Search;

/* How many runs in a row would all pass only by rare luck, if nothing had changed. */
unsigned runs_per_trial(unsigned failures, unsigned runs);

/* False if no set of fences was confirmed. */
bool search_fences(Job *job, Search *search);
