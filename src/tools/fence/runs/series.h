/* `fence` on a GPU: the program runs many times, with and without stress. */
#pragma once

#include "cli/options.h"
#include "cli/run/launcher.h"

/* As run_program(), but it gives -1 after a message if the check cannot be run. The exit status is
   that of the first run that failed. */
int fence_run(Job *job, const Options *options, const RunRequest *request, Report *report);
