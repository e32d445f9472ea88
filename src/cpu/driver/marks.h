/* The agent's word on which launches are to be observed. */
#pragma once

#include "record/finding.h"

/* The mark of the `index`th kernel of the launch or replay that this thread is asking for. */
LaunchMark mark_of_kernel(size_t index);
