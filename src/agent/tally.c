#include "agent/tally.h"

#include "agent/context.h"
#include "agent/journal.h"
#include "agent/place.h"
#include "agent/session.h"
#include "base/hardware.h"

#include <pthread.h>

static uint64_t warps_of(uint64_t blocks, uint64_t threads)
{
    return blocks * ((threads + WARP_SIZE - 1) / WARP_SIZE);
}

unsigned launch_crowd(const Twin *twin, LaunchShape shape, unsigned shared_size)
{
    if (!session_tool()->weighs_crowds)
        return 0;
    int room = 1;
    driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(&room, twin->original, (int)shape.threads,
                                                       shared_size);
    uint64_t units = MAX(twin->context->multiprocessors, 1);
    uint64_t blocks = MIN((uint64_t)room, (shape.blocks + units - 1) / units);
    return (unsigned)MAX(warps_of(blocks, shape.threads) / SCHEDULERS, 1);
}

static void count_warps(const LaunchRecord *launch, KernelEntry *entry)
{
    const unsigned *grid = launch->grid, *block = launch->block;
    uint64_t warps =
        warps_of((uint64_t)grid[0] * grid[1] * grid[2], (uint64_t)block[0] * block[1] * block[2]);
    atomic_fetch_add(&entry->warps, warps);
    atomic_fetch_add(&entry->scheduler_shares, warps * WHOLE_SCHEDULER / launch->crowd);
}

LaunchMark launch_mark(const LaunchRecord *launch, HostPlace place)
{
    if (!launch->profile)
        return (LaunchMark){0};
    return (LaunchMark){session_log(),
                        launch->profile->entry,
                        launch->number,
                        launch->replay,
                        place,
                        launch->state,
                        launch->state == LAUNCH_CHECKED && session_observes()};
}

static void note_shape(const LaunchRecord *launch, const KernelEntry *entry, Note note)
{
    const Context *context = context_current();
    if (!entry || !context || launch->state == LAUNCH_SKIPPED || !launch->grid[0])
        return;
    note.kind = NOTE_SHAPE;
    note.shaped = session_id(entry);
    note.traits = entry->traits;
    note.multiprocessors = context->multiprocessors;
    memcpy(note.grid, launch->grid, sizeof note.grid);
    memcpy(note.block, launch->block, sizeof note.block);
    journal_write(&note);
}

static uint16_t stream_digest(CUstream stream)
{
    uint64_t name = stream == CU_STREAM_PER_THREAD ? pthread_self()
                    : stream == CU_STREAM_LEGACY   ? 0
                                                   : (uintptr_t)stream;
    return (uint16_t)(name * 0x9e3779b97f4a7c15 >> 48);
}

void tally_launch(const LaunchRecord *launch, const HostPlace *place)
{
    KernelEntry *entry = launch->profile ? launch->profile->entry : NULL;
    kernel_count_launch(entry, launch->state, launch->failure);
    if (entry && launch->state == LAUNCH_CHECKED && launch->crowd)
        count_warps(launch, entry);
    if (!journal_is_kept())
        return;
    Note note = {.launch = launch->number,
                 .place = place ? *place : place_here(),
                 .kernel = session_id(entry),
                 .stream = stream_digest(launch->stream),
                 .state = launch->state,
                 .threads = {(uint16_t)launch->block[0], (uint16_t)launch->block[1]}};
    if (session_tool()->traits)
        note_shape(launch, entry, note);
    else
        journal_write_launch(&note, launch->parameters);
}
