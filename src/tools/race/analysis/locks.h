/* Finds spin locks in the code. Which thread takes one first is luck, so a run may not show that
   the first has no acquire. */
#pragma once

#include "tools/race/analysis/sites.h"

Locking locking_of_store(Instructions code, uint32_t store);
