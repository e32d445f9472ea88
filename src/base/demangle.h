#pragma once

#include "base/job.h"

/* A C++ symbol in its source form, to be freed. Null for any other. */
char *demangle_symbol(const char *symbol);

/* A C++ name in its source form; any other as it is. */
const char *demangle(Job *job, const char *name);
