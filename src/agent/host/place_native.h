/* This thread's native frames, as addresses in files. The launcher gives them names. */
#pragma once

#include "record/stack.h"

/* Enough of them to get past the runtime and the launch stubs, or all under --backtrace. */
EntryId native_frames(void);
