/* What came of running a program many times under `fence`. */
#pragma once

#include "report/document/fields.h"
#include "stress/pattern.h"

typedef enum {
    ENDED_WELL,
    ENDED_BY_STATUS,
    ENDED_BY_SIGNAL,
    ENDED_BY_CHECK,
    ENDED_BY_TIMEOUT,
    ENDINGS
} Ending;

typedef struct {
    unsigned runs, endings[ENDINGS];
} RunCounts;

static inline unsigned failed_runs(const RunCounts *counts)
{
    return counts->runs - counts->endings[ENDED_WELL];
}

typedef struct {
    const char *fences; /* none, found or all */
    size_t instructions;
    double kernel_seconds, joules; /* negative where unknown */
} FenceCost;

typedef struct Series {
    uint64_t seed;
    StressKind stress;
    StressPattern pattern;
    bool is_tuned, permutes;
    unsigned delays; /* a DelayKinds */
    RunCounts plain, stressed;
    uint64_t launches, stressed_launches;
    uint64_t self_stressed_launches; /* those of the second whose own warps made the stress */
    struct {
        const char *outcome; /* as in JSON; null if none was asked for */
        const char *text;
        size_t places, kept;
        unsigned runs, confirming_runs;
        VEC(FenceCost) costs;
    } repair;
} Series;

/* For the document's `series`. */
json_t *series_json(const Series *series);
