#include "tools/fence/runs/repair.h"

#include "report/render/terminal.h"
#include "tools/fence/findings/search.h"
#include "tools/fence/runs/energy.h"

#include <stdlib.h>

enum {
    FEWEST_TIMED_RUNS = 3,
    MOST_TIMED_RUNS = 10
};
/* The energy counter moves in coarse steps, so it is read around several runs. */
#define TIMED_SECONDS 2.0

typedef struct {
    Search search;
    Rerunner *rerunner;
    FencePlaces places;
    FenceMark marks[MAX_FENCE_MARKS];
    uint32_t pci[3];
    bool is_too_large;
    bool lost_a_kernel; /* under fences, one could not be rewritten */
} Repair;

static size_t unchecked_kernels(const Report *report)
{
    size_t count = 0;
    VEC_EACH (kernel, &report->kernels)
        count += kernel->unchecked_launches != 0;
    return count;
}

static size_t fenced_places(const Search *search)
{
    size_t count = 0;
    for (size_t i = 0; i < search->count; i++)
        count += search->scopes[i] != FENCE_NONE;
    return count;
}

static RunOrder order_for(Repair *repair, RunKind kind, const FenceScope *scopes)
{
    size_t count = places_marks(&repair->places, scopes, repair->marks);
    repair->is_too_large |= count > MAX_FENCE_MARKS;
    return (RunOrder){kind, repair->marks, MIN(count, MAX_FENCE_MARKS)};
}

static TrialResult try_fences(Job *job, Search *search, unsigned runs)
{
    Repair *repair = (Repair *)search;
    RunOrder order = order_for(repair, RUN_STRESSED, search->scopes);
    RunResult run = {0};
    unsigned done = 0;
    for (; done < runs && !run.ending; done++)
        if (repair->is_too_large || !rerun(job, repair->rerunner, &order, &run))
            return TRIAL_INTERRUPTED;
    progress_say("fences at %zu of %zu places: %s %u of %u", fenced_places(search), search->count,
                 run.ending ? "failed in run" : "passed", done, runs);
    return run.ending ? TRIAL_FAILED : TRIAL_PASSED;
}

/* A run that fails early may not reach all kernels, so it is tried with wider fences too. */
static bool find_places(Job *job, Repair *repair, const Report *report)
{
    RunResult run = {ENDED_BY_STATUS};
    for (FenceMark all = FENCE_DEVICE; all <= FENCE_SYSTEM && run.ending; all++) {
        if (!rerun(job, repair->rerunner, &(RunOrder){RUN_STRESSED, &all, 1, &repair->places},
                   &run))
            return false;
        repair->lost_a_kernel |= unchecked_kernels(&run.report) > unchecked_kernels(report);
        memcpy(repair->pci, run.perturbed.pci, sizeof repair->pci);
    }
    repair->search.count = repair->places.places.count;
    repair->search.scopes = NEW(job, FenceScope, repair->search.count);
    return true;
}

/* Costs */

static int by_value(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* False if it was cut short. A run that a signal ended says nothing of the cost. */
static bool add_cost(Job *job, Repair *repair, Series *series, const char *name,
                     const FenceScope *scopes)
{
    RunOrder order = order_for(repair, RUN_TIMED, scopes);
    double times[MOST_TIMED_RUNS], seconds = 0, before = gpu_joules(repair->pci);
    unsigned runs = 0, whole = 0;
    for (; runs < (seconds < TIMED_SECONDS ? MOST_TIMED_RUNS : FEWEST_TIMED_RUNS); runs++) {
        RunResult run;
        if (!rerun(job, repair->rerunner, &order, &run))
            return false;
        seconds += run.report.seconds;
        if (!run.report.signal && run.perturbed.totals.bouts)
            times[whole++] = (double)run.perturbed.totals.nanoseconds / 1e9;
    }
    qsort(times, whole, sizeof *times, by_value);
    *VEC_ADD(job, &series->repair.costs) =
        (FenceCost){name, places_fences(&repair->places, scopes), whole ? times[whole / 2] : -1,
                    whole == runs && before >= 0 ? (gpu_joules(repair->pci) - before) / runs : -1};
    return true;
}

static void measure_costs(Job *job, Repair *repair, Series *series)
{
    const Search *search = &repair->search;
    FenceScope *all = NEW(job, FenceScope, search->count), widest = FENCE_DEVICE;
    for (size_t i = 0; i < search->count; i++)
        widest = MAX(widest, search->scopes[i]);
    for (size_t i = 0; i < search->count; i++)
        all[i] = widest;
    progress_say("measuring the cost of the fences");
    if (add_cost(job, repair, series, "none", NEW(job, FenceScope, search->count)) &&
        add_cost(job, repair, series, "found", search->scopes))
        add_cost(job, repair, series, "all", all);
}

static void conclude(Series *series, const char *outcome, const char *text)
{
    series->repair.outcome = outcome;
    series->repair.text = text;
}

static void explain_failure(const Repair *repair, Series *series)
{
    if (repair->rerunner->interruption || repair->rerunner->error)
        conclude(series, "interrupted", "the search was cut short");
    else if (repair->is_too_large)
        conclude(series, "failed",
                 "there are too many accesses; choose kernels with --kernel-name");
    else if (repair->lost_a_kernel)
        conclude(series, "failed", "no fences were confirmed, and some kernel could take none");
    else if (!repair->search.count)
        conclude(series, "failed", "no rewritten kernel has a global access to put a fence after");
    else
        conclude(series, "failed",
                 "no set of fences ended the failures; the cause may be another race, or an access "
                 "that the compiler has moved");
}

void repair(Job *job, Rerunner *rerunner, Report *report, Series *series)
{
    unsigned failures = failed_runs(&series->stressed), runs_before = rerunner->runs;
    if (!failures) {
        conclude(series, "not-needed", "no run failed under stress, so there is nothing to go by");
        return;
    }
    Repair *state = NEW(job, Repair, 1);
    Search *search = &state->search;
    state->rerunner = rerunner;
    search->try_fences = try_fences;
    search->trial_runs = runs_per_trial(failures, series->stressed.runs);
    search->confirming_runs = MAX((unsigned)rerunner->options->runs, 4 * search->trial_runs);
    bool is_found = find_places(job, state, report) && search_fences(job, search);
    series->repair.places = search->count;
    series->repair.runs = rerunner->runs - runs_before;
    if (!is_found) {
        explain_failure(state, series);
        return;
    }
    series->repair.kept = fenced_places(search);
    series->repair.confirming_runs = search->confirming_runs;
    conclude(series, "found",
             job_format(job,
                        "with fences at %zu of %zu places, %u runs in a row passed under stress; "
                        "that is evidence, and no proof",
                        series->repair.kept, search->count, search->confirming_runs));
    places_add_findings(job, &state->places, search->scopes, report);
    measure_costs(job, state, series);
}
