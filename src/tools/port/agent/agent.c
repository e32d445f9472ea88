/* What port puts into the journal: each launch's shape, and a hash of each copy between host and
   device. */
#include "agent/journal.h"
#include "agent/launch/record.h"
#include "agent/launch/transfer.h"
#include "agent/session.h"
#include "base/hash.h"
#include "tools/port/agent/staged.h"
#include "tools/port/agent/timing.h"
#include "tools/port/port.h"

#include <stdlib.h>

typedef struct {
    Transfer transfer;
    PortNote note;
} HostCopy;

static void write_note(HostCopy *copy)
{
    const Transfer *transfer = &copy->transfer;
    PortNote *note = &copy->note;
    Side host = note->kind == NOTE_FETCHED ? transfer->to : transfer->from;
    for (uint64_t z = 0; z < transfer->depth; z++) {
        for (uint64_t y = 0; y < transfer->height; y++) {
            uint64_t row = host.start + z * host.slice_step + y * host.row_step;
            note->hash = hash_bytes((const uint8_t *)row, transfer->width, note->hash);
        }
    }
    note->whole = journal_write(&note->note);
    if (note->size == transfer->width && !note->is_pinned)
        staged_note_parts(note, (const uint8_t *)host.start);
}

static void write_and_free(void *copy)
{
    write_note(copy);
    free(copy);
}

static void transferred(const Transfer *transfer, Note given, CUstream stream, bool is_done)
{
    PortNote call = {given};
    bool to_host = transfer->from.memory == MEMORY_DEVICE;
    Side host = to_host ? transfer->to : transfer->from,
         device = to_host ? transfer->from : transfer->to;
    call.kind = to_host ? NOTE_FETCHED : NOTE_SENT;
    call.address = device.start;
    call.size = transfer->width * transfer->height * transfer->depth;
    call.host = host.start;
    call.hash = call.whole = 0;
    call.is_pinned = host.memory == MEMORY_PINNED;
    if (transfer->is_fill || call.size < LEAST_COPY || device.memory != MEMORY_DEVICE ||
        host.memory > MEMORY_PINNED)
        return;
    HostCopy copy = {*transfer, call};
    /* Pageable memory has been read when the call returns. Pinned memory may not be filled yet. */
    if (is_done || (!to_host && !call.is_pinned)) {
        write_note(&copy);
        return;
    }
    HostCopy *kept = malloc(sizeof *kept);
    if (kept && driver.cuLaunchHostFunc(stream, write_and_free, memcpy(kept, &copy, sizeof *kept)))
        free(kept);
}

static void rewritten(Job *job, const Twin *twin, const Kernel *kernel, const Rewritten *code)
{
    twin->entry->own[OWN_TRAITS] |= port_traits(job, kernel, code);
}

static void launched(const LaunchRecord *launch, Note given)
{
    const Context *context = context_current();
    if (!launch->facts || !context || launch->state == LAUNCH_SKIPPED || !launch->grid[0])
        return;
    PortNote note = {given};
    note.kind = NOTE_SHAPE;
    note.shaped = session_id(launch->facts->entry);
    note.traits = (uint32_t)launch->facts->entry->own[OWN_TRAITS];
    note.multiprocessors = context->multiprocessors;
    memcpy(note.grid, launch->grid, sizeof note.grid);
    memcpy(note.block, launch->block, sizeof note.block);
    journal_write(&note.note);
}

const ToolAgent port_agent = {&port_probe,
                              sizeof(Stopwatch),
                              .pause_context = timing_pause_context,
                              .resume_context = timing_resume_context,
                              .before_work = timing_before_work,
                              .after_work = timing_after_work,
                              .rewritten = rewritten,
                              .launched = launched,
                              .transferred = transferred};
