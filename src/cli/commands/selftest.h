/* Checks the rewriter against a device. */
#pragma once

#include "cli/device.h"

typedef struct {
    int status; /* of the program without warpsan; unless it is 0, nothing was checked */
    unsigned passed, failed;
} SelftestResult;

/* Describes each failure on stderr. `ordinal` numbers the GPU. */
SelftestResult selftest_run(Job *job, Device device, int ordinal);
