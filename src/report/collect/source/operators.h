/* Names PyTorch's operation from the native stack of a launch. */
#pragma once

#include "report/document/callers.h"

/* Zero-initialise to start one. */
typedef struct {
    const char *library;       /* whose schemas have been read */
    VEC(const char *) schemas; /* such as "sum.dim_IntList" */
} Operators;

/* The outermost one among the frames, such as "aten::sqrt", or null. */
const char *operators_find(Job *job, Operators *operators, const HostFrames *native);
