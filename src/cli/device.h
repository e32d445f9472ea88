/* Which device a program runs on. */
#pragma once

#include "base/job.h"

#include <stdbool.h>

#define DRIVER_NAME "libcuda.so.1"

typedef enum {
    DEVICE_AUTO,
    DEVICE_GPU,
    DEVICE_CPU
} DeviceChoice;

typedef struct {
    const char *driver; /* the path of its driver library; null for a GPU that has none */
    bool is_cpu;
    bool strict;
    const char *seed;   /* null for none */
    int driver_version; /* of a GPU, such as 12050 for CUDA 12.5; 0 if unknown */
} Device;

/* The value of --device. */
DeviceChoice device_choice(Job *job, const char *text);

/* Says so on stderr when DEVICE_AUTO takes the CPU device. Refuses a driver that is too old. */
Device choose_device(Job *job, DeviceChoice choice);

/* Refuses a driver that is too old for warpsan's own kernels, which `feature` would load. */
void require_toolkit_driver(Job *job, const Device *device, const char *feature);

/* The path of a file in the installed tree's lib/warpsan, which in a wheel is libexec/warpsan. */
char *installed_file(Job *job, const char *name);
