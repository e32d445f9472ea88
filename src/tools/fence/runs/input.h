/* Gives every run the same stdin. A file is rewound, and what comes through a pipe is kept as it is
   read. A terminal is left alone. */
#pragma once

#include "base/job.h"

#include <stdio.h>
#include <sys/types.h>

typedef struct {
    off_t start; /* in a file */
    FILE *kept;  /* of a pipe */
    pid_t feeder;
    int over;   /* closing it ends the feeder */
    FILE *pipe; /* for the run under way; null if it reads stdin itself */
} Input;

Input input_open(Job *job);
void input_close(Input *input);

/* Call these around each run. */
void input_begin(Job *job, Input *input);
void input_end(Input *input);
