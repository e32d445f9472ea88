/* What compilers in Python tell about the code that they generate. */
#pragma once

#include "record/stack.h"

/* This process's SourceMapsEntry; none until there is a source map. */
EntryId source_maps_entry(void);

/* Whether this thread is working for XLA's compiler. */
bool generated_is_compiling(void);
