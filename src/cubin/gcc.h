/* What the names in GCC's offloaded code tell. Its runtime is linked into every image. */
#pragma once

#include <stdbool.h>

/* A region that the compiler has made a function of. Only the runtime gets its address, and keeps
   it no longer than the launch. */
bool gcc_is_region(const char *name);

/* A function of libgomp, or an inner one of the C or Fortran library. */
bool gcc_is_runtime(const char *name);

/* The function that runs an OpenMP team, in which a warp is one thread outside `simd` loops. */
bool gcc_starts_teams(const char *name);
