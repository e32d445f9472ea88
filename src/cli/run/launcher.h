/* Runs a program with the agent in front of its driver, and reads what came of it. */
#pragma once

#include "cli/api/attachment.h"
#include "cli/device.h"
#include "cli/tool.h"
#include "record/record.h"
#include "report/collect/collect.h"

struct RunRequest {
    char *const *command;
    const Tool *tool;
    Device device; /* without a driver the program runs without the agent */
    FILE *output;  /* replaces the program's stdout, unless null */
    Settings settings;
    const Suppressions *suppressions; /* may be null */
    FILE *input;                      /* replaces the program's stdin, unless null */
    double timeout;  /* seconds after which the program and its children are killed; 0 for never */
    double linger;   /* the seconds to wait for processes that outlive the program */
    Gleaner gleaner; /* may be empty */
    void *argument;
    double refresh; /* the seconds that a new finding may wait for an early report; 0 for ever */
    /* Called with each early report, in a forked copy of the launcher. Unless it is null, SIGTERM
       and SIGHUP stay blocked after the run, so that they cannot cost the final report. */
    void (*take_early)(Job *job, Report *report, void *argument);
    const Options *options;       /* for the program's questions; without them it gets no answer */
    const Attachment *attachment; /* null, unless the program runs already */
};

/* Gives 0 and fills `report`, or the errno for which the program could not be started. */
int run_program(Job *job, const RunRequest *request, Report *report);
