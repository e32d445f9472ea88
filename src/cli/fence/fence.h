/* `fence` on a GPU: the program runs many times, with and without stress. */
#pragma once

#include "cli/launcher.h"
#include "cli/options.h"

/* Completes the request, or ends the launcher with a message. False on the CPU device, where one
   ordinary run does. */
bool fence_prepare(Job *job, const Options *options, RunRequest *request);

/* As run_program(), but it gives -1 after a message if the check cannot be run. The exit status is
   that of the first run that failed. */
int fence_run(Job *job, const Options *options, const RunRequest *request, Report *report);
