/* What the watchdog sees of one context: whether its work ends, and where its warps last were. */
#pragma once

#include "base/clock.h"
#include "base/hardware.h"
#include "record/record.h"

enum {
    WATCHED_MULTIPROCESSORS = 256,
    WATCHED_WARPS = 64, /* of each */
    WARP_SLOTS = WATCHED_MULTIPROCESSORS * WATCHED_WARPS,
};

/* Milliseconds. */
enum {
    WATCH_PROBE_PERIOD = 100,
    WATCH_PATIENCE = 300, /* of unfinished work, before the notes are copied */
    WATCH_COPY_PERIOD = 200,
    WATCH_SHORTEST = 600, /* in less time, a hang cannot be told from work */
};

enum {
    BUSY_HOST_FACTOR = 10 /* of the timeout, for a host that may be compiling or loading data */
};

enum {
    NOTE_SHARE = NOTE_OWN, /* another process can write this memory */
    NOTE_GRID,             /* follows the launch of a kernel that counts its blocks */
};

/* What keeps a multiprocessor from holding more blocks. */
typedef enum {
    LIMIT_THREADS,
    LIMIT_BLOCKS,
    LIMIT_REGISTERS,
    LIMIT_SHARED_MEMORY,
    LIMIT_COUNT
} Limit;

/* It is LaunchRecord.plan. */
typedef union {
    unsigned bits;
    struct {
        unsigned blocks : 8; /* on each multiprocessor */
        unsigned limit : 2;
        unsigned registers : 10;
    };
} Occupancy;

typedef struct {
    uint64_t blocks; /* 0 if nothing is known */
    uint32_t threads, multiprocessors;
    Occupancy occupancy;
} GridShape;

typedef union {
    Note note;
    struct {
        NOTE_HEAD;
        GridShape grid;
    };
} GridNote;

/* What a lane does at a site. */
typedef enum {
    LANE_ENDS,
    LANE_WORKS,
    LANE_SPINS,
    LANE_WAITS
} LaneState;

typedef struct {
    uint32_t site : 21;
    uint32_t beat : 9; /* from the clock, so that a lane that comes by again is seen to */
    uint32_t state : 2;
    uint32_t thread; /* x, y and z, 10 bits apart */
} LaneNote;

/* The mbarrier that some lane of a warp last waited for. */
typedef struct {
    uint64_t bits;
    uint32_t address, site;
} MbarrierNote;

/* Written by whichever warp has this place in a multiprocessor. A lane's note may be left from an
   earlier warp, but then it is not one of waiting. */
typedef struct {
    LaneNote lanes[WARP_SIZE];
    EntryId sites;
    uint32_t launch; /* its low word */
    uint32_t block[3], replay;
    uint64_t polled;   /* the address that a lane last spun on, or 0 */
    uint32_t advanced; /* the clock when a lane last worked or ended */
    uint32_t padding;
    MbarrierNote awaited;
    uint32_t more_padding[2];
} WarpNotes;

enum {
    ANNOUNCEMENT_BITS = 16, /* of a key, the highest, which give its place in the table */
    ANNOUNCER_BITS = 12,
    COUNTED_LAUNCHES = 1024,
};

/* A block's latest expect_tx on one mbarrier, unless another key has taken its place. */
typedef struct {
    uint32_t key;
    uint32_t site : ANNOUNCER_BITS;
    uint32_t bytes : 32 - ANNOUNCER_BITS;
} AnnouncementNote;

#define KEY_FACTOR 0x9e3779b1U

/* The address's top byte names a block of the cluster, and is left out. */
static inline uint32_t announcement_key(EntryId sites, const uint32_t block[3], uint32_t address)
{
    uint32_t key = sites;
    for (int i = 0; i < 3; i++)
        key = key * KEY_FACTOR + block[i];
    return (key * KEY_FACTOR + (address << 8)) * KEY_FACTOR;
}

typedef struct {
    uint32_t blocks, launch; /* as one number, a later launch's count is the larger */
} StartCount;

/* All that a context's kernels write. */
typedef struct {
    WarpNotes warps[WARP_SLOTS];
    AnnouncementNote announcements[1 << ANNOUNCEMENT_BITS];
    StartCount started[COUNTED_LAUNCHES]; /* by the launch's number */
} Notes;

/* ENTRY_OWN. Times are from clock_milliseconds(). */
typedef struct {
    Entry entry;
    EntryId process;
    _Atomic uint64_t
        busy_since;             /* work that was queued by then has not ended; 0 if there is none */
    _Atomic uint32_t is_asking; /* the driver has not answered whether it has */
    /* The agent sets this when it has copied the notes, and the launcher clears it. */
    _Atomic uint64_t copied_at;
    Notes notes;
} WatchEntry;

static inline bool watch_is_stalled(const WatchEntry *watch)
{
    uint64_t since = watch->busy_since;
    return since && clock_milliseconds() - since >= WATCH_PATIENCE;
}
