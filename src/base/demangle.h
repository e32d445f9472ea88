#pragma once

#include "base/job.h"

/* Under -rdc, nvcc puts a prefix that names the file before a static kernel's symbol. This gives
   what follows the prefix, or null if there is none. */
const char *static_symbol(const char *symbol);

/* A C++ symbol or a static one in its source form, to be freed. Null for any other. */
char *demangle_symbol(const char *symbol);

/* The same for any name, which may stay as it is. */
const char *demangle(Job *job, const char *name);
