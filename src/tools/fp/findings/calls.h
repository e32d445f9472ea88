/* Tells the work of a library from the user's own, by where launches were made on the host. */
#pragma once

#include "report/collect/reader.h"

typedef struct Calls Calls;

Calls *calls_open(const Reading *reading);

/* Whether a library made the launch. */
bool calls_by_library(Calls *calls, HostPlace place);

/* Whether an instruction of such a launch is a library's. */
bool calls_in_library(Calls *calls, HostPlace place, Code *code, uint32_t site);

/* Whether one call in the user's code led to both. A backward pass belongs to its forward one. */
bool calls_are_one(Calls *calls, HostPlace a, HostPlace b);

bool calls_share_module(Calls *calls, HostPlace a, HostPlace b);
