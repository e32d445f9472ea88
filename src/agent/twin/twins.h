/* Finds the twins of the process, and builds them at their first launch. */
#pragma once

#include "agent/twin/twin.h"

typedef struct {
    unsigned threads;
    bool needs_residency; /* cooperative or in clusters */
} LaunchShape;

/* The twin of a function or kernel handle in a context. Null if the driver does not know the
   handle, so that the launch will fail. */
Twin *twin_find(CUfunction handle, Context *context);

/* A variant that runs wherever the original would in this shape, built if need be. Null, with the
   reason in *failure, if there is none. */
Variant *twin_variant(Twin *twin, LaunchShape shape, Failure *failure);

/* For one that was taken from the images. It is freed. */
void twins_unload_image(Image *image);

void twins_forget_context(const Context *context);
