/* The order in which the code has two instructions between its barriers. */
#pragma once

#include "tools/race/analysis/code.h"

/* Whether a thread can get from `first` to `second` without a barrier, but not back. */
bool only_leads_to(Job *job, Instructions code, uint32_t first, uint32_t second);
