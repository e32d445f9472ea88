/* Which work CUDA's rules put before which: by streams, events, the edges of graphs and the host's
   waits, whatever happened to be done already. Where that is in doubt, work counts as ordered. Safe
   from any thread. */
#pragma once

#include "agent/tool.h"
#include "tools/race/analysis/subject.h"

enum {
    STREAM_SLOTS = 32 /* further streams share these, and count as one */
};

typedef struct {
    uint64_t ticks[STREAM_SLOTS];
    bool is_vague; /* it may follow anything, even what is queued later */
} Clock;

/* Where a launch or a copy stands. */
typedef struct {
    Clock clock; /* with its own tick */
    uint32_t slot;
    uint64_t serial;        /* in the order of all calls; a replay's nodes share one */
    bool overlaps_previous; /* it is a dependent launch, and the tick before is its primary */
    /* In a replay: its node, and from 1 its place in the order in which the nodes were made. */
    NodeOrder node;
    uint64_t rank;
} Turn;

typedef enum {
    WORK_OTHER,
    WORK_LAUNCH,
    WORK_DEPENDENT_LAUNCH,
    WORK_OF_UNKNOWN_ORDER
} WorkKind;

Turn streams_queue(CUstream stream, WorkKind kind);

/* ToolAgent.ordered. */
void streams_order(Ordering kind, CUstream stream, CUevent event);

Relation turns_relate(const Turn *earlier, const Turn *later);

/* An allocator may give one stream what another has freed, and then orders the two itself. */
void streams_note_allocation(uint64_t address, uint64_t size);
bool turns_span_allocation(const Turn *earlier, const Turn *later, uint64_t address);
