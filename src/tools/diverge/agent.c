/* Counts each kernel's warps, and how much of a scheduler each has for itself. */
#include "agent/journal.h"
#include "agent/launch/record.h"
#include "base/hardware.h"
#include "tools/diverge/diverge.h"

static uint64_t warps_of(uint64_t blocks, uint64_t threads)
{
    return blocks * ((threads + WARP_SIZE - 1) / WARP_SIZE);
}

/* How many warps would share a scheduler if the original ran. */
static unsigned plan(const Twin *twin, const Variant *variant, const CUlaunchConfig *c,
                     void *parameter)
{
    (void)variant, (void)parameter;
    unsigned threads = c->blockDimX * c->blockDimY * c->blockDimZ;
    uint64_t grid = (uint64_t)c->gridDimX * c->gridDimY * c->gridDimZ;
    int room = 1;
    driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(&room, twin->original, (int)threads,
                                                       c->sharedMemBytes);
    uint64_t units = MAX(twin->context->multiprocessors, 1);
    uint64_t blocks = MIN((uint64_t)room, (grid + units - 1) / units);
    return (unsigned)MAX(warps_of(blocks, threads) / SCHEDULERS, 1);
}

static void launched(const LaunchRecord *launch, Note note)
{
    const unsigned *grid = launch->grid, *block = launch->block;
    uint64_t warps =
        warps_of((uint64_t)grid[0] * grid[1] * grid[2], (uint64_t)block[0] * block[1] * block[2]);
    if (launch->state == LAUNCH_CHECKED && launch->plan) {
        launch->facts->entry->own[OWN_WARPS] += warps;
        launch->facts->entry->own[OWN_SHARES] += warps * WHOLE_SCHEDULER / launch->plan;
    }
    journal_write_launch(&note, launch->parameters);
}

const ToolAgent diverge_agent = {&diverge_probe, .plan = plan, .launched = launched};
