/* Runs one launch to its end. */
#pragma once

#include "cpu/module.h"
#include "cpu/surroundings.h"
#include "machine/lanes.h"
#include "record/finding.h"

/* The GPU that the CPU device claims to be. */
enum {
    DEVICE_USUAL_SM = 90,
    DEVICE_USUAL_MULTIPROCESSORS = 4,
    DEVICE_MAX_MULTIPROCESSORS = 256,
    DEVICE_MAX_SHARED = 227 << 10,
    DEVICE_DEFAULT_STACK = 1024,
    DEVICE_MAX_CLUSTER = 16, /* blocks */
    HOPPER_SM = 90,          /* the only code whose clusters and asynchronous operations it runs */
};

/* The launcher's settings, in the environment. */
#define STRICT_VARIABLE "WARPSAN_STRICT" /* "1": check stalls and scoreboards */
#define SEED_VARIABLE "WARPSAN_SEED"     /* a number: run on one core, in an order that it picks */
#define ARCH_VARIABLE "WARPSAN_ARCH" /* a number such as 80: be that architecture, and no other */
#define MULTIPROCESSORS_VARIABLE "WARPSAN_MULTIPROCESSORS" /* a number: have so many */

unsigned device_multiprocessors(void);

enum {
    OVERLAP_WINDOW = 64
};

/* The earlier launches that may still run beside one on a GPU. */
typedef struct {
    uint64_t number;    /* from 1, in the order of queueing */
    uint64_t unordered; /* bit i: nothing makes it wait for the launch `number - i` */
    uint64_t primary;   /* the launch that it waits for only at griddepcontrol.wait, or 0 */
} Overlaps;

/* The first and the last number of each run of blocks. Their clusters run whole. */
typedef struct {
    const uint64_t *runs;
    size_t count; /* 0 for all blocks */
} ChosenBlocks;

typedef struct {
    const Function *function;
    uint32_t grid[3], block[3];
    uint32_t dynamic_shared;
    uint32_t stack_limit;    /* a thread's stack, unless the function states that it needs more */
    uint32_t cluster[3];     /* a shape that divides the grid, or zeros */
    uint32_t resident_limit; /* how many of its blocks the device holds; 0 for its greatest */
    bool cooperative;
    Bytes parameters;           /* packed at the kernel's offsets */
    _Atomic uint64_t *executed; /* unless null, gains the number of thread-instructions */
    Scheduling scheduling;
    LaunchMark mark;                  /* with a log, faults are told there */
    const struct Observer *observer;  /* unless null, in the place of the tool's */
    const Surroundings *surroundings; /* for the tool's observer */
    Overlaps overlaps;                /* likewise */
    ChosenBlocks chosen;
} Grid;

typedef enum {
    FAULT_NONE,
    FAULT_ADDRESS,
    FAULT_MISALIGNED,
    FAULT_ASSERT,
    FAULT_TRAP,
    FAULT_UNSUPPORTED,
    FAULT_HAZARD, /* strict mode */
    FAULT_RESOURCES,
} Fault;

/* Blocks until the grid has ended, on all cores. Several threads may call it at once. A fault has
   been described, in the mark's log or else on stderr, when this returns. */
Fault execute_grid(const Grid *grid);
