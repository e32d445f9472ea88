#include "tools/race/agent/replay/replay.h"

#include "tools/race/agent/replay/state.h"
#include "tools/race/analysis/shortage.h"

/* A trace's room also bounds the time and the memory that judging it takes. */
enum {
    BYTES_AN_ACCESS = 2,
    BYTES_A_LINE = 512,
    RECORDS_A_LOOK = 64
};

typedef struct {
    Replay replay;
    TracedCluster *clusters;
    uint32_t counts[3]; /* of clusters along each axis */
    const Insn **insns; /* by site */
    bool is_past_short; /* only the long blocks go on */
    uint64_t begun, whole;
} Walk;

static void decode(Job *job, Walk *walk)
{
    Traced *traced = walk->replay.traced;
    const TracedKernel *kernel = traced->kernel;
    traced->code = NEW(job, Instructions, kernel->part_count);
    for (size_t p = 0; p < kernel->part_count; p++) {
        Bytes text = kernel->parts[p].text;
        uint32_t count = (uint32_t)(text.size / INSN_SIZE);
        Insn *insns = NEW(job, Insn, count);
        for (uint32_t offset = 0; offset < count * INSN_SIZE; offset += INSN_SIZE)
            if (!insn_decode(kernel->arch, text.data + offset, offset, &insns[offset / INSN_SIZE]))
                insns[offset / INSN_SIZE].form = NULL;
        traced->code[p] = (Instructions){insns, sizeof *insns, count};
    }
    walk->insns = NEW(job, const Insn *, kernel->site_count);
    for (uint32_t site = 0; site < kernel->site_count; site++) {
        CodePlace place = traced->sites->sites[site].place;
        walk->insns[site] = instruction_at(traced->code[traced_part(traced, place.section)],
                                           place.offset / INSN_SIZE);
    }
}

static void prepare(Job *job, void *argument)
{
    Walk *walk = argument;
    const Traced *traced = walk->replay.traced;
    for (unsigned axis = 0; axis < 3; axis++)
        walk->counts[axis] = traced->box.sides[axis] / traced->cluster[axis];
    walk->clusters = NEW(job, TracedCluster, traced->subject.blocks / traced->subject.cluster_size);
    decode(job, walk);
}

static void split(uint32_t number, const uint32_t shape[3], uint32_t at[3])
{
    at[0] = number % shape[0];
    at[1] = number / shape[0] % shape[1];
    at[2] = number / shape[0] / shape[1];
}

static uint32_t joined(const uint32_t at[3], const uint32_t shape[3])
{
    return at[0] + shape[0] * (at[1] + shape[1] * at[2]);
}

static TracedBlock *open_block(const Walk *walk, TracedCluster *cluster, uint32_t number,
                               uint32_t rank)
{
    const Subject *subject = &walk->replay.traced->subject;
    TracedBlock *block = race_alloc(1, sizeof *block + subject->warp_count * sizeof(TracedWarp));
    BlockState *state = block ? block_open(walk->replay.grid, number, rank) : NULL;
    if (!state) {
        free(block);
        return NULL;
    }
    block->state = state;
    block->cluster = cluster;
    block->live_warps = ALL_LANES >> (LANES - subject->warp_count);
    uint32_t threads = subject->block[0] * subject->block[1] * subject->block[2];
    for (uint32_t warp = 0; warp < subject->warp_count; warp++)
        block->warps[warp].alive = ALL_LANES >> (LANES - MIN(threads - warp * LANES, LANES));
    return block;
}

static void close_block(TracedBlock *block)
{
    for (TracedWarp *warp = block->warps; warp < block->warps + block->state->order.warp_count;
         warp++) {
        free(warp->small_copies.items);
        free(warp->stores.items);
        free(warp->products.items);
        free(warp->operands);
    }
    for (size_t i = 0; i < block->phase_count; i++)
        arrivals_assign(&block->phases[i].before, (Arrivals){0});
    for (size_t i = 0; i < COUNT(block->warp_groups); i++)
        arrivals_assign(&block->warp_groups[i].arrivals, (Arrivals){0});
    free(block->phases);
    block_close(block->state);
    free(block);
}

static void close_cluster(TracedCluster *cluster)
{
    for (size_t rank = 0; rank < COUNT(cluster->blocks); rank++)
        if (cluster->blocks[rank])
            close_block(cluster->blocks[rank]);
    for (size_t phase = 0; phase < COUNT(cluster->arrivals); phase++)
        arrivals_assign(&cluster->arrivals[phase], (Arrivals){0});
    *cluster = (TracedCluster){.is_over = true};
}

/* `corner` is its first block. */
static void open_cluster(Walk *walk, TracedCluster *cluster, const uint32_t corner[3])
{
    const Traced *traced = walk->replay.traced;
    for (uint32_t rank = 0; rank < traced->subject.cluster_size; rank++) {
        uint32_t at[3];
        split(rank, traced->cluster, at);
        for (unsigned axis = 0; axis < 3; axis++)
            at[axis] += corner[axis];
        if (!(cluster->blocks[rank] =
                  open_block(walk, cluster, joined(at, traced->box.sides), rank))) {
            close_cluster(cluster);
            return;
        }
    }
    cluster->live_blocks = traced->subject.cluster_size;
    walk->begun += cluster->live_blocks;
}

/* Null if its records are passed over. */
static TracedBlock *find_block(Walk *walk, uint32_t number)
{
    const Traced *traced = walk->replay.traced;
    uint32_t at[3], within[3], outer[3];
    split(number, traced->box.sides, at);
    for (unsigned axis = 0; axis < 3; axis++) {
        if (walk->is_past_short && at[axis] >= traced->box.long_corner[axis])
            return NULL;
        within[axis] = at[axis] % traced->cluster[axis];
        outer[axis] = at[axis] / traced->cluster[axis];
        at[axis] -= within[axis];
    }
    TracedCluster *cluster = &walk->clusters[joined(outer, walk->counts)];
    if (!cluster->is_over && !cluster->live_blocks)
        open_cluster(walk, cluster, at);
    return cluster->blocks[joined(within, traced->cluster)];
}

static void replay_grid_control(const Step *step)
{
    if (step->insn->op == OP_ACQBULK)
        see_primary_awaited(step->runners);
    else
        step->replay->grid->allows_dependents = true;
}

static void replay_record(Walk *walk, const Record *record, TraceTag tag)
{
    static void (*const handlers[ACT_UNKNOWN])(const Step *step) = {
        [ACT_ACCESS] = replay_access,
        [ACT_SENDING] = replay_access,
        [ACT_SWAPPED] = replay_access,
        [ACT_RECEIVING] = replay_access,
        [ACT_SMALL_COPY] = replay_small_copy,
        [ACT_OPERANDS] = replay_operands,
        [ACT_COPY] = replay_copy,
        [ACT_REMOTE_COPY] = replay_remote_copy,
        [ACT_PRODUCT] = replay_product,
        [ACT_COMMIT] = replay_commit,
        [ACT_WAIT] = replay_wait,
        [ACT_GROUP_ARRIVAL] = replay_group_arrival,
        [ACT_GROUP_WAIT] = replay_group_wait,
        [ACT_FENCE] = replay_fence,
        [ACT_MEETING] = replay_meeting,
        [ACT_BARRIER] = replay_barrier,
        [ACT_CLUSTER_ARRIVAL] = replay_cluster_arrival,
        [ACT_CLUSTER_WAIT] = replay_cluster_wait,
        [ACT_MBARRIER_INIT] = replay_mbarrier_init,
        [ACT_MBARRIER_ARRIVAL] = replay_mbarrier_arrival,
        [ACT_MBARRIER_PASS] = replay_mbarrier_pass,
        [ACT_GRID_CONTROL] = replay_grid_control,
        [ACT_EXIT] = replay_exit,
    };
    TracedBlock *block = find_block(walk, record->block);
    if (!block || record->active & ~block->warps[record->warp].alive)
        return;
    if (tag.act >= ACT_UNKNOWN) {
        walk->replay.grid->has_lost_blocks = true;
        close_cluster(block->cluster);
        return;
    }
    Step step = {&walk->replay,
                 record,
                 tag,
                 walk->insns[record->site],
                 block,
                 &block->warps[record->warp],
                 {block->state, record->warp, record->active}};
    replay_resume(&step);
    handlers[tag.act](&step);
    if (block->live_warps)
        return;
    walk->whole++;
    if (!--block->cluster->live_blocks)
        close_cluster(block->cluster);
}

/* How much of its allowance the replay has used, in bytes of a trace. */
static uint64_t spent(const Walk *walk)
{
    uint64_t lines = 0;
    for (size_t i = 0; i < STRIPES; i++)
        lines += walk->replay.grid->shadow.stripes[i].count;
    return MAX(walk->replay.work * BYTES_AN_ACCESS, lines * BYTES_A_LINE);
}

/* False if one makes no sense, as where the program has written over them. */
static bool replay_records(Walk *walk, Bytes records, uint32_t short_limit, uint32_t long_limit)
{
    const Traced *traced = walk->replay.traced;
    uint64_t cost = 0;
    for (size_t at = 0, count = 0; at < MIN(records.size, long_limit) && cost < long_limit;
         count++) {
        const Record *record = (const Record *)(records.data + at);
        if (at + sizeof *record > records.size || record->site >= traced->kernel->site_count ||
            record->block >= traced->subject.blocks || record->warp >= traced->subject.warp_count ||
            !record->lanes || record->lanes & ~record->active)
            return false;
        TraceTag tag = {traced->sites->sites[record->site].tag};
        if (at >= short_limit || cost >= long_limit / 2)
            walk->is_past_short = walk->replay.grid->has_lost_blocks = true;
        at += align_up(sizeof *record + sizeof(uint32_t) * tag.words *
                                            (unsigned)__builtin_popcount(record->lanes),
                       RECORD_ALIGNMENT);
        if (at > records.size)
            return false;
        replay_record(walk, record, tag);
        if (count % RECORDS_A_LOOK == 0)
            cost = spent(walk);
    }
    return true;
}

Failure trace_replay(Traced *traced, Bytes records, uint32_t short_limit, uint32_t long_limit)
{
    Job job = {0};
    Subject *subject = &traced->subject;
    Walk walk = {{traced}};
    if (!job_try(&job, prepare, &walk) || !(walk.replay.grid = grid_open(subject))) {
        job_release(&job);
        return shortage_failure;
    }
    bool is_sound = replay_records(&walk, records, short_limit, long_limit);
    for (uint32_t i = 0; i < subject->blocks / subject->cluster_size; i++)
        close_cluster(&walk.clusters[i]);
    subject->is_partial |= walk.whole < subject->blocks;
    bool is_whole = grid_close(walk.replay.grid);
    job_release(&job);
    if (!is_sound || !is_whole)
        return is_sound ? shortage_failure : (Failure){REASON_INTERNAL, "its trace was damaged"};
    ShareEntry *share = share_of(subject->mark.kernel);
    if (share) {
        share->traced_launches++;
        share->begun_blocks += walk.begun;
        share->whole_blocks += walk.whole;
    }
    return (Failure){0};
}
