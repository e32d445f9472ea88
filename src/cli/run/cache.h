/* The folder in which the agent keeps rewritten kernels. */
#pragma once

#include "base/job.h"
#include "record/settings.h"

/* Makes room there and names it in `settings`, unless there is no folder that is safe to use. */
void cache_prepare(Job *job, Settings *settings);
