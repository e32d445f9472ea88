/* Has Python list its tensors (record/tensors.h), so that a finding can name one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `launch` is the last that the driver has accepted. Without `is_whole` it lists only new and named
   tensors, which is quick. False if this thread cannot wait for one now. */
bool census_take(uint64_t launch, bool is_whole);
