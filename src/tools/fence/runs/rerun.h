/* Runs the program again and again, and judges each run. */
#pragma once

#include "cli/options.h"
#include "cli/run/launcher.h"
#include "tools/fence/findings/places.h"
#include "tools/fence/report/series.h"
#include "tools/fence/runs/input.h"

typedef enum {
    RUN_PLAIN, /* without the agent */
    RUN_STRESSED,
    RUN_TIMED /* with no stress, delays or other ids */
} RunKind;

typedef struct {
    RunKind kind;
    const FenceMark *marks;
    size_t mark_count;   /* at most MAX_FENCE_MARKS */
    FencePlaces *places; /* unless null, it gets those that had a fence */
} RunOrder;

/* Good until the next run. */
typedef struct {
    Ending ending;
    Report report;
    Perturbed perturbed; /* summed over contexts */
    uint64_t seed;
} RunResult;

typedef struct {
    const FenceSettings *options;
    const RunRequest *request;
    Job scratch;
    Input input;
    uint64_t next_seed, failed_seed;
    double longest; /* seconds of a run that was not cut off */
    unsigned runs;
    int interruption; /* a signal */
    int error;        /* as fence_run() gives it */
} Rerunner;

Rerunner *rerunner_open(Job *job, const RunRequest *request);
void rerunner_close(Rerunner *rerunner);

/* False after an interruption or an error, and then the run does not count. */
bool rerun(Job *job, Rerunner *rerunner, const RunOrder *order, RunResult *result);
