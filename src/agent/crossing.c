#include "agent/crossing.h"

#include "agent/digest.h"
#include "agent/journal.h"
#include "agent/staged.h"
#include "tools/port/port.h"

#include <stdlib.h>

typedef struct {
    Transfer transfer;
    Note note;
} Crossing;

static void write_note(Crossing *crossing)
{
    const Transfer *transfer = &crossing->transfer;
    Note *note = &crossing->note;
    Side host = note->kind == NOTE_FETCHED ? transfer->to : transfer->from;
    for (uint64_t z = 0; z < transfer->depth; z++) {
        for (uint64_t y = 0; y < transfer->height; y++) {
            uint64_t row = host.start + z * host.slice_step + y * host.row_step;
            note->digest = digest_add(note->digest, (Bytes){(const uint8_t *)row, transfer->width});
        }
    }
    note->whole = journal_write(note);
    if (note->size == transfer->width && !note->is_pinned)
        staged_note_parts(note, (const uint8_t *)host.start);
}

static void write_and_free(void *crossing)
{
    write_note(crossing);
    free(crossing);
}

void crossing_note(const Transfer *transfer, Note call, CUstream stream, bool is_done)
{
    bool to_host = transfer->from.memory == MEMORY_DEVICE;
    Side host = to_host ? transfer->to : transfer->from,
         device = to_host ? transfer->from : transfer->to;
    call.kind = to_host ? NOTE_FETCHED : NOTE_SENT;
    call.address = device.start;
    call.size = transfer->width * transfer->height * transfer->depth;
    call.host = host.start;
    call.digest = call.whole = 0;
    call.is_pinned = host.memory == MEMORY_PINNED;
    if (transfer->is_fill || call.size < LEAST_COPY || device.memory != MEMORY_DEVICE ||
        host.memory > MEMORY_PINNED)
        return;
    Crossing crossing = {*transfer, call};
    /* Pageable memory has been read when the call returns. Pinned memory may not be filled yet. */
    if (is_done || (!to_host && !call.is_pinned)) {
        write_note(&crossing);
        return;
    }
    Crossing *kept = malloc(sizeof *kept);
    if (kept &&
        driver.cuLaunchHostFunc(stream, write_and_free, memcpy(kept, &crossing, sizeof *kept)))
        free(kept);
}
