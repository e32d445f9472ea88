/* Says whether memory ends as it did, and where not. */
#pragma once

#include "replay/memory.h"

/* Prints the differences, and gives false if there are any. With `only_changes`, a byte that the
   replay has left as it was is none. */
bool compare_memory(const Memory *memory, const SavedLaunch *saved, bool only_changes);
