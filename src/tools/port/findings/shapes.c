#include "tools/port/findings/shapes.h"

#include "base/hardware.h"
#include "report/collect/source/stack_entries.h"
#include "tools/port/port.h"

#include <inttypes.h>

/* Of a multiprocessor. */
enum {
    RESIDENT_BLOCKS = 32,
    RESIDENT_WARPS = 64,
};

enum {
    MANY_LAUNCHES = 100
};

#define LAUNCH_SECONDS 5e-6

typedef enum {
    FAULT_ONE_LANE,
    FAULT_FEW_BLOCKS,
    FAULT_PART_WARPS,
    FAULT_ONE_WARP,
    FAULT_COUNT
} Fault;

static const struct {
    const char *name, *title;
    Remedy remedy;
    double tolerated; /* the least share */
} faults[FAULT_COUNT] = {
    {"one-lane", "one lane of each warp works", REMEDY_SIMD, 1},
    {"too-small", "launch too small for the device", REMEDY_MORE_THREADS, 0.5},
    {"part-warps", "blocks that do not fill their warps", REMEDY_BLOCK_SIZE, 0.76},
    {"one-warp", "blocks of one warp", REMEDY_BLOCK_SIZE, 1},
};

static double volume(const uint32_t *sides)
{
    return (double)MAX(sides[0], 1) * MAX(sides[1], 1) * MAX(sides[2], 1);
}

/* The share of the device that is left if this is all that is wrong. */
static double share_despite(const PortNote *launch, Fault fault)
{
    double blocks = volume(launch->grid), threads = volume(launch->block);
    double units = MAX(launch->multiprocessors, 1);
    double warps = __builtin_ceil(threads / WARP_SIZE);
    switch (fault) {
    case FAULT_ONE_LANE:
        return launch->traits & TRAIT_ONE_LANE ? 1.0 / WARP_SIZE : 1;
    case FAULT_FEW_BLOCKS:
        return MIN(1, blocks * MIN(warps / SCHEDULERS, 1) / units);
    case FAULT_PART_WARPS:
        return threads / (warps * WARP_SIZE);
    default:
        return warps == 1 && blocks >= RESIDENT_BLOCKS * units
                   ? (double)RESIDENT_BLOCKS / RESIDENT_WARPS
                   : 1;
    }
}

static double share_of(const PortNote *launch)
{
    double share = 1;
    for (Fault fault = 0; fault < FAULT_COUNT; fault++)
        share *= share_despite(launch, fault);
    return share;
}

unsigned shape_faults(const PortNote *launch)
{
    unsigned found = 0;
    for (Fault fault = 0; fault < FAULT_COUNT; fault++)
        if (share_despite(launch, fault) < faults[fault].tolerated)
            found |= 1U << fault;
    if (found >> FAULT_FEW_BLOCKS & 1) /* its remedy covers both */
        found &= ~(1U << FAULT_PART_WARPS);
    /* A region without a loop has nothing to share among lanes. */
    return launch->traits & TRAIT_LOOPS ? found : found & ~(1U << FAULT_ONE_LANE);
}

void launches_add(Launches *launches, const PortNote *launch)
{
    if (!launches->count++)
        launches->first = launches->worst = *launch;
    else if (launches->faults && share_of(launch) < share_of(&launches->worst))
        launches->worst = *launch;
}

/* A small launch without a loop is over in the time that any launch takes. */
static bool is_brief(const Launches *launches)
{
    return launches->faults >> FAULT_FEW_BLOCKS & 1 && launches->worst.traits == TRAIT_KNOWN &&
           launches->count < MANY_LAUNCHES;
}

static void describe(Job *job, Finding *finding, const PortNote *launch)
{
    const uint32_t *grid = launch->grid, *block = launch->block;
    double share = share_of(launch);
    finding->operation =
        job_format(job, "grid (%u,%u,%u) and block (%u,%u,%u), on %u multiprocessors", grid[0],
                   grid[1], grid[2], block[0], block[1], block[2], launch->multiprocessors);
    explain_cost(finding, job_format(job,
                                     "cost: it can use %.2g%% of the device, so it takes up to "
                                     "%.0f times as long, estimated from the shape",
                                     100 * share, 1 / share));
    *VEC_ADD(job, &finding->figures) = (Figure){"blocks", (uint64_t)MIN(volume(grid), 0x1p62)};
    *VEC_ADD(job, &finding->figures) = (Figure){"threads", (uint64_t)MIN(volume(block), 0x1p62)};
    *VEC_ADD(job, &finding->figures) = (Figure){"multiprocessors", launch->multiprocessors};
    *VEC_ADD(job, &finding->figures) = (Figure){"device_share", .real = share};
    finding->cost = (double)finding->count * LAUNCH_SECONDS / share; /* only to rank it */
}

void launches_report(const Ported *from, const Launches *launches, SourceLine in_kernel)
{
    const Reading *reading = from->reading;
    Job *job = reading->job;
    const char *symbol = kernel_symbol(job, reading->log, launches->first.shaped);
    for (Fault fault = 0; symbol && fault < FAULT_COUNT; fault++) {
        if (!(launches->faults >> fault & 1))
            continue;
        HostCall call =
            stacks_describe(reading->stacks, launches->first.place, symbol, (SourceLine){0});
        if (!call.source.file)
            call.source = first_users_line(&call.stack);
        if (!call.source.file)
            call.source = in_kernel;
        Finding *finding =
            finding_with_remedy(from, "launch", faults[fault].title, call, faults[fault].remedy);
        finding->kernel = demangle(job, symbol);
        finding->symbol = symbol;
        finding->launch = launches->first.launch;
        finding->count = launches->count;
        *VEC_ADD(job, &finding->details) = (Detail){"pattern", faults[fault].name};
        describe(job, finding, &launches->worst);
        double seconds = kernel_seconds(reading, launches->first.shaped);
        finding->cost = seconds ? MIN(finding->cost, seconds) : finding->cost;
        if (is_brief(launches)) {
            finding->severity = SEVERITY_NOTE;
            finding->excuse = "the kernel has no loop, and is launched seldom";
        }
    }
}
