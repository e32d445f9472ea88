/* What a replay keeps beside the detector's own state. Private to this folder. */
#pragma once

#include "tools/race/agent/feed.h"
#include "tools/race/analysis/async/deferred.h"
#include "tools/race/trace.h"

/* Operations that end in the order of their groups. */
typedef struct {
    struct Pending {
        Started started;
        uint32_t group; /* from 1; 0 until it is committed */
        uint32_t scoreboard;
    } * items;
    size_t first, count, capacity;
} Backlog;

typedef struct {
    uint32_t alive;
    uint32_t meeting, members[LANES]; /* lanes that wait at a WARPSYNC, and for which */
    uint32_t at_barrier, barrier, barrier_threads; /* lanes that wait, and its operands */
    uint32_t at_cluster;                           /* lanes that wait at the cluster's barrier */
    bool at_group;                                 /* it waits for its warp group */
    uint32_t cluster_phase; /* each lane's count of arrivals there, modulo 2 */
    Backlog small_copies, stores, products;
    Started last_small_copy;
    uint32_t commits[SCOREBOARDS], product_groups;
    uint32_t (*operands)[COPY_PARTS * ITEM_WORDS]; /* by lane, once a copy has some */
} TracedWarp;

/* The counts of an mbarrier, as its arrivals and copies leave them. A copy counts as it starts. */
typedef struct {
    uint32_t offset;
    uint32_t expected, pending;
    int64_t bytes;
    bool parity;
    bool is_doubtful; /* then whoever passes it learns of all arrivals so far */
    Arrivals before;  /* up to the phase before the last */
} Phases;

typedef struct TracedBlock {
    BlockState *state;
    struct TracedCluster *cluster;
    uint32_t live_warps; /* a mask */
    struct {
        uint32_t arrivals, waiting; /* a count of warps, and a mask */
        uint32_t expected;          /* 0 for all that live */
    } barriers[BARRIERS];
    struct {
        uint32_t ended;    /* groups of products */
        Arrivals arrivals; /* at wgmma.fence, which no product of any of the four overtakes */
    } warp_groups[DEVICE_MAX_THREADS / LANES / GROUP_WARPS];
    Phases *phases;
    size_t phase_count;
    TracedWarp warps[];
} TracedBlock;

typedef struct TracedCluster {
    TracedBlock *blocks[MOST_CLUSTER_BLOCKS];
    unsigned live_blocks;
    bool is_over;         /* its records are passed over from now on */
    Arrivals arrivals[2]; /* at its barrier, in even and odd phases */
} TracedCluster;

typedef struct {
    Traced *traced;
    GridState *grid;
    uint64_t work; /* the accesses of lanes so far */
} Replay;

/* One record in its place. */
typedef struct {
    Replay *replay;
    const Record *record;
    TraceTag tag;
    const Insn *insn;
    TracedBlock *block;
    TracedWarp *warp;
    Runners runners;
} Step;

static inline const uint32_t *item_of(const Step *step, unsigned lane)
{
    return step->record->items +
           (size_t)step->tag.words * (unsigned)__builtin_popcount(step->record->lanes >> lane >> 1);
}

static inline unsigned first_lane(const Step *step)
{
    return (unsigned)__builtin_ctz(step->record->lanes);
}

/* accesses.c */

/* Null after a shortage. */
const AccessSite *site_of_step(const Step *step, AccessKind kind);

/* The block of the cluster that an address in shared memory names, or null. */
TracedBlock *block_at(const Step *step, uint32_t address);

static inline uint32_t shared_offset(uint32_t address)
{
    return address & ((1U << RANK_SHIFT) - 1);
}

/* Starts without lanes. */
void sighting_start(Sighting *seen, const Step *step, AccessKind kind, unsigned size);

/* Unless it lies where no such access can. `home` is null for global memory. */
void sighting_add(Sighting *seen, unsigned lane, const TracedBlock *home, uint64_t address);

/* Checks its lanes, and leaves none. */
void sighting_flush(Sighting *seen, const Step *step);

void replay_access(const Step *step);
void replay_fence(const Step *step);

/* barriers.c */

/* The lanes run, so whatever they waited at has let them go. */
void replay_resume(const Step *step);
void replay_meeting(const Step *step);
void replay_barrier(const Step *step);
void replay_cluster_arrival(const Step *step);
void replay_cluster_wait(const Step *step);
void replay_exit(const Step *step);

/* mbarriers.c */

void replay_mbarrier_init(const Step *step);
void replay_mbarrier_arrival(const Step *step);
void replay_mbarrier_pass(const Step *step);

/* A copy of so many bytes will end there, or of an unknown number if that is negative. */
void mbarrier_count_bytes(TracedBlock *home, uint32_t offset, int64_t bytes);

/* groups.c */

void backlog_add(Backlog *backlog, Started started, uint32_t group);

/* What ends all the warp's cp.async so far. */
View *small_copies_ending(const TracedWarp *warp);

void replay_commit(const Step *step);
void replay_wait(const Step *step);
void replay_product(const Step *step);
void replay_group_arrival(const Step *step);
void replay_group_wait(const Step *step);

/* copies.c */

void replay_small_copy(const Step *step);
void replay_operands(const Step *step);
void replay_copy(const Step *step);
void replay_remote_copy(const Step *step);
