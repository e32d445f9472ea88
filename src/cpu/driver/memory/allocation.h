/* The memory that the program has allocated or registered. */
#pragma once

#include "cpu/driver/context.h"

enum {
    ALLOCATION_GAP = 4096 /* after each, so that an overrun does not land in the next */
};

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
    CUmemoryPool pool; /* or null */
    bool is_borrowed;  /* its pages are a mapping's or a graph's */
    bool doomed;       /* a free is under way */
    struct Allocation *next, **link;
} Allocation;

/* The one that holds `address`. Null for others, which include a module's variables. */
Allocation *allocation_find(uint64_t address);

/* Lets kernels use pages that the caller owns. With a null context, it outlasts all of them. */
CUresult allocation_borrow(uint64_t start, uint64_t size, CUcontext context);

void allocation_free(uint64_t start);
void allocations_destroy(CUcontext context);

/* Counts memory that is no allocation as used. False if there is not that much. */
bool device_memory_take(size_t size);
void device_memory_give(size_t size);

/* Whether all of the range lies in one region that kernels may touch, or in mappings that follow
   one another. */
bool range_is_on_device(uint64_t start, uint64_t size);

/* The same, or else whether it lies in memory that a graph may yet allocate. */
bool range_will_be_on_device(uint64_t start, uint64_t size);

/* Whether the process has all of the range's pages. */
bool range_is_mapped(uint64_t start, uint64_t size);
