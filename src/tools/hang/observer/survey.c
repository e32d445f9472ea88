#include "tools/hang/observer/survey.h"

#include "cpu/sched/apart.h"
#include "tools/hang/observer/awaited.h"
#include "tools/hang/observer/trail.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_PLACES = 32,
    MOST_RANGES = 8,
    STEPS_A_POLL = 16, /* a loop that does more between two polls is taken to be working */
    RETURN_ADDRESS = 20,
    BLOCK_WARPS = DEVICE_MAX_THREADS / LANES
};

/* How well an instruction says what a moving thread is doing. */
typedef enum {
    RANK_NONE,
    RANK_ANY,
    RANK_BRANCH,
    RANK_BACKWARD,
    RANK_READ,
    RANK_POLL /* a branch depends on what it reads */
} Rank;

typedef struct {
    Rank rank;
    const Node *node, *last_in_kernel;
    const Cell *cell;
    unsigned offset, size;
} Sighting;

/* In the order of the finding's places. */
typedef enum {
    ROLE_SPINS_ON_GLOBAL, /* the others then wait because of these */
    ROLE_BARRIER,
    ROLE_SPINS,
    ROLE_RUNS,
    ROLE_MEETS,
    ROLE_HELD
} Role;

/* The threads that do one thing at one instruction. Those of the first block are named. */
typedef struct {
    Role role;
    Path place;
    const Node *shown;       /* that of `place`, or the call of the helper that it lies in */
    const RunningWarp *warp; /* these two are its first thread */
    unsigned lane;
    uint32_t named[BLOCK_WARPS];
    uint64_t more_threads, more_blocks;
    const ThreadBlock *last_block;
    bool has_other_words; /* than the first thread polls */
} Group;

typedef struct {
    Sandbox *box;
    bool repeats;
    Trail *trail;
    Sighting *sightings; /* by thread */
    uint64_t steps, polls;
    bool computes;
    VEC(Group) groups;
} Surveyor;

/* Watching */

/* The same instruction wins wherever a thread enters the loop. */
static bool improve(Sighting *sighting, Rank rank, const Node *node)
{
    if (rank < sighting->rank || (rank == sighting->rank && node->number >= sighting->node->number))
        return false;
    sighting->rank = rank;
    sighting->node = node;
    return true;
}

static uint32_t kernel_section(const Sandbox *box)
{
    return box->launch.grid->function->kernel->parts.items[0].section;
}

static void stepped(void *context, RunningWarp *warp, const Node *node, uint32_t lanes)
{
    Surveyor *s = context;
    Op op = node->step.insn.op;
    const Operand *target = op == OP_BRA ? insn_operand(&node->step.insn, OPERAND_TARGET) : NULL;
    Rank rank = !target ? RANK_ANY : target->value <= node->offset ? RANK_BACKWARD : RANK_BRANCH;
    if (asks_for_registers(node))
        rank = RANK_READ;
    s->steps += (uint64_t)__builtin_popcount(lanes);
    s->computes |= op == OP_FADD || op == OP_FMUL || op == OP_FFMA || op == OP_DADD ||
                   op == OP_DMUL || op == OP_DFMA || op == OP_MUFU ||
                   is_group_product(&node->step.insn);
    EACH_ACTIVE (lane, lanes) {
        Sighting *sighting = &s->sightings[thread_number(warp, lane)];
        improve(sighting, rank, node);
        if (node->section == kernel_section(s->box) && op == OP_CALL)
            sighting->last_in_kernel = node;
    }
}

static void accesses(void *context, RunningWarp *warp, const Access *access, unsigned lane,
                     const Cell *cell, unsigned offset)
{
    Surveyor *s = context;
    if (access->deferred)
        return;
    const RegSet *results = &access->node->step.insn.defs;
    Sighting *sighting = &s->sightings[thread_number(warp, lane)];
    bool polls = trail_needs(s->trail, access->node);
    s->polls += polls;
    if ((polls || (s->repeats && regset_next(results, 0) < RZ)) &&
        improve(sighting, polls ? RANK_POLL : RANK_READ, access->node)) {
        sighting->cell = cell;
        sighting->offset = offset;
        sighting->size = access->size;
    }
}

/* Grouping */

static Role role_of(const Surveyor *s, const Sighting *sighting, PathState state, bool only_polls)
{
    if (sighting->rank && !s->repeats && !only_polls)
        return ROLE_RUNS;
    if (sighting->rank)
        return sighting->cell && sighting->cell->space == MEMORY_GLOBAL ? ROLE_SPINS_ON_GLOBAL
                                                                        : ROLE_SPINS;
    if (state == PATH_AT_BARRIER || state == PATH_AT_GROUP)
        return ROLE_BARRIER;
    if (state == PATH_READY && !s->repeats && !s->steps)
        return ROLE_RUNS;
    return state == PATH_AT_WARPSYNC || state == PATH_AT_COLLECTIVE ? ROLE_MEETS : ROLE_HELD;
}

static void add_to_group(Surveyor *s, Group own)
{
    Group *group = NULL;
    VEC_EACH (known, &s->groups) {
        if (known->role == own.role && known->place.node == own.place.node &&
            known->shown == own.shown)
            group = known;
    }
    if (!group)
        *(group = VEC_ADD(s->box->job, &s->groups)) = own;
    if (group->warp->block == own.warp->block) {
        const Sighting *first = &s->sightings[thread_number(group->warp, group->lane)],
                       *this = &s->sightings[thread_number(own.warp, own.lane)];
        group->has_other_words |= first->cell != this->cell || first->offset != this->offset;
        group->named[own.warp->first_thread / LANES] |= 1U << own.lane;
        return;
    }
    group->more_threads++;
    group->more_blocks += group->last_block != own.warp->block;
    group->last_block = own.warp->block;
}

static const Node *shown_node(const Sandbox *box, const RunningWarp *warp, unsigned lane,
                              const Node *node)
{
    const Function *function = box->launch.grid->function;
    const KernelPart *part = kernel_part(function->kernel, node->section);
    if (!part || !listing_meeting_helper(&part->listing, node->offset))
        return node;
    const DecodedSection *code = &function->module->routines[node->section];
    for (const Node *end = node; end < code->nodes + code->count; end++) {
        const Operand *link = insn_operand(&end->step.insn, OPERAND_REG);
        if (end->step.insn.op == OP_RET && link && link->reg != RZ) {
            uint32_t call = warp->warp.regs[link->reg].lane[lane] / INSN_SIZE - 1;
            return call < code->count ? &code->nodes[call] : node;
        }
    }
    return node;
}

static void group_warp(Surveyor *s, RunningWarp *warp, bool only_polls)
{
    Path places[LANES];
    warp_places(warp, places);
    EACH_ACTIVE (lane, warp->alive) {
        const Sighting *sighting = &s->sightings[thread_number(warp, lane)];
        Group own = {role_of(s, sighting, places[lane].state, only_polls), places[lane],
                     .warp = warp, .lane = lane};
        if (sighting->rank)
            own.place.node = sighting->node;
        own.shown = shown_node(s->box, warp, lane, own.place.node);
        add_to_group(s, own);
    }
}

static int by_role(const void *left, const void *right)
{
    const Group *a = left, *b = right;
    return a->role != b->role
               ? (int)a->role - (int)b->role
               : (a->shown->number > b->shown->number) - (a->shown->number < b->shown->number);
}

/* Words */

static unsigned count_threads(const uint32_t *set)
{
    unsigned count = 0;
    for (unsigned i = 0; i < BLOCK_WARPS; i++)
        count += (unsigned)__builtin_popcount(set[i]);
    return count;
}

static bool has_thread(const uint32_t *set, unsigned thread)
{
    return thread < DEVICE_MAX_THREADS && set[thread / LANES] >> thread % LANES & 1;
}

/* Such as "threads 0-3, 7". */
static const char *name_threads(Job *job, const uint32_t *set)
{
    unsigned left = count_threads(set), ranges = 0;
    const char *text = left == 1 ? "thread" : "threads";
    for (unsigned first = 0; left && ranges < MOST_RANGES; first++) {
        if (!has_thread(set, first))
            continue;
        unsigned last = first;
        while (has_thread(set, last + 1))
            last++;
        text = job_format(job, "%s%s %u", text, ranges++ ? "," : "", first);
        text = last > first ? job_format(job, "%s-%u", text, last) : text;
        left -= last - first + 1;
        first = last;
    }
    return left ? job_format(job, "%s and %u more", text, left) : text;
}

static const char *name_group(Job *job, const Group *group)
{
    const uint32_t *block = group->warp->block->index;
    return job_format(job, "%s of block (%u,%u,%u)", name_threads(job, group->named), block[0],
                      block[1], block[2]);
}

static const char *awaited_at_barrier(Job *job, const Group *group)
{
    if (group->place.state == PATH_AT_GROUP)
        return awaited_by_group(job, group->warp, group->place.node);
    const ThreadBlock *block = group->warp->block;
    uint32_t missing[BLOCK_WARPS] = {0};
    int number =
        (int)(scalar(group->warp, insn_of(&group->place)->operands, group->lane) % BARRIERS);
    EACH_WARP (warp, block) {
        bool is_elsewhere = warp->barrier >= 0 && warp->barrier != number;
        missing[warp - block->warps] =
            warp->alive & ~(is_elsewhere ? 0 : lanes_in(warp, PATH_AT_BARRIER));
    }
    const Barrier *barrier = &block->barriers[number];
    if (count_threads(missing))
        return job_format(job, "at barrier %d for %s", number, name_threads(job, missing));
    return job_format(job, "at barrier %d for %u threads, of which only %u can come", number,
                      barrier->expected_warps * LANES, barrier->warps * LANES);
}

static const char *awaited_in_warp(Job *job, const Group *group)
{
    const RunningWarp *warp = group->warp;
    Path own = {group->place.node, 1U << group->lane};
    uint32_t missing[BLOCK_WARPS] = {0}, *lanes = &missing[warp->first_thread / LANES];
    *lanes = group->place.state == PATH_AT_WARPSYNC ? named_lanes(warp, &own, group->lane)
                                                    : needed_lanes(warp, &own);
    *lanes &= ~group->named[warp->first_thread / LANES];
    return job_format(job, "for %s of the same warp", name_threads(job, missing));
}

static const char *polled_word(const Surveyor *s, const Group *group, bool is_disturbed)
{
    const Sighting *sighting = &s->sightings[thread_number(group->warp, group->lane)];
    const Cell *cell = sighting->cell;
    Job *job = s->box->job;
    uint64_t address = (uintptr_t)cell->home + sighting->offset;
    const ThreadBlock *home = block_sharing(group->warp->block, cell->home);
    const char *text =
        job_format(job, "0x%" PRIx64 " in %s memory",
                   address - (home ? (uintptr_t)home->shared : 0), home ? "shared" : "global");
    return is_disturbed ? text
                        : job_format(job, "%s, which stays %" PRIu64, text,
                                     load_le(cell->now + sighting->offset, MIN(sighting->size, 8)));
}

/* Null unless the group polls an mbarrier. */
static const Sighting *mbarrier_wait(const Surveyor *s, const Group *group)
{
    const Sighting *sighting = &s->sightings[thread_number(group->warp, group->lane)];
    return group->role == ROLE_SPINS && sighting->cell && sighting->node->step.insn.op == OP_SYNCS
               ? sighting
               : NULL;
}

static const char *deed_of(const Surveyor *s, const Group *group, bool is_disturbed)
{
    Job *job = s->box->job;
    bool is_one = count_threads(group->named) == 1;
    const char *ending = is_one ? "s" : "";
    const Sighting *wait = mbarrier_wait(s, group);
    if (wait)
        return job_format(
            job, "wait%s at the mbarrier at %s%s", ending, polled_word(s, group, true),
            is_disturbed ? "" : awaited_by_mbarrier(job, wait->cell->now + wait->offset));
    if (group->role == ROLE_SPINS && asks_for_registers(group->place.node))
        return job_format(job, "wait%s for registers, of which no other warp gives up enough",
                          ending);
    switch (group->role) {
    case ROLE_BARRIER:
        return job_format(job, "wait%s %s", ending, awaited_at_barrier(job, group));
    case ROLE_MEETS:
        return job_format(job, "wait%s %s", ending, awaited_in_warp(job, group));
    case ROLE_RUNS:
        if (s->sightings[thread_number(group->warp, group->lane)].cell)
            return job_format(job, "run%s here, and branch%s on %s", ending, is_one ? "es" : "",
                              polled_word(s, group, true));
        return job_format(job, "run%s here", ending);
    case ROLE_SPINS_ON_GLOBAL:
    case ROLE_SPINS:
        if (s->sightings[thread_number(group->warp, group->lane)].cell)
            return job_format(job, "spin%s%s on %s", ending,
                              group->has_other_words ? " on different words, the first" : "",
                              polled_word(s, group, is_disturbed));
        return job_format(job, "loop%s here, and poll%s nothing", ending, ending);
    default:
        return job_format(job,
                          "could go on from here, but %s not run while the rest of the warp is",
                          is_one ? "is" : "are");
    }
}

/* A separately compiled callee may be CUDA's own, so the call is given too. */
static CodeReference code_of(const Surveyor *s, const Group *group)
{
    const Sighting *sighting = &s->sightings[thread_number(group->warp, group->lane)];
    const Lanes *link = &group->warp->warp.regs[RETURN_ADDRESS];
    CodeReference code = observed_code(&s->box->launch, group->shown);
    if (code.place.section == kernel_section(s->box))
        return code;
    if (sighting->last_in_kernel)
        code.callers[0] =
            (CodePlace){sighting->last_in_kernel->section, sighting->last_in_kernel->offset};
    else
        code.callers[0] =
            (CodePlace){link[1].lane[group->lane], link[0].lane[group->lane] - INSN_SIZE};
    return code;
}

static DraftPlace place_of(const Surveyor *s, const Group *group, bool is_disturbed)
{
    static const char *const roles[] = {"spins", "waits", "spins", "runs", "waits", "held"};
    Job *job = s->box->job;
    const char *text =
        job_format(job, "%s %s", name_group(job, group), deed_of(s, group, is_disturbed));
    if (group->more_threads)
        text =
            job_format(job, "%s; likewise %" PRIu64 " in %" PRIu64 " more block%s", text,
                       group->more_threads, group->more_blocks, group->more_blocks == 1 ? "" : "s");
    return (DraftPlace){code_of(s, group), roles[group->role], text};
}

static void describe_groups(const Surveyor *s, bool is_disturbed, Survey *survey)
{
    Job *job = s->box->job;
    Draft *draft = &survey->draft;
    VEC_EACH (group, &s->groups) {
        if (draft->places.count < MOST_PLACES)
            *VEC_ADD(job, &draft->places) = place_of(s, group, is_disturbed);
        if (group->role == ROLE_HELD && !survey->held)
            survey->held = name_group(job, group);
        for (unsigned axis = 0; group == s->groups.items && axis < 3; axis++) {
            draft->thread[axis] = thread_coordinate(group->warp, group->lane, axis);
            draft->block[axis] = group->warp->block->index[axis];
        }
    }
    VEC_EACH (group, &s->groups) {
        const Sighting *wait = is_disturbed ? NULL : mbarrier_wait(s, group);
        if (wait &&
            add_announcement(job, draft, group->warp->block, wait->cell->home + wait->offset,
                             wait->cell->now + wait->offset))
            break;
    }
    if (s->groups.count > MOST_PLACES)
        *VEC_ADD(job, &draft->details) =
            (Detail){.text = job_format(job, "other threads are at %zu more places",
                                        s->groups.count - MOST_PLACES)};
}

Survey survey_threads(Sandbox *box, bool repeats, void (*play)(Sandbox *box, void *argument),
                      void *argument)
{
    Surveyor s = {box, repeats, trail_follow(box),
                  .sightings = NEW(box->job, Sighting, box->blocks.count * box->launch.threads)};
    play(box, argument);
    trail_inputs(s.trail, false);
    Traffic before = box->traffic;
    box->listener = (Listener){stepped, accesses, &s};
    play(box, argument);
    box->listener = (Listener){0};
    bool is_disturbed = box->traffic.disturbances != before.disturbances;
    Survey survey = {.only_polls = s.polls && s.steps <= s.polls * STEPS_A_POLL && !s.computes &&
                                   !is_disturbed && box->traffic.new_reads == before.new_reads};
    VEC_EACH (block, &box->blocks) {
        EACH_WARP (warp, *block)
            group_warp(&s, warp, survey.only_polls);
    }
    if (s.groups.count)
        qsort(s.groups.items, s.groups.count, sizeof(Group), by_role);
    describe_groups(&s, is_disturbed, &survey);
    return survey;
}
