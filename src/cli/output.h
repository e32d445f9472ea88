/* A file that a report goes to. It is tried before the work starts, so that a bad path costs no
   run. New contents replace the old in one step, once they are on the disk in full. */
#pragma once

#include "base/job.h"
#include "record/rank.h"

#include <stdio.h>

typedef struct {
    const char *path;               /* null if none was asked for */
    const char *target, *temporary; /* null for what cannot be replaced, such as a pipe */
    uint64_t drawn;                 /* names the temporary file, here and for its ranks */
    FILE *stream;                   /* without a target */
    FILE *file;                     /* from output_start() to output_finish() */
    char *text;
    size_t size;
} Output;

/* Expands %p, %q{VAR} and %% in a path. */
const char *output_expand(Job *job, const char *pattern);

/* `pattern` is expanded, and may be null. In a parallel job the name gains the rank, unless a
   variable has put it there. */
Output output_open(Job *job, const char *pattern);
Output output_open_as(Job *job, const char *pattern, JobRank rank);

/* The file beside `whole` for one of its ranks. There is none beside a stream. */
Output output_of_rank(Job *job, const Output *whole, uint32_t rank);

/* A link stays, and what it leads to is replaced. That need not exist. */
const char *output_follow_links(Job *job, const char *path);

/* Whether it goes to stdout or stderr, after what is there. */
bool output_is_appended(const Output *output);

/* Where to write the new contents, or null if no file was asked for. */
FILE *output_start(Output *output);

/* Saves what was written since the start. False, after a message, if `written` is false or anything
   was lost; the earlier file then stays. Only a file with a `target` can be started again. */
bool output_finish(Output *output, bool written);

/* The same without the message: 0 or an errno value. */
int output_commit(Output *output, bool written);
void output_complain(const Output *output, int error);

/* Leaves things as they were before output_open(). */
void output_abandon(Output *output);
