/* The one device. */
#pragma once

#include "cpu/driver/state.h"
#include "cpu/executor.h"
#include "cubin/fatbin.h"

enum {
    MAX_BLOCK_DEPTH = 64,
    MAX_GRID_HEIGHT = 65535,
    DEFAULT_MAX_SHARED = 48 << 10,
    RESERVED_SHARED = 1 << 10,
    MULTIPROCESSOR_SHARED = DEVICE_MAX_SHARED + RESERVED_SHARED,
    MULTIPROCESSOR_THREADS = 2048,
    MULTIPROCESSOR_BLOCKS = 32,
    GREATEST_PRIORITY = -5,
};

/* These need no lock. */
CUresult device_check(CUdevice device);
CUresult location_check(CUmemLocation location);
CodeTarget device_target(void);
size_t device_memory_size(void);
