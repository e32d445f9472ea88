/* The memory that the program has allocated or registered. */
#pragma once

#include "cpu/driver/context.h"

typedef enum {
    ALLOCATED_DEVICE,
    ALLOCATED_MANAGED,
    ALLOCATED_HOST,
    REGISTERED_HOST,
} AllocationKind;

typedef struct Allocation {
    uint64_t start, size;
    AllocationKind kind;
    unsigned flags;
    uint64_t id;
    CUcontext context;
    bool doomed; /* a free is under way */
    struct Allocation *next, **link;
} Allocation;

/* The one that holds `address`. Null for others, which include a module's variables. */
Allocation *allocation_find(uint64_t address);

void allocation_free(uint64_t start);
void allocations_destroy(CUcontext context);

/* Whether all of the range lies in one region that kernels may touch. */
bool range_is_on_device(uint64_t start, uint64_t size);

/* Whether the process has all of the range's pages. */
bool range_is_mapped(uint64_t start, uint64_t size);
