/* The order in which the code has two instructions between its barriers. */
#pragma once

#include "cpu/exec/machine.h"

/* Whether a thread can get from `first` to `second` without a barrier, but not back. */
bool only_leads_to(Job *job, const Node *first, const Node *second);
