/* What diverge's probes and its findings share: the counters, and the control flow. */
#pragma once

#include "base/hardware.h"
#include "record/settings.h"
#include "rewrite/probe.h"
#include "stress/branch_cost.h"

/* A site's tag. Its inputs are the target of an indirect jump, then the conditions. */
typedef enum {
    SITE_PASSAGE, /* no branch: it counts the warps that come by */
    SITE_CONDITION,
    SITE_INDIRECT
} SiteKind;

/* The lanes that go one way. Their last raises the first counter, and their first the second. So
   one instruction counts a whole execution, in one sector, however few lanes are active. */
typedef struct {
    uint64_t executions, further_lanes;
} SideCounters;

/* The second side has the lanes that jump or, at an indirect jump, all paths but the last lane's.
 */
typedef struct {
    SideCounters together[2], split[2];
} BranchRecord;

/* The cache takes the atomics on one tile in turn. So a site has a record in many tiles, which it
   shares with its neighbours, and a warp's place on the GPU picks one. */
enum {
    TILE_SIZE = 256,
    TILE_SITES = TILE_SIZE / sizeof(BranchRecord),
    BRANCH_SHARDS = 32
};

static inline uint64_t record_offset(uint32_t site, unsigned shard)
{
    return ((uint64_t)(site / TILE_SITES) * BRANCH_SHARDS + shard) * TILE_SIZE +
           site % TILE_SITES * sizeof(BranchRecord);
}

static inline uint64_t records_size(uint32_t sites)
{
    return align_up(sites, TILE_SITES) * BRANCH_SHARDS * sizeof(BranchRecord);
}

typedef enum {
    END_PLAIN,     /* all lanes take its one edge, if it has one */
    END_CONDITION, /* the first edge is for those that stay, a second for those that jump */
    END_OPAQUE,    /* each edge leads to a block with a site */
    END_BARRIER,   /* plain, and the whole warp goes on together */
} BlockEnd;

#define NO_BLOCK UINT32_MAX
#define NO_SITE UINT32_MAX

/* Numbers count from the section's first block, edge and site. */
typedef struct {
    uint32_t cycles; /* for which one execution occupies a warp scheduler */
    uint32_t end;    /* a BlockEnd */
    uint32_t site;   /* at its last instruction, or NO_SITE */
    uint32_t first_edge, edge_count;
    uint32_t join;   /* the block at whose end lanes that part here meet again, or NO_BLOCK */
    uint32_t opener; /* if it ends in a BSYNC, the block of the BSSY; else NO_BLOCK */
    uint32_t callee; /* a block, or NO_BLOCK */
    uint32_t feeds;  /* it starts a bulk copy, or sets up or arrives at an mbarrier */
    uint32_t padding;
    uint64_t far_callee; /* a FlowHead's name, or 0 */
} FlowBlock;

/* Starts a section's Selection.for_report. Its blocks follow, then its edges as block numbers. */
typedef struct {
    uint64_t name; /* a hash */
    uint32_t blocks, edges, sites;
    uint32_t padding;
} FlowHead;

enum {
    GAP_COLLECTIVE = 1
};

Selection diverge_select(Job *job, const Program *program, const Liveness *liveness,
                         const void *settings);

extern const Probe diverge_probe;

OWN_SETTINGS_ARE(BranchCosts, diverge_costs);

/* KernelEntry.own has the warps of the checked launches, and the sum of each one's share of its
   scheduler, in parts of WHOLE_SCHEDULER. */
enum {
    OWN_WARPS,
    OWN_SHARES,
    WHOLE_SCHEDULER = 1 << 12
};

/* In cycles.c: for how long the instructions keep a scheduler from issuing those of other warps. */
uint32_t issue_cycles(const Insn *insns, uint32_t count);
