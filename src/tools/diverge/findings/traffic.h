/* A kernel's control flow, with how many warps and lanes went through each block. */
#pragma once

#include "tools/diverge/diverge.h"

typedef enum {
    WAY_NOT_TAKEN,
    WAY_TAKEN,
    WAY_SPLIT,
    WAY_COUNT
} Way;

typedef struct {
    struct {
        uint64_t executions, lanes;
    } ways[WAY_COUNT];
    /* Over the executions that split: the lanes that jumped or, for an indirect jump, the paths. */
    uint64_t parts;
} BranchCounters;

/* Executions by warps, and the lanes that were active in them. */
typedef struct {
    double warps, lanes;
} Traffic;

/* Numbers count through all of the kernel's sections. */
typedef struct {
    FlowBlock block;
    BranchCounters counters; /* zero without a site */
    Traffic traffic;
} Stretch;

typedef struct {
    VEC(Stretch) blocks;
    Indices edges;
} Map;

/* False if `flow`, which is the sections' for_report, does not fit the sites and their state. */
bool map_read(Job *job, Map *map, Bytes flow, Bytes state, uint32_t sites);

/* What leaves a block by its edge of that number. Nothing is known of an opaque end. */
Traffic edge_traffic(const Map *map, const Stretch *from, uint32_t edge);

static inline uint32_t edge_target(const Map *map, const Stretch *from, uint32_t edge)
{
    return map->edges.items[from->block.first_edge + edge];
}

static inline uint64_t way_lanes(const BranchCounters *counters, Way way)
{
    return counters->ways[way].lanes;
}

/* The mean number of lanes that were not active. */
static inline double idle_lanes(Traffic traffic)
{
    return traffic.warps > 0 ? MAX(WARP_SIZE - traffic.lanes / traffic.warps, 0) : 0;
}

static inline void traffic_add(Traffic *sum, Traffic more)
{
    sum->warps += more.warps;
    sum->lanes += more.lanes;
}
