/* A block that runs with k of 32 lanes idle wastes k/32 of its cycles. A branch's region is what
   runs between it and its join. Each branch, from the smallest region to the largest, takes its
   part of the idle lanes in its region, so no lane is blamed twice. */
#include "tools/diverge/findings/serialised.h"

#include <stdlib.h>

enum {
    DEEPEST_CALL = 32,
    STAYING = 1, /* the sides of a branch, as bits */
    JUMPING = 2
};

typedef struct {
    uint32_t block, join, size;
    double splits;
} Culprit;

typedef struct {
    Job *job;
    const Map *map;
    double *call_cycles; /* by a function's first block; 0 until it is known */
    double *unblamed;    /* by block: the mean idle lanes that no branch has taken */
    uint8_t *sides;      /* by block: from which the last region reaches it */
    Indices region;
} Inquiry;

static const Stretch *block_at(const Inquiry *q, uint32_t number)
{
    return &q->map->blocks.items[number];
}

/* Adds what can be reached from `start`, up to and with `join`. */
static void reach(const Inquiry *q, Indices *found, uint8_t *marks, uint8_t mark, uint32_t start,
                  uint32_t join)
{
    Job scratch = {0};
    Indices work = {0};
    *VEC_ADD(&scratch, &work) = start;
    while (work.count) {
        uint32_t b = work.items[--work.count];
        if (marks[b] & mark)
            continue;
        if (!marks[b])
            *VEC_ADD(q->job, found) = b;
        marks[b] |= mark;
        for (uint32_t e = 0; b != join && e < block_at(q, b)->block.edge_count; e++)
            *VEC_ADD(&scratch, &work) = edge_target(q->map, block_at(q, b), e);
    }
    job_release(&scratch);
}

/* One execution of a block, with the mean call of its callee. Recursion counts one level. */
static double block_cycles(const Inquiry *q, const Stretch *stretch, unsigned depth)
{
    uint32_t callee = stretch->block.callee;
    if (callee == NO_BLOCK || depth == DEEPEST_CALL || block_at(q, callee)->traffic.warps <= 0)
        return stretch->block.cycles;
    if (!q->call_cycles[callee]) {
        Indices body = {0};
        double sum = 0;
        q->call_cycles[callee] = 1;
        reach(q, &body, NEW(q->job, uint8_t, q->map->blocks.count), 1, callee, NO_BLOCK);
        VEC_EACH (b, &body)
            sum += block_at(q, *b)->traffic.warps * block_cycles(q, block_at(q, *b), depth + 1);
        q->call_cycles[callee] = MAX(sum / block_at(q, callee)->traffic.warps, 1);
    }
    return stretch->block.cycles + q->call_cycles[callee];
}

static void find_region(Inquiry *q, const Stretch *branch)
{
    VEC_EACH (b, &q->region)
        q->sides[*b] = 0;
    q->region.count = 0;
    for (uint32_t e = 0; e < branch->block.edge_count; e++)
        reach(q, &q->region, q->sides, e ? JUMPING : STAYING, edge_target(q->map, branch, e),
              branch->block.join);
}

/* The lanes that were idle already when the loop around a branch was entered. */
static double idle_at_entry(const Inquiry *q, uint32_t branch)
{
    Traffic entering = {0};
    for (uint32_t b = 0; b < q->map->blocks.count; b++) {
        const Stretch *from = block_at(q, b);
        for (uint32_t e = 0; e < from->block.edge_count; e++) {
            uint32_t target = edge_target(q->map, from, e);
            if (!q->sides[b] && q->sides[target] && target <= branch)
                traffic_add(&entering, edge_traffic(q->map, from, e));
        }
    }
    return idle_lanes(entering);
}

/* The mean number of lanes that the branch left behind, in the executions of these sides. */
static double left_behind(const Inquiry *q, const Stretch *branch, unsigned sides)
{
    double jumped = (double)branch->counters.parts, lanes = 0, warps = 0;
    for (uint32_t e = 0; e < 2; e++) {
        if (!(sides & (e ? JUMPING : STAYING)))
            continue;
        lanes += e ? (double)way_lanes(&branch->counters, WAY_SPLIT) - jumped : jumped;
        warps += edge_traffic(q->map, branch, e).warps;
    }
    return warps > 0 ? lanes / warps : 0;
}

/* In a loop the lanes that leave add up, so its exits take all that were not idle before it. */
static double blame(Inquiry *q, uint32_t number, double share)
{
    const Stretch *branch = block_at(q, number);
    find_region(q, branch);
    bool is_loop = q->sides[number], takes_all = is_loop || branch->block.end != END_CONDITION;
    double inherited = is_loop ? idle_at_entry(q, number) : idle_lanes(branch->traffic), lost = 0;
    VEC_EACH (b, &q->region) {
        double own = takes_all ? share * (q->unblamed[*b] - inherited)
                               : left_behind(q, branch, q->sides[*b]);
        own = MAX(MIN(own, q->unblamed[*b]), 0);
        q->unblamed[*b] -= own;
        lost += own * block_at(q, *b)->traffic.warps * block_cycles(q, block_at(q, *b), 0);
    }
    return lost / WARP_SIZE;
}

/* Equal regions are those of one loop's exits. */
static int by_region(const void *left, const void *right)
{
    const Culprit *a = left, *b = right;
    return a->size != b->size ? (a->size > b->size) - (a->size < b->size)
                              : (a->join > b->join) - (a->join < b->join);
}

double *serialised_cycles(Job *job, const Map *map)
{
    size_t count = map->blocks.count, found = 0;
    Inquiry q = {job, map, NEW(job, double, count), NEW(job, double, count),
                 NEW(job, uint8_t, count)};
    Culprit *culprits = NEW(job, Culprit, count);
    for (uint32_t b = 0; b < count; b++) {
        const Stretch *stretch = block_at(&q, b);
        uint64_t splits = stretch->counters.ways[WAY_SPLIT].executions;
        q.unblamed[b] = idle_lanes(stretch->traffic);
        if (!splits)
            continue;
        find_region(&q, stretch);
        culprits[found++] = (Culprit){b, q.sides[b] ? stretch->block.join : b,
                                      (uint32_t)q.region.count, (double)splits};
    }
    qsort(culprits, found, sizeof *culprits, by_region);
    double *cycles = NEW(job, double, count);
    for (size_t i = 0; i < found; i++) {
        double splits = 0;
        for (size_t other = i; other < found && !by_region(&culprits[i], &culprits[other]); other++)
            splits += culprits[other].splits;
        cycles[culprits[i].block] = blame(&q, culprits[i].block, culprits[i].splits / splits);
    }
    return cycles;
}

static bool elects(Inquiry *q, uint32_t number)
{
    const Stretch *branch = block_at(q, number);
    uint64_t splits = branch->counters.ways[WAY_SPLIT].executions, jumped = branch->counters.parts;
    if (!splits || branch->block.end != END_CONDITION)
        return false;
    unsigned alone = (way_lanes(&branch->counters, WAY_SPLIT) - jumped == splits ? STAYING : 0) |
                     (jumped == splits ? JUMPING : 0);
    find_region(q, branch);
    VEC_EACH (b, &q->region) {
        const Stretch *reached = block_at(q, *b);
        /* In a loop without a join, each side leads to the other. */
        bool is_own = q->sides[*b] != (STAYING | JUMPING) || q->sides[number];
        if (q->sides[*b] & alone && is_own && reached->block.feeds && reached->traffic.warps > 0)
            return true;
    }
    return false;
}

bool *elections(Job *job, const Map *map)
{
    Inquiry q = {job, map, .sides = NEW(job, uint8_t, map->blocks.count)};
    bool *found = NEW(job, bool, map->blocks.count);
    for (uint32_t b = 0; b < map->blocks.count; b++)
        found[b] = elects(&q, b);
    return found;
}
