/* The memory that launches point into, and a copy of it on the device from before they ran. */
#pragma once

#include "agent/context.h"
#include "agent/launch/record.h"
#include "base/vec.h"

#define SNAPSHOT_LIMIT (256ULL << 20)

typedef struct {
    uint64_t start, size;
    bool is_cut; /* the limit made it shorter */
    CUdeviceptr copy;
} Piece;

typedef VEC(Piece) Pieces;

/* In the order of their addresses, and `limit` bytes at most. They are whole allocations if all of
   those fit a snapshot. Otherwise each runs from one pointer to the next or to its allocation's
   end, since a framework keeps many arrays in one. */
Pieces pieces_of(Job *job, const LaunchRecord *launches, size_t count, uint64_t limit);

uint64_t pieces_size(const Pieces *pieces);

/* Copies them one behind the other, in the order of `stream`. One that fails loses its size. */
void pieces_copy(Pieces *pieces, CUdeviceptr room, CUstream stream);

typedef struct {
    Job job;
    Pieces pieces; /* those that could not be copied have no size */
} Snapshot;

/* In the order of `stream`. It replaces the context's last one. */
Snapshot snapshot_take(Context *context, CUstream stream, const LaunchRecord *launches,
                       size_t count);

/* Where the copy of `start` lies. *size shrinks to what was kept from there on, maybe to 0. */
CUdeviceptr snapshot_find(const Snapshot *snapshot, uint64_t start, uint64_t *size);

void snapshot_release(Snapshot *snapshot);
