/* Which device a program runs on. */
#pragma once

#include "base/job.h"
#include "record/folder.h"

#include <stdbool.h>

typedef enum {
    DEVICE_AUTO,
    DEVICE_GPU,
    DEVICE_CPU
} DeviceChoice;

#define DEVICE_NAMES "auto", "gpu", "cpu"

typedef struct {
    const char *driver; /* the path of its driver library; null for a GPU that has none */
    bool is_cpu;
    bool strict;
    unsigned sm;              /* what the CPU device is to be; 0 to run any cubin */
    unsigned multiprocessors; /* how many it is to have; 0 for its usual number */
    const char *seed;         /* null for none */
    int driver_version;       /* of a GPU, such as 12050 for CUDA 12.5; 0 if unknown */
} Device;

/* The number in a name such as sm_90a. */
unsigned architecture_number(Job *job, const char *text);

/* The same for the CPU device's --arch, which must have a table. */
unsigned cpu_architecture(Job *job, const char *text);

/* Says so on stderr when DEVICE_AUTO takes the CPU device. Refuses a driver that is too old. */
Device choose_device(Job *job, DeviceChoice choice);

/* The path of a file in the installed tree's lib/warpsan, which in a wheel is libexec/warpsan. */
char *installed_file(Job *job, const char *name);
