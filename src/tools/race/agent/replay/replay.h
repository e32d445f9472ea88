/* Tells the detector what a trace says, record by record. */
#pragma once

#include "tools/race/agent/feed.h"

/* The limits are those of its TraceParameter. Gives why it could not be checked, if so. */
Failure trace_replay(Traced *traced, Bytes records, uint32_t short_limit, uint32_t long_limit);
