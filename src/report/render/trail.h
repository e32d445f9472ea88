/* A finding of a JSON report as a row of steps, which the page draws and SARIF lists. */
#pragma once

#include "report/document/excerpts.h"
#include "report/document/findings.h"
#include "report/document/ranks.h"
#include "report/render/words.h"

enum {
    MOST_STEPS = 48
};

typedef enum {
    STEP_SOURCE, /* where a loaded value came from */
    STEP_BIRTH,  /* the finding's own, its cause's, or that of a NaN that it led to */
    STEP_ESCAPE, /* a fate that is an error */
    STEP_KILL,
    STEP_PLACE /* of a finding that is not about a value */
} StepKind;

typedef struct {
    StepKind kind;
    const char *title, *detail; /* the detail may be null */
    const json_t *place;        /* the object with its file, line, kernel, launch and SASS */
    const char *doubt;          /* says that it, or its tie to its parent, is inferred; or null */
    unsigned depth;             /* its parent is the last step before it with one less */
    size_t finding;             /* 1 + the index of another finding that tells of it, or 0 */
} TrailStep;

typedef struct {
    TrailStep steps[MOST_STEPS];
    size_t count, left_out;
    size_t own; /* the step at the finding's own place */
    bool follows_value;
} Trail;

const Trail *trail_of(Job *job, const Causes *causes, size_t index);

/* Such as "NaN (f32) born". */
const char *finding_title(Job *job, const json_t *finding);

/* The object's `file` and `line`. The line is 0 without a file. */
SourceLine place_source(const json_t *object);
