/* The GPUs that a program would see. */
#pragma once

#include "base/vec.h"
#include "cli/device.h"

typedef struct {
    char name[128];
    unsigned sm;
} Gpu;

typedef VEC(Gpu) Gpus;

/* By ordinal. None if there is no driver, or it does not start. */
Gpus gpus_list(Job *job, const Device *device);
