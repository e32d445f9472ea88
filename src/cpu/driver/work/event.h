/* Events: a place in a stream's work, or in a capture. */
#pragma once

#include "cpu/driver/context.h"

void events_destroy(CUcontext context);
