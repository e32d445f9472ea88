/* The commands that run no program of the user's. */
#pragma once

#include "cli/api/attachment.h"
#include "cli/tool.h"

typedef struct {
    const char *name, *arguments, *summary;
    const Option *options; /* its own, or null */
    const char *borrowed;  /* the common options that it takes, as --help lists them */
    size_t options_size;   /* of its structure that starts with Options */
    int (*run)(Job *job, Options *options); /* gives the exit status */
    DeviceChoice device;                    /* by default */
    bool tries_probes; /* so it takes the main tool's options that shape them */
} Command;

extern const Command inspect_command, report_command, litmus_command, tune_command,
    selftest_command;

/* Runs a program under the tool. `argv` starts with the tool's name. With an `attachment`, the
   program runs already. */
int command_check(Job *job, const Tool *tool, const Attachment *attachment, int argc, char **argv);
