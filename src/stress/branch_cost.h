/* What a warp pays for splitting at a branch, beside running both sides. */
#pragma once

#include "stress/pattern.h"

#include <string.h>

enum {
    DEFAULT_BRANCH_CYCLES = 13, /* an H200's */
    MAX_BRANCH_CYCLES = 10000
};

typedef struct {
    char device[DEVICE_NAME_SIZE];
    double cycles;
} BranchCost;

/* What `warpsan tune` has measured. */
typedef struct {
    uint32_t count;
    BranchCost devices[MAX_TUNED_DEVICES];
} BranchCosts;

/* Null if that GPU was not measured. */
static inline const BranchCost *branch_cost_for(const BranchCosts *costs, const char *device)
{
    for (uint32_t i = 0; i < costs->count && i < MAX_TUNED_DEVICES; i++)
        if (!strncmp(costs->devices[i].device, device, DEVICE_NAME_SIZE - 1))
            return &costs->devices[i];
    return NULL;
}
