#include "tools/hang/observer/moves.h"

#include "cpu/async/async.h"

#include <stdlib.h>

enum {
    CLASSES = 64,
    STEPS_A_PASS = 64,
    LONGEST_MOVE = 20000, /* instructions of one actor */
    POINT_SECTION_SHIFT = 20,
    PIECE = 256
};

/* Part of a block's state, and a copy of it as of the last move. */
typedef struct {
    uint8_t *at, *copy;
    size_t size;
} Span;

typedef struct {
    VEC(Span) spans;
    uint64_t hash;
    uint32_t choices[DEVICE_MAX_THREADS / LANES]; /* asking anew might reorder paths */
} Tracked;

/* The accesses to one word: by actors of one block between two of its barriers, or by blocks. */
typedef struct {
    uint32_t owner;
    bool is_contested, is_written;
    uint64_t classes;
} Usage;

struct Mover {
    Sandbox *box;
    Tracked *tracked; /* by block */
    uint32_t *spent;  /* by thread of a block, in this move */
    uint64_t work;
    /* Instructions are points by the class, so that a word can name those that used it in a mask.
     */
    uint8_t *classes; /* by Node.number, plus 1 */
    VEC(const Node *) classed;
    uint64_t point_classes;
    bool learns, is_stale;
    Table usage_numbers;
    VEC(Usage) usages;
};

/* Points */

static uint64_t class_bit(Mover *mover, const Node *node)
{
    uint8_t *class = &mover->classes[node->number];
    if (!*class) {
        *class = 1 + mover->classed.count % CLASSES;
        *VEC_ADD(mover->box->job, &mover->classed) = node;
    }
    return 1ULL << (*class - 1);
}

static bool is_point(Mover *mover, const Node *node)
{
    return (mover->classes[node->number] || (mover->learns && node->shares_memory)) &&
           class_bit(mover, node) & mover->point_classes;
}

static void learn(Mover *mover, uint64_t classes)
{
    mover->is_stale |= (classes & ~mover->point_classes) != 0;
    mover->point_classes |= classes;
}

static void note_usage(Mover *mover, uint64_t key, uint32_t owner, const Access *access)
{
    Job *job = mover->box->job;
    uint32_t number = table_number(job, &mover->usage_numbers, key);
    if (number == mover->usages.count)
        *VEC_ADD(job, &mover->usages) = (Usage){owner};
    Usage *usage = &mover->usages.items[number];
    usage->is_contested |= usage->owner != owner;
    usage->is_written |= access->kind != ACCESS_LOAD;
    usage->classes |= class_bit(mover, access->node);
    if (usage->is_contested && usage->is_written)
        learn(mover, usage->classes);
}

static void accesses(void *context, RunningWarp *warp, const Access *access, unsigned lane,
                     const Cell *cell, unsigned offset)
{
    const BlockNote *block = block_note(warp->block);
    uint32_t actor =
        thread_number(warp, warp->block->launch->scheduler == &fair_scheduler ? lane : 0);
    for (unsigned at = offset & ~3U; at < offset + access->size; at += 4) {
        uint64_t word = hash_add(0, (uintptr_t)cell->home + at);
        note_usage(context, hash_add(word, (uint64_t)block->index << 32 | block->phase), actor,
                   access);
        if (cell->space == MEMORY_GLOBAL)
            note_usage(context, word, block->index, access);
    }
}

static uint32_t own_section(const Mover *mover)
{
    return mover->box->launch.grid->function->kernel->parts.items[0].section;
}

static int rising(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

Indices mover_points(const Mover *mover)
{
    Indices points = {0};
    VEC_EACH (node, &mover->classed) {
        uint32_t section = (*node)->section == own_section(mover) ? 0 : (*node)->section;
        if (mover->point_classes >> (mover->classes[(*node)->number] - 1) & 1)
            *VEC_ADD(mover->box->job, &points) =
                section << POINT_SECTION_SHIFT | (*node)->offset / INSN_SIZE;
    }
    if (points.count)
        qsort(points.items, points.count, sizeof *points.items, rising);
    return points;
}

static bool take_points(Mover *mover, const Indices *points)
{
    const Module *module = mover->box->launch.grid->function->module;
    VEC_EACH (point, points) {
        uint32_t section = *point >> POINT_SECTION_SHIFT,
                 index = *point % (1 << POINT_SECTION_SHIFT);
        section = section ? section : own_section(mover);
        if (section >= module->cubin->sections.count || index >= module->routines[section].count)
            return false;
        mover->point_classes |= class_bit(mover, &module->routines[section].nodes[index]);
    }
    return true;
}

/* History */

static void track(Job *job, Tracked *tracked, void *at, size_t size)
{
    *VEC_ADD(job, &tracked->spans) = (Span){at, job_copy(job, at, size), size};
}

static void note_word(Sandbox *box, uint8_t *at, uint8_t *copy)
{
    uint64_t flipped = load_le(at, 8) ^ load_le(copy, 8);
    if (!flipped)
        return;
    *VEC_ADD(box->job, &box->history) = (Change){at, flipped};
    *VEC_ADD(box->job, &box->history) = (Change){copy, flipped};
    memcpy(copy, at, 8);
}

static void commit(Mover *mover, ThreadBlock *block)
{
    Tracked *tracked = &mover->tracked[block_note(block)->index];
    tracked->hash = sandbox_hash_block(mover->box, block, NULL);
    for (uint32_t i = 0; i < block->warp_count; i++)
        tracked->choices[i] = block->launch->scheduler->choices(&block->warps[i]);
    mover->work += block->launch->threads;
    VEC_EACH (span, &tracked->spans) {
        mover->work += span->size / PIECE / 8;
        for (size_t start = 0; start < span->size; start += PIECE) {
            size_t end = MIN(start + PIECE, span->size);
            if (!memcmp(span->at + start, span->copy + start, end - start))
                continue;
            for (size_t at = start; at < end; at += 8)
                note_word(mover->box, span->at + at, span->copy + at);
        }
    }
}

void mover_undo(Mover *mover, size_t length)
{
    for (Sandbox *box = mover->box; box->history.count > length;) {
        Change change = box->history.items[--box->history.count];
        store_le(change.at, 8, load_le(change.at, 8) ^ change.flipped);
    }
}

/* Moves */

/* Which warps meet at a barrier that counts them depends on the order, as does which gets
 * registers. */
static bool is_counted_barrier(const RunningWarp *warp, Path next)
{
    const Insn *insn = insn_of(&next);
    if (insn->op == OP_USETMAXREG)
        return true;
    return insn->op == OP_BAR &&
           (insn->operands[1].kind == OPERAND_REG ||
            scalar(warp, &insn->operands[1], (unsigned)__builtin_ctz(next.lanes)));
}

static bool is_skipped_access(const RunningWarp *warp, Path next)
{
    const Operand *guard = &insn_of(&next)->guard;
    return next.node->shares_memory && guard->kind == OPERAND_PRED &&
           !(read_predicate(&warp->warp, guard) & next.lanes);
}

/* False if the actor did not move. */
static bool run_towards_point(Mover *mover, RunningWarp *warp, unsigned choice)
{
    const Scheduler *scheduler = warp->block->launch->scheduler;
    uint32_t *spent = &mover->spent[warp->first_thread + choice], before = *spent;
    while (*spent - before < STEPS_A_PASS && scheduler->choices(warp) >> choice & 1) {
        Path next = warp_next(warp, choice);
        if (node_reads_clock(next.node))
            fail(mover->box->job, REASON_UNFINISHED, "it reads a clock");
        if (starts_deferred(insn_of(&next)))
            fail(mover->box->job, REASON_UNFINISHED, "it has asynchronous operations");
        bool is_long = *spent >= LONGEST_MOVE && !is_skipped_access(warp, next);
        if (mover->learns && (is_long || is_counted_barrier(warp, next)))
            learn(mover, class_bit(mover, next.node));
        if ((is_point(mover, next.node) && !is_skipped_access(warp, next)) || is_long)
            break;
        scheduler->step(warp, choice);
        ++*spent;
    }
    return *spent != before;
}

static void run_to_points(Mover *mover, ThreadBlock *block)
{
    memset(mover->spent, 0, block->launch->threads * sizeof *mover->spent);
    for (bool moved = true; moved && !mover->is_stale;) {
        moved = false;
        EACH_WARP (warp, block) {
            EACH_ACTIVE (choice, block->launch->scheduler->choices(warp))
                moved |= run_towards_point(mover, warp, choice);
        }
    }
    commit(mover, block);
}

bool mover_move(Mover *mover, uint32_t actor)
{
    const Launch *launch = &mover->box->launch;
    uint32_t index = actor / launch->threads, thread = actor % launch->threads;
    ThreadBlock *block = index < mover->box->blocks.count ? mover->box->blocks.items[index] : NULL;
    if (!block || !(mover->tracked[index].choices[thread / LANES] >> thread % LANES & 1))
        return false;
    launch->scheduler->step(&block->warps[thread / LANES], thread % LANES);
    run_to_points(mover, block);
    return true;
}

void mover_list(const Mover *mover, Indices *actors)
{
    VEC_EACH (block, &mover->box->blocks) {
        const Tracked *tracked = &mover->tracked[block_note(*block)->index];
        EACH_WARP (warp, *block) {
            EACH_ACTIVE (choice, tracked->choices[warp - (*block)->warps])
                *VEC_ADD(mover->box->job, actors) = thread_number(warp, choice);
        }
    }
}

void mover_restart(Mover *mover)
{
    mover_undo(mover, 0);
    mover->is_stale = false;
    VEC_EACH (block, &mover->box->blocks)
        run_to_points(mover, *block);
}

bool mover_is_stale(const Mover *mover)
{
    return mover->is_stale;
}

uint64_t mover_hash(const Mover *mover)
{
    uint64_t hash = mover->box->traffic.hash;
    for (size_t i = 0; i < mover->box->blocks.count; i++)
        hash = hash_add(hash, mover->tracked[i].hash);
    return hash;
}

uint64_t mover_work(const Mover *mover)
{
    return mover->work + mover->box->steps;
}

Mover *mover_open(Sandbox *box, const Indices *points)
{
    Job *job = box->job;
    const Function *function = box->launch.grid->function;
    if (box->had_backlog)
        fail(job, REASON_UNFINISHED, "it has asynchronous operations");
    if (box->launch.cluster_size > 1)
        fail(job, REASON_UNFINISHED, "it has clusters");
    function_analyse(function);
    Mover *mover = NEW(job, Mover, 1);
    *mover =
        (Mover){box, NEW(job, Tracked, box->blocks.count), NEW(job, uint32_t, box->launch.threads),
                .classes = NEW(job, uint8_t, function->module->node_count), .learns = !points};
    VEC_EACH (block, &box->blocks) {
        Tracked *tracked = &mover->tracked[block_note(*block)->index];
        track(job, tracked, &tracked->hash, sizeof tracked->hash);
        track(job, tracked, tracked->choices, sizeof tracked->choices);
        track(job, tracked, block_note(*block), sizeof(BlockNote));
        track(job, tracked, *block, sizeof **block);
        EACH_WARP (warp, *block) {
            track(job, tracked, warp, sizeof *warp);
            track(job, tracked, warp->warp.regs, box->registers * sizeof(Lanes));
            track(job, tracked, warp->scheduled, align_up(box->launch.scheduler->state_size, 8));
        }
    }
    box->keeps_history = true;
    box->listener = (Listener){.accesses = points ? NULL : accesses, .context = mover};
    return !points || take_points(mover, points) ? mover : NULL;
}
