/* Lanes, warps and blocks, as all supported GPUs have them. */
#pragma once

#include "base/hardware.h"

#include <stdint.h>

enum {
    LANES = WARP_SIZE,
    GROUP_WARPS = 4,
    PRODUCT_ROWS = 16, /* that each has of its group's matrix product */
    DEVICE_MAX_THREADS = 1024,
    BARRIERS = 16,
    RANK_SHIFT = 24, /* above this, an address in shared memory names a block of the cluster */
};
#define ALL_LANES UINT32_MAX

#define EACH_LANE(i)                                                                               \
    for (unsigned i = 0; (i) < LANES; (i)++) /* NOLINT(bugprone-macro-parentheses) */
#define EACH_ACTIVE(i, mask)                 /* NOLINTNEXTLINE(bugprone-macro-parentheses) */      \
    for (uint32_t left_##i = (mask), i; left_##i && ((i) = (uint32_t)__builtin_ctz(left_##i), 1);  \
         left_##i &= left_##i - 1)

typedef enum {
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_UPDATE /* an atomic operation */
} AccessKind;
