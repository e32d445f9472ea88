/* Allocations and frees, into the known ranges and the journal. `call` gives the launch and the
   place. */
#pragma once

#include "agent/ranges.h"
#include "record/journal.h"

void memory_note_allocation(Note call, Range range, bool is_filled);

/* For what ranges_find() gave. */
void memory_note_free(Note call, Range range);
