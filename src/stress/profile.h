/* The file in which `warpsan tune` keeps what it has measured. docs/tune.md gives its format. */
#pragma once

#include "base/job.h"
#include "stress/branch_cost.h"

/* `given`, or without it the user's own profile. Null if the user has no home. */
const char *profile_path(Job *job, const char *given);

/* Fails with a message that names the file and the fault. The user's own profile need not exist. */
StressProfile profile_read(Job *job, const char *given);

/* The same file's costs of a branch. A profile from before they were measured has none. */
BranchCosts profile_read_costs(Job *job, const char *given);

/* Fails unless profile_save() is likely to work. It makes the user's own folder. */
void profile_check_writable(Job *job, const char *given);

/* Sets one GPU's pattern, and keeps all else that the file holds. */
void profile_save(Job *job, const char *given, const char *device, const StressPattern *pattern);

/* The same for its cost of a branch, with the cycles of the benchmark's loop when none diverges. */
void profile_save_cost(Job *job, const char *given, const char *device, double cycles, double base);
