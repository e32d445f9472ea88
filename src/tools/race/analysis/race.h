/* Two accesses that nothing orders, and what would have. */
#pragma once

#include "tools/race/analysis/subject.h"

/* From the vaguest to the most exact. */
typedef enum {
    LACKS_ORDER,        /* no flag or lock leads from one access to the other */
    LACKS_BARRIER,      /* another thread signals, and does not wait for the earlier access */
    LACKS_LOCK_ACQUIRE, /* this run has ordered the two, and one in the other order would not */
    LACKS_RELEASE,
    LACKS_ACQUIRE,
    LACKS_WIDER_RELEASE,
    LACKS_WIDER_ACQUIRE,
    LACKS_WIDER_ACCESS, /* both are atomic, but one only for its own block */
    LACKS_WIDER_ARRIVAL,
    LACKS_WAIT, /* for the earlier access, which is asynchronous */
    LACKS_PROXY_FENCE,
    LACKS_GRID_WAIT,
    LACKS_STREAM_ORDER,
} Lack;

typedef struct {
    Lack lack;
    Stamp signal, poll; /* the write and the read that lead from one access to the other */
    Stamp fence;        /* one that is too narrow */
    bool also_lacks_acquire;
} Cause;

typedef struct {
    Stamp earlier, later;
    uint64_t address; /* in shared memory, the offset */
    bool is_shared;
    Severity severity;
    Cause cause;
    const Subject *earlier_subject; /* null unless that access is of another launch, or a copy */
} Race;
