/* Deadlocks and livelocks. */
#include "tools/tools.h"

const Tool tool_hang = {.name = "hang", .gap_names = (const char *const[]){NULL}, .observes = true};
