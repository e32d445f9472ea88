/* This thread's native stack. One that was met before is recognised without unwinding it. */
#pragma once

#include "record/stack.h"

enum {
    MOST_RETURNS = 256
};

/* Gives the entry for these return addresses, the innermost first, or 0 if there is no room. */
typedef EntryId StackNamer(void *const *returns, int count);

/* What `name` gives for the innermost `most` frames. Both must be the same in every call. */
EntryId unwind_here(int most, StackNamer *name);
