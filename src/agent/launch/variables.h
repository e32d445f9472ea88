/* The __device__ and __constant__ variables of a launch's module. */
#pragma once

#include "agent/twin/twin.h"

typedef struct {
    const char *name;
    uint64_t start, size;
} Variable;

typedef VEC(Variable) Variables;

/* Those that the driver finds by name. One that starts as a pointer to code or to a string is left
   out, since only the driver can give it a value. Needs a visit. */
Variables variables_of(Job *job, const Twin *twin);
