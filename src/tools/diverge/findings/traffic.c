#include "tools/diverge/findings/traffic.h"

enum {
    /* A pass follows all forward edges, and one backward edge of each path between two sites. */
    MOST_PASSES = 16
};

typedef struct {
    uint64_t name;
    uint32_t entry;
} Section;

static bool take(Bytes *rest, void *into, size_t size)
{
    if (rest->size < size)
        return false;
    memcpy(into, rest->data, size);
    *rest = (Bytes){rest->data + size, rest->size - size};
    return true;
}

/* Turns a section's number into the kernel's, where there is one. */
static bool relocate(uint32_t *number, uint32_t count, size_t first)
{
    bool is_valid = *number < count || *number == UINT32_MAX;
    *number += *number < count ? (uint32_t)first : 0;
    return is_valid;
}

static bool read_section(Job *job, Map *map, Bytes *rest, const FlowHead *head, uint32_t first_site)
{
    size_t first = map->blocks.count;
    for (uint32_t i = 0; i < head->blocks; i++) {
        FlowBlock block;
        if (!take(rest, &block, sizeof block) || !relocate(&block.site, head->sites, first_site) ||
            !relocate(&block.join, head->blocks, first) ||
            !relocate(&block.opener, head->blocks, first) ||
            !relocate(&block.callee, head->blocks, first) ||
            (uint64_t)block.first_edge + block.edge_count > head->edges)
            return false;
        block.first_edge += (uint32_t)map->edges.count;
        *VEC_ADD(job, &map->blocks) = (Stretch){block};
    }
    for (uint32_t i = 0, target; i < head->edges; i++) {
        if (!take(rest, &target, sizeof target) || target >= head->blocks)
            return false;
        *VEC_ADD(job, &map->edges) = target + (uint32_t)first;
    }
    return head->blocks;
}

static BranchRecord add_shards(Bytes state, uint32_t site)
{
    uint64_t sums[sizeof(BranchRecord) / sizeof(uint64_t)] = {0};
    for (unsigned shard = 0; shard < BRANCH_SHARDS; shard++)
        for (size_t i = 0; i < COUNT(sums); i++)
            sums[i] += load_le(state.data + record_offset(site, shard) + i * sizeof *sums, 8);
    BranchRecord record;
    memcpy(&record, sums, sizeof record);
    return record;
}

static uint64_t side_lanes(SideCounters side)
{
    return side.executions + side.further_lanes;
}

static void read_counters(Stretch *stretch, Bytes state)
{
    BranchRecord record = add_shards(state, stretch->block.site);
    const SideCounters *together = record.together, *split = record.split;
    BranchCounters *counters = &stretch->counters;
    *counters = (BranchCounters){
        {[WAY_NOT_TAKEN] = {together[0].executions, side_lanes(together[0])},
         [WAY_TAKEN] = {together[1].executions, side_lanes(together[1])},
         [WAY_SPLIT] = {split[0].executions, side_lanes(split[0]) + side_lanes(split[1])}},
        stretch->block.end == END_CONDITION ? side_lanes(split[1])
                                            : split[0].executions + split[1].executions};
    for (Way way = 0; way < WAY_COUNT; way++)
        traffic_add(&stretch->traffic, (Traffic){(double)counters->ways[way].executions,
                                                 (double)way_lanes(counters, way)});
}

Traffic edge_traffic(const Map *map, const Stretch *from, uint32_t edge)
{
    const BranchCounters *counters = &from->counters;
    Traffic traffic = from->traffic;
    if (from->block.end == END_OPAQUE)
        return (Traffic){0};
    if (from->block.end == END_CONDITION) {
        Way way = edge ? WAY_TAKEN : WAY_NOT_TAKEN;
        uint64_t split = edge ? counters->parts : way_lanes(counters, WAY_SPLIT) - counters->parts;
        return (Traffic){
            (double)(counters->ways[way].executions + counters->ways[WAY_SPLIT].executions),
            (double)(way_lanes(counters, way) + split)};
    }
    /* The parts of a warp go on as one. */
    if (from->block.opener != NO_BLOCK)
        traffic.warps = MIN(traffic.warps, map->blocks.items[from->block.opener].traffic.warps);
    else if (from->block.end == END_BARRIER)
        traffic.warps = traffic.lanes / WARP_SIZE;
    return traffic;
}

/* Gives each block without a site the sum of what enters it. */
static void spread_traffic(Job *job, const Map *map)
{
    Traffic *entering = NEW(job, Traffic, map->blocks.count);
    bool changed = true;
    for (unsigned pass = 0; changed && pass < MOST_PASSES; pass++) {
        changed = false;
        VEC_EACH (stretch, &map->blocks) {
            Traffic *own = &entering[stretch - map->blocks.items];
            if (stretch->block.site == NO_SITE) {
                changed |= own->warps != stretch->traffic.warps;
                stretch->traffic = *own;
            }
            *own = (Traffic){0};
            for (uint32_t e = 0; e < stretch->block.edge_count; e++)
                traffic_add(&entering[edge_target(map, stretch, e)], edge_traffic(map, stretch, e));
            if (stretch->block.callee != NO_BLOCK)
                traffic_add(&entering[stretch->block.callee], stretch->traffic);
        }
        changed |= !pass;
    }
}

bool map_read(Job *job, Map *map, Bytes flow, Bytes state, uint32_t sites)
{
    VEC(Section) sections = {0};
    if (state.size < records_size(sites))
        return false;
    for (uint32_t first_site = 0; flow.size;) {
        FlowHead head;
        if (!take(&flow, &head, sizeof head) || head.sites > sites - first_site)
            return false;
        *VEC_ADD(job, &sections) = (Section){head.name, (uint32_t)map->blocks.count};
        if (!read_section(job, map, &flow, &head, first_site))
            return false;
        first_site += head.sites;
    }
    VEC_EACH (stretch, &map->blocks) {
        if (stretch->block.site != NO_SITE)
            read_counters(stretch, state);
        for (size_t i = 0; stretch->block.far_callee && i < sections.count; i++)
            if (sections.items[i].name == stretch->block.far_callee)
                stretch->block.callee = sections.items[i].entry;
    }
    spread_traffic(job, map);
    return true;
}
