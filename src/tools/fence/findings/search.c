#include "tools/fence/findings/search.h"

#include <math.h>

enum {
    FEWEST_RUNS = 3,
    MOST_RUNS = 64,
    ATTEMPTS = 4
};
#define LUCK 0.02

unsigned runs_per_trial(unsigned failures, unsigned runs)
{
    double passing = 1 - (double)MAX(failures, 1) / (runs + 1.0);
    return (unsigned)MAX(FEWEST_RUNS, MIN(ceil(log(LUCK) / log(passing)), MOST_RUNS));
}

static bool holds(Job *job, Search *search, unsigned runs)
{
    TrialResult result =
        search->was_interrupted ? TRIAL_INTERRUPTED : search->try_fences(job, search, runs);
    search->was_interrupted = result == TRIAL_INTERRUPTED;
    return result == TRIAL_PASSED;
}

static void fill(Search *search, size_t first, size_t end, FenceScope scope)
{
    for (size_t i = first; i < end; i++)
        search->scopes[i] = scope;
}

/* Drops a range of fences, or failing that what it can of each half. With `is_needed` the whole is
   known not to go. Says whether all went. */
static bool drop(Job *job, Search *search, size_t first, size_t end, bool is_needed)
{
    FenceScope scope = search->scopes[first];
    fill(search, first, end, FENCE_NONE);
    if (!is_needed && holds(job, search, search->trial_runs))
        return true;
    fill(search, first, end, scope);
    size_t middle = (first + end) / 2;
    /* The later half goes first: of two fences that would each do, the earlier orders the access.
     */
    if (middle > first)
        drop(job, search, first, middle, drop(job, search, middle, end, false));
    return false;
}

static bool narrow(Job *job, Search *search)
{
    bool has_narrowed = false;
    for (FenceScope *scope = search->scopes; scope < search->scopes + search->count; scope++) {
        while (*scope > FENCE_BLOCK) {
            --*scope;
            if (!holds(job, search, search->trial_runs)) {
                ++*scope;
                break;
            }
            has_narrowed = true;
        }
    }
    return has_narrowed;
}

static bool reduce_and_confirm(Job *job, Search *search, FenceScope scope)
{
    fill(search, 0, search->count, scope);
    drop(job, search, 0, search->count, true);
    bool has_narrowed = narrow(job, search);
    if (holds(job, search, search->confirming_runs))
        return true;
    /* A fence that is too narrow still costs time, which can hide the fault for a while. */
    for (size_t i = 0; i < search->count; i++)
        search->scopes[i] = search->scopes[i] ? scope : FENCE_NONE;
    return has_narrowed && holds(job, search, search->confirming_runs);
}

bool search_fences(Job *job, Search *search)
{
    FenceScope scope = FENCE_DEVICE;
    for (unsigned attempt = 0; search->count && attempt < ATTEMPTS;) {
        fill(search, 0, search->count, scope);
        if (!holds(job, search, search->trial_runs)) {
            if (scope++ == FENCE_SYSTEM)
                break;
            continue;
        }
        if (reduce_and_confirm(job, search, scope))
            return true;
        search->trial_runs *= 2;
        search->confirming_runs = MAX(search->confirming_runs, 4 * search->trial_runs);
        attempt++;
    }
    return false;
}
