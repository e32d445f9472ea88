/* How the launcher starts the programs behind `litmus` and `tune`, and how they answer. */
#pragma once

#include "base/job.h"

enum {
    ARGUMENT_LIBRARY = 1, /* the driver's path */
    ARGUMENT_DEVICE,      /* gpu or cpu */
    ARGUMENT_AMOUNT,      /* iterations, or seconds of tuning */
    ARGUMENT_STRESS,      /* 1 or 0 */
    ARGUMENT_DIVERGENCE,  /* likewise; only `tune` reads it */
    ARGUMENT_PROFILE,     /* empty for the user's own */
    ARGUMENT_REPORT,      /* an open file descriptor, for the JSON */
    ARGUMENT_FILES
};

static inline const char *child_profile(char **argv)
{
    return *argv[ARGUMENT_PROFILE] ? argv[ARGUMENT_PROFILE] : NULL;
}

struct json_t;

/* Writes the JSON report with `members`, which it takes over. Fails if that or stdout was lost. */
void child_report(Job *job, char **argv, const char *tool, const char *device_name,
                  struct json_t *members);
