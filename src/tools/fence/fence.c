/* Missing and too narrow memory fences. */
#include "tools/tools.h"

const Tool tool_fence = {
    .name = "fence", .gap_names = (const char *const[]){NULL}, .observes = true};
