/* A file that a report goes to. It is opened before the work starts, so that a bad path costs no
   run, and keeps its old contents until there are new ones. */
#pragma once

#include "base/job.h"

#include <stdio.h>

typedef struct {
    const char *path; /* null if none was asked for */
    FILE *file;
    bool created;
} Output;

/* Expands %p, %q{VAR} and %% in a path. */
const char *output_expand(Job *job, const char *pattern);

/* `pattern` is expanded, and may be null. */
Output output_open(Job *job, const char *pattern);

/* The emptied file, or null if none was asked for. */
FILE *output_start(Output *output);

/* Closes the file. False, after a message, if `written` is false or anything was lost. */
bool output_finish(Output *output, bool written);

/* Leaves things as they were before output_open(). */
void output_abandon(Output *output);
