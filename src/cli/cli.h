/* What all commands share. A call of fail() ends the launcher with status 2. */
#pragma once

#include "base/vec.h"

#include <stdio.h>

enum {
    EXIT_WRONG_CALL = 2,
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127
};

#define WRONG_CALL(job, ...) fail(job, REASON_INTERNAL, __VA_ARGS__)

/* These give the exit status. `argv` starts with the command's name. */
int dispatch(Job *job, int argc, char **argv);
int print_help(FILE *out);
