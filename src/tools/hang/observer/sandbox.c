#include "tools/hang/observer/sandbox.h"

#include "cpu/async/async.h"
#include "cpu/sched/apart.h"

static Sandbox *sandbox_of(const RunningWarp *warp)
{
    return (Sandbox *)warp->block->launch;
}

/* Memory */

static MemorySpace space_of(const ThreadBlock *block, const uint8_t *at)
{
    const Launch *launch = block->launch;
    if (block_sharing(block, at))
        return MEMORY_SHARED;
    return (uintptr_t)at - (uintptr_t)block->local < (size_t)launch->threads * launch->stack_size
               ? MEMORY_LOCAL
               : MEMORY_GLOBAL;
}

static Cell *cell_at(Sandbox *box, const uint8_t *home, MemorySpace space)
{
    uint32_t number = table_number(box->job, &box->cell_numbers, (uintptr_t)home);
    if (number == box->cells.count) {
        Cell *cell = *VEC_ADD(box->job, &box->cells) = NEW(box->job, Cell, 1);
        cell->home = home;
        cell->space = space;
    }
    return box->cells.items[number];
}

static uint16_t differing_bytes(const uint8_t *a, const uint8_t *b)
{
    unsigned mask = 0;
    for (unsigned i = 0; i < CELL_SIZE; i++)
        mask |= (unsigned)(a[i] != b[i]) << i;
    return (uint16_t)mask;
}

static bool returns_value(const Access *access)
{
    return access->kind == ACCESS_LOAD || regset_next(&access->node->step.insn.defs, 0) < RZ;
}

static void note_read(Traffic *traffic, Cell *cell, uint16_t bytes)
{
    uint16_t fresh = bytes & ~cell->read;
    traffic->global_reads += cell->space == MEMORY_GLOBAL;
    traffic->new_reads += fresh != 0;
    if (fresh && cell->space != MEMORY_LOCAL)
        traffic->disturbances += (fresh & differing_bytes(cell->now, cell->first)) != 0;
    cell->read |= bytes;
}

static void access_begins(RunningWarp *warp, const Access *access)
{
    Sandbox *box = sandbox_of(warp);
    bool reads = returns_value(access);
    EACH_ACTIVE (lane, access->lanes) {
        const uint8_t *at = access->pointers[lane];
        unsigned offset = (uintptr_t)at % CELL_SIZE;
        Cell *cell = cell_at(box, at - offset, space_of(warp->block, at));
        uint16_t bytes = (uint16_t)(((1U << access->size) - 1) << offset);
        uint8_t value[CELL_SIZE];
        if (bytes & ~cell->known)
            memcpy(value + offset, at, access->size);
        EACH_ACTIVE (i, bytes & ~cell->known)
            cell->now[i] = cell->before[i] = cell->first[i] = value[i];
        cell->known |= bytes;
        if (reads)
            note_read(&box->traffic, cell, bytes);
        access->pointers[lane] = cell->now + offset;
        if (box->listener.accesses && cell->space != MEMORY_LOCAL)
            box->listener.accesses(box->listener.context, warp, access, lane, cell, offset);
    }
}

static uint64_t hash_of_byte(const Cell *cell, unsigned i, uint8_t value)
{
    return hash_add((uintptr_t)cell->home + i, (uint64_t)value << 56);
}

/* A word may be only partly known when it is saved, so what is kept is how it changed. */
static void note_history(Sandbox *box, void *at, uint64_t change)
{
    if (box->keeps_history && change)
        *VEC_ADD(box->job, &box->history) = (Change){at, change};
}

static void note_change(Sandbox *box, Cell *cell)
{
    Traffic *traffic = &box->traffic;
    uint16_t changed = differing_bytes(cell->now, cell->before);
    uint64_t hash = traffic->hash;
    if (!changed)
        return;
    EACH_ACTIVE (i, changed) {
        uint64_t difference =
            hash_of_byte(cell, i, cell->now[i]) - hash_of_byte(cell, i, cell->before[i]);
        traffic->hash += difference;
        traffic->read_hash += cell->read >> i & 1 ? difference : 0;
    }
    note_history(box, &traffic->hash, hash ^ traffic->hash);
    for (unsigned i = 0; i < CELL_SIZE; i += 8) {
        uint64_t change = load_le(cell->now + i, 8) ^ load_le(cell->before + i, 8);
        note_history(box, cell->now + i, change);
        note_history(box, cell->before + i, change);
    }
    memcpy(cell->before, cell->now, CELL_SIZE);
    traffic->disturbances += changed & cell->read && cell->space != MEMORY_LOCAL;
    traffic->global_changes += cell->space == MEMORY_GLOBAL;
}

static void access_ends(RunningWarp *warp, const Access *access)
{
    EACH_ACTIVE (lane, access->kind == ACCESS_LOAD ? 0 : access->lanes)
        note_change(sandbox_of(warp), (Cell *)((uintptr_t)access->pointers[lane] & -CELL_SIZE));
}

bool sandbox_is_current(const Sandbox *box)
{
    VEC_EACH (cell, &box->cells) {
        EACH_ACTIVE (i, (*cell)->space == MEMORY_GLOBAL ? (*cell)->read : 0)
            if (((const volatile uint8_t *)(*cell)->home)[i] != (*cell)->first[i])
                return false;
    }
    return true;
}

/* Blocks */

static void stepped(RunningWarp *warp, const Node *node, uint32_t lanes)
{
    Sandbox *box = sandbox_of(warp);
    box->steps++;
    if (box->listener.stepped)
        box->listener.stepped(box->listener.context, warp, node, lanes);
}

static void barrier_opens(ThreadBlock *block, unsigned barrier, uint32_t warps)
{
    (void)barrier;
    if (warps && (uint32_t)__builtin_popcount(warps) == block->live_warps)
        block_note(block)->phase = 1 + block->warps[__builtin_ctz(warps)].paths->node->number;
}

static ThreadBlock *add_block(Sandbox *box)
{
    ThreadBlock *block = block_new(box->job, &box->launch, box->job->handler);
    block->observation =
        job_copy(box->job, &(BlockNote){(uint32_t)box->blocks.count}, sizeof(BlockNote));
    return *VEC_ADD(box->job, &box->blocks) = block;
}

/* Lanes that only the old scheduler held back are free. */
static void hand_over(RunningWarp *warp, const RunningWarp *from)
{
    Path places[LANES];
    Apart *apart = warp->scheduled;
    warp_places(from, places);
    apart_start(warp, true);
    warp->path_count = 0;
    EACH_ACTIVE (lane, warp->alive) {
        PathState state = places[lane].state;
        bool waits =
            state == PATH_AT_WARPSYNC || state == PATH_AT_BARRIER || state == PATH_AT_GROUP;
        add_path(warp, (Path){places[lane].node, 1U << lane, waits ? state : PATH_READY}, true);
        apart->copies[lane] = lane_uniforms(from, lane);
    }
    apart->loaded = LANES;
}

static void copy_block(Sandbox *box, const ThreadBlock *from)
{
    ThreadBlock *block = add_block(box);
    memcpy(block->index, from->index, sizeof block->index);
    memcpy(block->barriers, from->barriers, sizeof block->barriers);
    block->live_warps = from->live_warps;
    block->shared = from->shared;
    block->local = from->local;
    backlog_copy(block, from);
    EACH_WARP (warp, block) {
        const RunningWarp *source = &from->warps[warp - block->warps];
        RunningWarp fresh = *warp;
        *warp = *source;
        warp->block = block;
        warp->hazards = NULL;
        warp->scheduled = fresh.scheduled;
        warp->warp.regs =
            memcpy(fresh.warp.regs, source->warp.regs, box->registers * sizeof(Lanes));
        if (box->launch.scheduler == from->launch->scheduler)
            memcpy(warp->scheduled, source->scheduled, box->launch.scheduler->state_size);
        else
            hand_over(warp, source);
    }
}

Sandbox *sandbox_open(Job *job, Scene from, bool as_fair)
{
    static const Observer observer = {.stepped = stepped,
                                      .barrier_opens = barrier_opens,
                                      .access_begins = access_begins,
                                      .access_ends = access_ends};
    Sandbox *box = NEW(job, Sandbox, 1);
    Launch *launch = memcpy(&box->launch, from.launch, sizeof *launch);
    unsigned stated = launch->grid->function->kernel->registers;
    box->job = job;
    box->registers = stated ? MIN(stated, RZ) : RZ;
    launch->observer = &observer;
    launch->is_sandbox = true;
    launch->strict = false;
    if (as_fair)
        launch->scheduling = (Scheduling){SCHEDULER_FAIR};
    launch->scheduler = scheduler_of(launch->scheduling.kind);
    for (size_t i = 0; i < from.count; i++)
        copy_block(box, from.blocks[i]);
    for (size_t i = 0; i < from.count; i += launch->cluster_size)
        cluster_link(&box->blocks.items[i]);
    for (size_t i = 0; from.sandbox && i < from.sandbox->cells.count; i++) {
        const Cell *known = from.sandbox->cells.items[i];
        Cell *cell = cell_at(box, known->home, known->space);
        *cell = *known;
        cell->read = 0;
        memcpy(cell->first, cell->now, CELL_SIZE);
    }
    VEC_EACH (block, &box->blocks) {
        box->had_backlog |= backlog_size(*block) != 0;
        copies_finish(*block);
    }
    return box;
}

bool sandbox_start_rest(Sandbox *box, uint64_t most_threads)
{
    Launch *launch = &box->launch;
    if (launch->next_block < launch->blocks &&
        launch->blocks - launch->next_block + box->blocks.count > most_threads / launch->threads)
        return false;
    for (; launch->next_block < launch->blocks; launch->next_block += launch->cluster_size) {
        if (!cluster_is_chosen(launch, launch->next_block))
            continue;
        for (uint32_t rank = 0; rank < launch->cluster_size; rank++)
            add_block(box);
        cluster_start(&box->blocks.items[box->blocks.count - launch->cluster_size],
                      launch->next_block);
    }
    return true;
}

Scene sandbox_scene(const Sandbox *box)
{
    return (Scene){&box->launch, box->blocks.items, box->blocks.count, box};
}

uint64_t sandbox_living_threads(const Sandbox *box)
{
    uint64_t threads = 0;
    VEC_EACH (block, &box->blocks) {
        EACH_WARP (warp, *block)
            threads += (uint64_t)__builtin_popcount(warp->alive);
    }
    return threads;
}

/* States */

static uint64_t hash_registers(const Sandbox *box, const RunningWarp *warp, unsigned lane,
                               const RegSet *set, uint64_t hash)
{
    unsigned id = regset_next(set, 0);
    for (; id < FIRST_UPRED; id = regset_next(set, id + 1)) {
        if (id >= FIRST_PRED)
            hash = hash_add(hash, warp->warp.preds[id - FIRST_PRED] >> lane & 1);
        else if (id < box->registers)
            hash = hash_add(hash, warp->warp.regs[id].lane[lane]);
    }
    if (id == REG_ID_COUNT)
        return hash;
    Uniforms uniforms = lane_uniforms(warp, lane);
    for (; id < FIRST_UREG + UNIFORM_REGISTERS; id = regset_next(set, id + 1))
        hash = hash_add(hash, id < FIRST_UREG ? uniforms.preds[id - FIRST_UPRED]
                                              : uniforms.regs[id - FIRST_UREG]);
    return hash;
}

uint64_t sandbox_hash_block(const Sandbox *box, ThreadBlock *block, const RegSet *const *only)
{
    RegSet everything;
    memset(&everything, 0xff, sizeof everything);
    uint64_t hash = hash_add(block_note(block)->index, block_note(block)->phase);
    hash = hash_add(hash, backlog_size(block));
    for (const Barrier *barrier = block->barriers; barrier < block->barriers + BARRIERS; barrier++)
        hash = hash_add(hash, (uint64_t)barrier->votes << 32 | barrier->threads << 16 |
                                  barrier->expected_warps << 8 | barrier->warps);
    EACH_WARP (warp, block) {
        Path places[LANES];
        box->launch.scheduler->choices(warp);
        warp_places(warp, places);
        hash = hash_add(hash_add(hash, warp->alive), box->launch.scheduler->hash(warp));
        hash = hash_add(hash, (uint64_t)warp->barrier_result << 1 | warp->barrier_predicate);
        hash = hash_add(hash, (uint64_t)warp->cluster_arrived << 32 | warp->owned_registers);
        EACH_ACTIVE (lane, warp->alive) {
            const Node *node = places[lane].node;
            hash = hash_add(hash, (uint64_t)node->number << 8 | places[lane].state);
            const RegSet *set = only ? only[node->number] : node->live ? node->live : &everything;
            hash = set ? hash_registers(box, warp, lane, set, hash) : hash;
        }
    }
    return hash;
}
