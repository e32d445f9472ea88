#include "agent/transfer.h"

#include "agent/crossing.h"
#include "agent/journal.h"
#include "agent/session.h"
#include "record/scan.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

/* No memory is there, so a value that was copied from it has no earlier history. */
#define NO_SOURCE (1ULL << 63)

/* The driver does not know a graph's own memory until the graph runs, just as it does not know
   pageable memory. But the host cannot read the former. */
static bool is_unreadable(uint64_t address)
{
    uint8_t byte;
    struct iovec to = {&byte, 1}, from = {(void *)address, 1};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT;
}

Side transfer_side(uint64_t start, uint64_t row_step, uint64_t slice_step)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
    unsigned type = 0, is_managed = 0;
    CUresult result =
        driver.cuPointerGetAttributes(COUNT(asked), asked, (void *[]){&type, &is_managed}, start);
    if (result || (!type && is_unreadable(start)))
        type = CU_MEMORYTYPE_DEVICE;
    MemoryKind memory = is_managed || type == CU_MEMORYTYPE_DEVICE ? MEMORY_DEVICE
                        : type == CU_MEMORYTYPE_HOST               ? MEMORY_PINNED
                                                                   : MEMORY_PAGEABLE;
    return (Side){memory, start, row_step, slice_step};
}

static Side side_of(CUmemorytype type, const void *host, CUdeviceptr device, size_t x, size_t y,
                    size_t z, size_t pitch, size_t height)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return (Side){MEMORY_ARRAY};
    uint64_t base = type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device;
    return transfer_side(base + x + (y + z * height) * pitch, pitch, pitch * height);
}

Transfer transfer_of_copy(const CUDA_MEMCPY3D *copy)
{
#define SIDE(end)                                                                                  \
    side_of(copy->end##MemoryType, copy->end##Host, copy->end##Device, copy->end##XInBytes,        \
            copy->end##Y, copy->end##Z, copy->end##Pitch, copy->end##Height)
    return (Transfer){false, SIDE(dst), SIDE(src), copy->WidthInBytes, copy->Height, copy->Depth};
#undef SIDE
}

Transfer transfer_of_fill(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    uint64_t mask = ((uint64_t)1 << 8 * fill->elementSize) - 1;
    return (Transfer){.is_fill = true,
                      .to = {MEMORY_DEVICE, fill->dst, fill->pitch},
                      .width = fill->width * fill->elementSize,
                      .height = fill->height,
                      .depth = 1,
                      .pattern = mask ? (fill->value & mask) * (UINT64_MAX / mask) : 0};
}

static uint64_t bounding_size(const Transfer *transfer, Side side)
{
    return (transfer->depth - 1) * side.slice_step + (transfer->height - 1) * side.row_step +
           transfer->width;
}

typedef struct {
    Transfer transfer;
    Note note;
} Arrival;

static uint64_t search_side(const Transfer *transfer, Side side)
{
    uint64_t found = 0;
    for (uint64_t z = 0; z < transfer->depth; z++) {
        for (uint64_t y = 0; y < transfer->height; y++) {
            uint64_t row = side.start + z * side.slice_step + y * side.row_step;
            found |= scan_for_exceptions((Bytes){(const uint8_t *)row, transfer->width});
        }
    }
    return found;
}

/* The driver reads pageable memory anyway. A copy from pinned memory costs the host nothing, so a
   large one would be felt. */
static uint64_t search_source(const Transfer *transfer)
{
    enum {
        LARGEST_PINNED = 16 << 20
    };
    bool is_large = transfer->width * transfer->height * transfer->depth > LARGEST_PINNED;
    return transfer->from.memory == MEMORY_PINNED && is_large
               ? FOUND_UNSEARCHED
               : search_side(transfer, transfer->from);
}

static uint64_t search_cells(Bytes data)
{
    uint64_t cells = 0, size = found_cell(data.size);
    for (uint64_t cell = 0; cell * size < data.size; cell++)
        if (scan_for_exceptions(
                (Bytes){data.data + cell * size, MIN(size, data.size - cell * size)}) &
            (found_bit(4, false) | found_bit(4, true)))
            cells |= (uint64_t)1 << cell;
    return cells;
}

static void scan(Arrival *arrival)
{
    const Transfer *transfer = &arrival->transfer;
    Note *note = &arrival->note;
    if (!session_has_events() || !(note->found = search_side(transfer, transfer->to)))
        return;
    note->cells = transfer->height * transfer->depth > 1 ? UINT64_MAX
                  : note->found >= found_bit(4, false)
                      ? search_cells((Bytes){(const uint8_t *)transfer->to.start, transfer->width})
                      : 0;
    journal_write(note);
}

static void scan_and_free(void *arrival)
{
    scan(arrival);
    free(arrival);
}

static void note_to_host(const Transfer *transfer, Note note, CUstream stream, bool is_done)
{
    note.kind = NOTE_TO_HOST;
    note.address = transfer->from.start;
    note.size = bounding_size(transfer, transfer->from);
    Arrival arrival = {*transfer, note};
    if (is_done) {
        scan(&arrival);
        return;
    }
    Arrival *kept = session_may_have_events() ? malloc(sizeof *kept) : NULL;
    if (kept &&
        driver.cuLaunchHostFunc(stream, scan_and_free, memcpy(kept, &arrival, sizeof *kept)))
        free(kept);
}

void transfer_note(const Transfer *transfer, Note call, CUstream stream, bool is_done)
{
    MemoryKind to = transfer->to.memory, from = transfer->from.memory;
    if (!transfer->width || !transfer->height || !transfer->depth || to == MEMORY_ARRAY)
        return;
    if (session_tool()->compares_copies) {
        crossing_note(transfer, call, stream, is_done);
        return;
    }
    if (to != MEMORY_DEVICE) {
        if (from == MEMORY_DEVICE)
            note_to_host(transfer, call, stream, is_done);
        return;
    }
    call.kind = transfer->is_fill ? NOTE_FILL : from >= MEMORY_DEVICE ? NOTE_COPY : NOTE_FROM_HOST;
    call.address = transfer->to.start;
    call.size = bounding_size(transfer, transfer->to);
    if (call.kind == NOTE_COPY)
        call.source = from == MEMORY_ARRAY ? NO_SOURCE : transfer->from.start;
    else if (call.kind == NOTE_FILL)
        call.pattern = transfer->pattern;
    else if (session_tool()->searches_copies)
        call.found = search_source(transfer);
    journal_write(&call);
}
