/* What all supported GPUs have in common. */
#pragma once

enum {
    WARP_SIZE = 32,
    SCHEDULERS = 4 /* of a multiprocessor */
};
