/* The file in which `warpsan tune` keeps what it has measured. docs/tune.md gives its format. */
#pragma once

#include "base/job.h"
#include "stress/pattern.h"

/* `given`, or without it the user's own profile. Null if the user has no home. */
const char *profile_path(Job *job, const char *given);

/* Fails with a message that names the file and the fault. The user's own profile need not exist. */
StressProfile profile_read(Job *job, const char *given);

/* Fails unless profile_save() is likely to work. It makes the user's own folder. */
void profile_check_writable(Job *job, const char *given);

/* Sets one GPU's pattern, and keeps all else that the file holds. */
void profile_save(Job *job, const char *given, const char *device, const StressPattern *pattern);
