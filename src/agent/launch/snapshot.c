#include "agent/launch/snapshot.h"

#include "agent/ranges.h"

#include <stdlib.h>

typedef VEC(uint64_t) Addresses;

static int ascending(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static Addresses sorted_addresses(Job *job, const LaunchRecord *launches, size_t count)
{
    size_t room = 0;
    for (size_t i = 0; i < count; i++)
        room += launches[i].parameters.size / sizeof(uint64_t);
    Addresses all = {NEW(job, uint64_t, room)};
    uint32_t *offsets = NEW(job, uint32_t, room);
    for (const LaunchRecord *launch = launches; launch < launches + count; launch++) {
        size_t found = launch->state == LAUNCH_CHECKED
                           ? ranges_find_addresses(launch->parameters, offsets)
                           : 0;
        for (size_t i = 0; i < found; i++)
            all.items[all.count++] =
                load_le(launch->parameters.data + offsets[i], sizeof(uint64_t));
    }
    qsort(all.items, all.count, sizeof *all.items, ascending);
    return all;
}

static Pieces cover(Job *job, const Addresses *addresses, bool takes_whole)
{
    Pieces pieces = {0};
    Piece *last = NULL;
    VEC_EACH (address, addresses) {
        Range range = ranges_find_buffer(*address);
        uint64_t start = takes_whole ? range.start : *address;
        if (!range.size || (last && last->start >= start))
            continue;
        if (last)
            last->size = MIN(last->size, start - last->start);
        last = VEC_ADD(job, &pieces);
        *last = (Piece){start, range.start + range.size - start};
    }
    return pieces;
}

static uint64_t total_size(const Pieces *pieces, uint64_t longest)
{
    uint64_t total = 0;
    VEC_EACH (piece, pieces)
        total += MIN(piece->size, longest);
    return total;
}

/* The longest pieces give way, all to the same length. That holds whole values of any type. */
static void cut_to(Pieces *pieces, uint64_t limit)
{
    uint64_t longest = 0;
    for (uint64_t step = limit; step >= 16; step /= 2)
        if (total_size(pieces, longest + step) <= limit)
            longest += step;
    VEC_EACH (piece, pieces) {
        piece->is_cut = piece->size > longest;
        piece->size = MIN(piece->size, longest);
    }
}

Pieces pieces_of(Job *job, const LaunchRecord *launches, size_t count, uint64_t limit)
{
    Addresses addresses = sorted_addresses(job, launches, count);
    Pieces pieces = cover(job, &addresses, true);
    if (total_size(&pieces, UINT64_MAX) > SNAPSHOT_LIMIT)
        pieces = cover(job, &addresses, false);
    cut_to(&pieces, limit);
    return pieces;
}

uint64_t pieces_size(const Pieces *pieces)
{
    return total_size(pieces, UINT64_MAX);
}

void pieces_copy(Pieces *pieces, CUdeviceptr room, CUstream stream)
{
    VEC_EACH (piece, pieces) {
        if (driver.cuMemcpyDtoDAsync(room, piece->start, piece->size, stream))
            piece->size = 0;
        piece->copy = room;
        room += piece->size;
    }
}

typedef struct {
    Context *context;
    CUstream stream;
    const LaunchRecord *launches;
    size_t count;
    Pieces pieces;
} Taking;

static void take(Job *job, void *argument)
{
    Taking *taking = argument;
    Context *context = taking->context;
    if (!context->snapshot)
        CHECK(job, cuMemAlloc, &context->snapshot, SNAPSHOT_LIMIT);
    taking->pieces = pieces_of(job, taking->launches, taking->count, SNAPSHOT_LIMIT);
    pieces_copy(&taking->pieces, context->snapshot, taking->stream);
}

Snapshot snapshot_take(Context *context, CUstream stream, const LaunchRecord *launches,
                       size_t count)
{
    Job job = {0};
    Taking taking = {context, stream, launches, count};
    Visit visit = context_enter(context);
    job_try(&job, take, &taking);
    context_leave(&visit);
    return (Snapshot){job, taking.pieces};
}

CUdeviceptr snapshot_find(const Snapshot *snapshot, uint64_t start, uint64_t *size)
{
    CUdeviceptr copy = 0;
    uint64_t end = start;
    VEC_EACH (piece, &snapshot->pieces) {
        if (end - piece->start >= piece->size)
            continue;
        if (!copy)
            copy = piece->copy + (start - piece->start);
        end = piece->start + piece->size;
    }
    *size = MIN(*size, end - start);
    return copy;
}

void snapshot_release(Snapshot *snapshot)
{
    job_release(&snapshot->job);
}
