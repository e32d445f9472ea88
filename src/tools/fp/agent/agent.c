/* What fp puts into the journal: copies and fills, with the Infs and NaNs that pass the host. */
#include "agent/host/place_table.h"
#include "agent/journal.h"
#include "agent/launch/census.h"
#include "agent/launch/record.h"
#include "agent/launch/transfer.h"
#include "agent/ranges.h"
#include "agent/session.h"
#include "tools/fp/agent/gauging.h"
#include "tools/fp/agent/poison.h"
#include "tools/fp/probes/probes.h"
#include "tools/fp/probes/scan.h"

#include <stdlib.h>

/* No memory is there, so a value that was copied from it has no earlier history. */
#define NO_SOURCE (1ULL << 63)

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

/* What the next launch is to be preceded by. */
static _Atomic enum {
    NO_CENSUS,
    QUICK_CENSUS,
    WHOLE_CENSUS
} wanted;

/* Fills in `first`. True if the copy is worth a census: it likely holds a real Inf or NaN, and its
   place has had few such copies. */
static bool locate(const Transfer *transfer, Side side, Note *note)
{
    if (transfer->height * transfer->depth > 1 || note->found & FOUND_UNSEARCHED)
        return false;
    scan_for_first((Bytes){(const uint8_t *)side.start, transfer->width}, note->found, note->first);
    bool is_worth = false;
    for (unsigned i = 0; i < SCANNED_FORMATS; i++) {
        FirstFound first = {note->first[i]};
        uint64_t key = hash_add(KEY_OWN, (uint64_t)note->place.stack << 3 | i << 1 | first.is_nan);
        _Atomic uint64_t *copies = first.is_usual ? place_slot(key) : NULL;
        uint64_t count = copies ? ++*copies : 0;
        is_worth |= __builtin_popcountll(count) == 1 && __builtin_ctzll(count) % 3 == 0;
    }
    return is_worth;
}

static void before_work(Work *work)
{
    if (wanted && work->count && census_take(work->launches->number - 1, wanted == WHOLE_CENSUS))
        wanted = NO_CENSUS;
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
    if (locate(transfer, transfer->to, note))
        wanted = WHOLE_CENSUS;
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
        if (wanted == WHOLE_CENSUS && census_take(note.launch, true))
            wanted = NO_CENSUS;
        return;
    }
    Arrival *kept = session_may_have_events() ? malloc(sizeof *kept) : NULL;
    if (kept &&
        driver.cuLaunchHostFunc(stream, scan_and_free, memcpy(kept, &arrival, sizeof *kept)))
        free(kept);
}

static void transferred(const Transfer *transfer, Note call, CUstream stream, bool is_done)
{
    MemoryKind to = transfer->to.memory, from = transfer->from.memory;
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
    else
        call.found = search_source(transfer);
    /* Python has no tensor for it until the call has returned. */
    if (call.kind == NOTE_FROM_HOST && locate(transfer, transfer->from, &call) && !wanted)
        wanted = QUICK_CENSUS;
    journal_write(&call);
}

static bool is_in_address(Bytes parameters, size_t at)
{
    size_t start = at - at % sizeof(uint64_t);
    return start + sizeof(uint64_t) <= parameters.size &&
           ranges_may_hold(load_le(parameters.data + start, sizeof(uint64_t)));
}

/* As an f32, as the high word of an f64, or as -Inf in a half, which is what masks are filled with.
 */
static bool has_inf(Bytes parameters)
{
    for (size_t at = 0; at + sizeof(uint16_t) <= parameters.size; at += sizeof(uint16_t)) {
        uint64_t half = load_le(parameters.data + at, sizeof(uint16_t)),
                 magnitude = half & INT16_MAX;
        bool is_high = at % 4 && !load_le(parameters.data + at - 2, sizeof(uint16_t));
        bool reads_so =
            is_high ? magnitude == 0x7f80 || magnitude == 0x7ff0 || half == 0xfc00
                    : !(at % 4) && (half == 0xff80 || half == 0xfc00) &&
                          (at + 4 > parameters.size || !load_le(parameters.data + at + 2, 2));
        if (reads_so && !is_in_address(parameters, at))
            return true;
    }
    return false;
}

static void launched(const LaunchRecord *launch, Note note)
{
    note.has_inf = fp_settings(session_settings())->screen && has_inf(launch->parameters);
    journal_write_launch(&note, launch->parameters);
}

const ToolAgent fp_agent = {
    &fp_probe,
    .plan = gauging_plan,
    .before_work = before_work,
    .launched = launched,
    .transferred = transferred,
    .allocated = poison_fill,
    .is_own_fill = poison_is_fill,
    .mapped = poison_claim,
};
