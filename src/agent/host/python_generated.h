/* What compilers in Python tell about the code that they generate. */
#pragma once

#include "record/stack.h"

/* This process's OriginsEntry; none until there is an origin. */
EntryId origins_entry(void);

/* Whether this thread is working for XLA's compiler. */
bool origins_is_compiling(void);
