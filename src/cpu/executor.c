/* Hands a grid's blocks to one worker a core. A worker keeps one block, and takes in more only
   while those that it has are polling, since they may be waiting for a block that has not started.
   Together they never have more than the device would hold. The blocks of a cluster come and go as
   one, and lie side by side. */
#include "base/clock.h"
#include "base/threads.h"
#include "cpu/async/async.h"
#include "cpu/decoded.h"
#include "cpu/sched/scheduler.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_BLOCKS_EACH = 32, /* multiprocessor */
    MAX_WORKERS = 256,
    MAX_RESIDENT = MOST_BLOCKS_EACH * DEVICE_MAX_MULTIPROCESSORS,
    TIME_SLICE = 1000,
    INTERLEAVED_BLOCKS = 3,
    INTERLEAVED_SLICE = 40,
    PATIENCE = 16, /* rounds of polling before another block is taken in */
    NANOSECONDS_BEFORE_YIELD = 1000000,
    LARGEST_STACK = 1 << 20,
};

const Lanes zero_lanes;

unsigned device_multiprocessors(void)
{
    const char *named = getenv(MULTIPROCESSORS_VARIABLE);
    unsigned long count = named ? strtoul(named, NULL, 10) : 0;
    return count ? (unsigned)MIN(count, DEVICE_MAX_MULTIPROCESSORS) : DEVICE_USUAL_MULTIPROCESSORS;
}

uint32_t thread_coordinate(const RunningWarp *warp, unsigned lane, unsigned axis)
{
    const uint32_t *shape = warp->block->launch->grid->block;
    uint32_t thread = warp->first_thread + lane;
    return axis == 0   ? thread % shape[0]
           : axis == 1 ? thread / shape[0] % shape[1]
                       : thread / shape[0] / shape[1];
}

typedef struct {
    Job job;
    Launch *launch;
    ThreadBlock *blocks[MAX_RESIDENT]; /* the first `resident` run; the rest are spare or null */
    unsigned resident;
    bool shuffles;
    bool is_helper, retires; /* a helper that gets in the way starts only the blocks that it must */
    unsigned short random[3];
    uint64_t gave_way_at;
    jmp_buf stop;
} Worker;

ThreadBlock *block_new(Job *job, Launch *launch, jmp_buf *stop)
{
    ThreadBlock *block = NEW(job, ThreadBlock, 1);
    block->launch = launch;
    block->job = job;
    block->stop = stop;
    block->warp_count = (launch->threads + LANES - 1) / LANES;
    block->warps = NEW(job, RunningWarp, block->warp_count);
    block->shared = job_alloc(job, launch->shared_size, 1);
    block->local = job_alloc(job, launch->threads, launch->stack_size);
    for (uint32_t i = 0; i < block->warp_count; i++) {
        void *registers = job_alloc(job, REGISTER_FILE + 1, sizeof(Lanes));
        block->warps[i].warp.regs = (Lanes *)align_up((uintptr_t)registers, _Alignof(Lanes));
        block->warps[i].scheduled = job_alloc(job, launch->scheduler->state_size, 1);
        block->warps[i].hazards = launch->strict ? job_alloc(job, hazards_size(), 1) : NULL;
    }
    return block;
}

static void find_index(const Launch *launch, uint64_t cluster, uint32_t rank, uint32_t index[3])
{
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint32_t side = launch->cluster[axis], clusters = launch->grid->grid[axis] / side;
        index[axis] = (uint32_t)(cluster % clusters) * side + rank % side;
        cluster /= clusters;
        rank /= side;
    }
}

static void block_start(ThreadBlock *block, uint64_t cluster)
{
    const Launch *launch = block->launch;
    const Function *function = launch->grid->function;
    const Node *entry = function->module->routines[function->kernel->parts.items[0].section].nodes;
    find_index(launch, cluster, block->rank, block->index);
    backlog_clear(block);
    memset(block->barriers, 0, sizeof block->barriers);
    block->live_warps = block->warp_count;
    for (uint32_t i = 0; i < block->warp_count; i++) {
        RunningWarp *warp = &block->warps[i];
        uint32_t lanes = ALL_LANES >> (LANES - MIN(launch->threads - i * LANES, LANES));
        warp->warp.preds[PT] = warp->warp.upreds[PT] = ALL_LANES;
        warp->warp.banks = launch->banks;
        warp->block = block;
        warp->first_thread = i * LANES;
        warp->alive = lanes;
        warp->paths[0] = (Path){entry, lanes, PATH_READY};
        warp->path_count = 1;
        warp->barrier = -1;
        warp->cluster_arrived = 0;
        warp->owned_registers = first_registers(launch);
        launch->scheduler->start(warp);
        if (warp->hazards)
            memset(warp->hazards, 0, hazards_size());
    }
}

void cluster_link(ThreadBlock *const *blocks)
{
    uint32_t size = blocks[0]->launch->cluster_size;
    for (uint32_t rank = 0; rank < size; rank++) {
        blocks[rank]->rank = rank;
        memcpy(blocks[rank]->peers, blocks, size * sizeof(ThreadBlock *));
    }
}

void cluster_start(ThreadBlock *const *blocks, uint64_t first_number)
{
    uint32_t size = blocks[0]->launch->cluster_size;
    cluster_link(blocks);
    for (uint32_t rank = 0; rank < size; rank++)
        block_start(blocks[rank], first_number / size);
}

bool cluster_is_chosen(const Launch *launch, uint64_t first_number)
{
    const Grid *grid = launch->grid;
    for (uint32_t rank = 0, index[3]; grid->chosen.count && rank < launch->cluster_size; rank++) {
        find_index(launch, first_number / launch->cluster_size, rank, index);
        uint64_t number =
            ((uint64_t)index[2] * grid->grid[1] + index[1]) * grid->grid[0] + index[0];
        for (size_t run = 0; run < grid->chosen.count; run++)
            if (number >= grid->chosen.runs[2 * run] && number <= grid->chosen.runs[2 * run + 1])
                return true;
    }
    return !grid->chosen.count;
}

static bool can_take_in(const Launch *launch)
{
    return launch->vacancies && launch->next_block < launch->blocks;
}

static bool claim_vacancy(Launch *launch)
{
    for (uint32_t seen = launch->vacancies; seen;)
        if (atomic_compare_exchange_weak(&launch->vacancies, &seen, seen - 1))
            return true;
    return false;
}

static bool take_in(Job *job, Worker *worker)
{
    Launch *launch = worker->launch;
    if (!can_take_in(launch) || !claim_vacancy(launch))
        return false;
    uint64_t number;
    do
        number = atomic_fetch_add(&launch->next_block, launch->cluster_size);
    while (number < launch->blocks && !cluster_is_chosen(launch, number));
    if (number >= launch->blocks)
        return false;
    ThreadBlock **cluster = &worker->blocks[worker->resident];
    worker->resident += launch->cluster_size;
    for (ThreadBlock **place = cluster; place < cluster + launch->cluster_size; place++) {
        if (!*place)
            *place = block_new(job, launch, &worker->stop);
        (*place)->random = worker->shuffles ? worker->random : NULL;
    }
    cluster_start(cluster, number);
    for (uint32_t rank = 0; rank < launch->cluster_size; rank++)
        OBSERVE(launch, block_begins, cluster[rank]);
    return true;
}

/* The last cluster takes the place of one that has ended. */
static void let_go(Worker *worker, ThreadBlock **cluster)
{
    Launch *launch = worker->launch;
    worker->resident -= launch->cluster_size;
    for (uint32_t rank = 0; rank < launch->cluster_size; rank++) {
        ThreadBlock *block = cluster[rank];
        OBSERVE(launch, block_ends, block);
        worker->retires |= worker->is_helper && block->was_hindered;
        cluster[rank] = worker->blocks[worker->resident + rank];
        worker->blocks[worker->resident + rank] = block;
    }
    launch->vacancies++;
}

static bool interleaves(const Launch *launch)
{
    return launch->observer && launch->observer->interleaves_blocks;
}

/* Gives each warp a turn. False if none could move. */
static bool run_round(Worker *worker, ThreadBlock *block)
{
    uint32_t first = worker->shuffles ? (uint32_t)nrand48(worker->random) : 0;
    bool moved = false;
    unsigned longest = interleaves(worker->launch) ? INTERLEAVED_SLICE : TIME_SLICE;
    for (uint32_t i = 0; i < block->warp_count; i++) {
        unsigned slice =
            worker->shuffles ? 1 + (unsigned)nrand48(worker->random) % longest : longest;
        RunningWarp *warp = &block->warps[(first + i) % block->warp_count];
        moved |= block->launch->scheduler->run(warp, slice);
        /* Warps that sleep would otherwise stay in step, whatever their slices. */
        if (worker->shuffles && block->polled && nrand48(worker->random) % 4 == 0)
            block->launch->scheduler->run(warp, slice);
    }
    if (block->backlog)
        copies_age(block);
    return moved;
}

static void ask_observer(Job *job, Worker *worker, bool moved)
{
    Launch *launch = worker->launch;
    Round round = {worker->blocks, worker->resident, moved, can_take_in(launch)};
    Advice advice = launch->observer->round_ends(launch, &round);
    worker->shuffles |= advice == ADVICE_SHUFFLE;
    for (unsigned i = 0; i < round.count; i++) {
        if (advice == ADVICE_SHUFFLE)
            worker->blocks[i]->random = worker->random;
        if (advice == ADVICE_TAKE_IN)
            take_in(job, worker);
    }
}

/* To a worker that may hold what this one polls. On a busy machine each time costs whole time
   slices of other processes, so it first runs for a while itself. */
static void give_way(Worker *worker)
{
    if (clock_nanoseconds() - worker->gave_way_at < NANOSECONDS_BEFORE_YIELD)
        return;
    sched_yield();
    worker->gave_way_at = clock_nanoseconds();
}

static void run_blocks(Job *job, void *argument)
{
    Worker *worker = argument;
    if (setjmp(worker->stop))
        return;
    for (unsigned waited = 0; !worker->launch->fault &&
                              (worker->resident || (!worker->retires && take_in(job, worker)));) {
        while (interleaves(worker->launch) && !worker->retires &&
               worker->resident < INTERLEAVED_BLOCKS && take_in(job, worker)) {
        }
        bool stuck = true, any_moved = false;
        for (unsigned first = 0, size = worker->launch->cluster_size; first < worker->resident;) {
            bool lives = false;
            for (unsigned i = first; i < first + size; i++) {
                ThreadBlock *block = worker->blocks[i];
                block->polled = false;
                bool moved = run_round(worker, block);
                any_moved |= moved;
                stuck &= block->polled || !moved;
                lives |= block->live_warps != 0;
            }
            stuck &= lives;
            if (lives)
                first += size;
            else
                let_go(worker, &worker->blocks[first]);
        }
        if (worker->launch->observer && worker->launch->observer->round_ends && worker->resident)
            ask_observer(job, worker, any_moved);
        waited = stuck ? waited + 1 : 0;
        if (waited >= PATIENCE && !take_in(job, worker))
            give_way(worker);
        waited %= PATIENCE;
    }
}

static void work(Launch *launch, bool is_helper)
{
    Worker worker = {.launch = launch, .is_helper = is_helper};
    const char *seed = getenv(SEED_VARIABLE);
    if (seed) {
        unsigned long long number = strtoull(seed, NULL, 10);
        worker.shuffles = true;
        memcpy(worker.random, &number, sizeof worker.random);
    }
    if (!job_try(&worker.job, run_blocks, &worker)) {
        fprintf(stderr, "warpsan: the CPU device is %s\n", worker.job.failure.message);
        worker.launch->fault = FAULT_RESOURCES;
    }
    _Atomic uint64_t *executed = worker.launch->grid->executed;
    for (ThreadBlock **block = worker.blocks;
         executed && block < worker.blocks + MAX_RESIDENT && *block; block++)
        for (uint32_t i = 0; i < (*block)->warp_count; i++)
            *executed += (*block)->warps[i].executed;
    job_release(&worker.job);
}

static void *help(void *launch)
{
    work(launch, true);
    return NULL;
}

enum {
    BANK_SIZE = 1 << 16,
};

typedef struct {
    _Alignas(256) uint8_t bank[BANK_SIZE];
    uint32_t workspace[4]; /* for a cooperative grid's barrier */
} LaunchMemory;

static void fill_banks(Launch *launch, LaunchMemory *memory)
{
    static _Atomic uint64_t launches;
    const Grid *grid = launch->grid;
    const Module *module = grid->function->module;
    const Kernel *kernel = grid->function->kernel;
    for (size_t i = 0; i < module->cubin->sections.count; i++) {
        const Section *section = &module->cubin->sections.items[i];
        if (module->sections[i] && starts_with(section->name, ".nv.constant") &&
            (!section->owner || section->owner == kernel->parts.items[0].section))
            launch->banks[strtoul(section->name + strlen(".nv.constant"), NULL, 10) %
                          CONSTANT_BANKS] =
                (Bytes){module->sections[i], align_up(section->header.sh_size, 4)};
    }
    uint8_t *bank = memory->bank;
    uint64_t workspace = grid->cooperative ? (uint64_t)memory->workspace : 0;
    const BankLayout *at = kernel->arch->bank;
    memcpy(bank + at->block_shape, grid->block, sizeof grid->block);
    memcpy(bank + at->grid_shape, grid->grid, sizeof grid->grid);
    store_le(bank + at->shared_base + 4, 4, SHARED_WINDOW);
    store_le(bank + at->local_base + 4, 4, LOCAL_WINDOW);
    store_le(bank + at->stack_top, 4, launch->stack_size);
    store_le(bank + at->dynamic_shared, 4, grid->dynamic_shared);
    store_le(bank + at->grid_id, 8, ++launches);
    store_le(bank + at->multiprocessors, 4, launch->multiprocessors);
    store_le(bank + at->workspace, 4, workspace >> 32);
    store_le(bank + at->workspace + 4, 4, workspace);
    store_le(bank + at->user_constants, 8, (uint64_t)launch->banks[USER_BANK].data);
    if (at->bank_address)
        store_le(bank + at->bank_address, 8, (uint64_t)bank);
    if (at->parameters_address)
        store_le(bank + at->parameters_address, 8, (uint64_t)(bank + kernel->parameter_base));
    if (kernel->arch->sm == HOPPER_SM)
        cluster_describe(launch, bank);
    if (grid->parameters.size)
        memcpy(bank + kernel->parameter_base, grid->parameters.data,
               MIN(grid->parameters.size, BANK_SIZE - kernel->parameter_base));
    launch->banks[0] = (Bytes){bank, sizeof memory->bank};
}

static Fault run_grid(const Grid *grid)
{
    static const Failure out_of_memory = {REASON_UNFINISHED, "the CPU device ran out of memory"};
    const Function *function = grid->function;
    const char *strict = getenv(STRICT_VARIABLE);
    Launch launch = {
        .grid = grid,
        .threads = grid->block[0] * grid->block[1] * grid->block[2],
        /* The compiler may widen a load of the last words to 16 bytes. */
        .shared_size = function->kernel->arch->reserved_shared +
                       (uint32_t)align_up(function->shared_size, 16) +
                       (uint32_t)align_up(grid->dynamic_shared, 16),
        .stack_size = (uint32_t)align_up(
            MIN(MAX(grid->stack_limit, function->stack_size), LARGEST_STACK), 16),
        .blocks = (uint64_t)grid->grid[0] * grid->grid[1] * grid->grid[2],
        .cluster = {MAX(grid->cluster[0], 1), MAX(grid->cluster[1], 1), MAX(grid->cluster[2], 1)},
        .multiprocessors = device_multiprocessors(),
        .strict = strict && *strict == '1' && grid->scheduling.kind == SCHEDULER_INDEPENDENT,
        .scheduling = grid->scheduling,
        .scheduler = scheduler_of(grid->scheduling.kind),
        .observer = grid->observer           ? grid->observer
                    : grid->mark.is_observed ? observer_of_tool(grid->mark.log)
                                             : NULL,
    };
    launch.cluster_size = launch.cluster[0] * launch.cluster[1] * launch.cluster[2];
    uint32_t room = grid->resident_limit ? grid->resident_limit : UINT32_MAX;
    room = MIN(room, MOST_BLOCKS_EACH * launch.multiprocessors);
    launch.vacancies = MAX(room / launch.cluster_size, 1);
    LaunchMemory memory = {0};
    if (!memory_add((Region){(uint64_t)&memory, sizeof memory})) {
        observed_outcome(&launch, &out_of_memory);
        return FAULT_RESOURCES;
    }
    fill_banks(&launch, &memory);

    if (launch.scheduler == &stack_scheduler)
        function_analyse(function);
    OBSERVE(&launch, launch_begins, &launch);
    cpu_set_t cpus;
    bool is_serial = launch.observer && !launch.observer->is_concurrent;
    size_t cores = is_serial || getenv(SEED_VARIABLE) || sched_getaffinity(0, sizeof cpus, &cpus)
                       ? 1
                       : (size_t)CPU_COUNT(&cpus);
    pthread_t threads[MAX_WORKERS];
    size_t started = 0, workers = MIN(MIN(cores, launch.blocks / launch.cluster_size),
                                      MIN(launch.vacancies, MAX_WORKERS));
    while (started + 1 < workers && !start_unseen_thread(&threads[started], help, &launch))
        started++;
    work(&launch, false);
    while (started)
        pthread_join(threads[--started], NULL);
    /* Helpers that have retired since may have filled the device when this thread gave up. */
    if (!launch.fault && launch.next_block < launch.blocks)
        work(&launch, false);
    if (launch.fault == FAULT_RESOURCES)
        launch.shortfall = out_of_memory;
    if (launch.shortfall.reason)
        observed_outcome(&launch, &launch.shortfall);
    OBSERVE(&launch, launch_ends, &launch);
    if (launch.observer)
        observed_outcome(
            &launch, launch.fault ? &(Failure){REASON_UNFINISHED, "it ended in a fault"} : NULL);
    memory_remove((uint64_t)&memory);
    return launch.fault;
}

Fault execute_grid(const Grid *grid)
{
    if (!decoded_hold(grid->function))
        return FAULT_RESOURCES;
    Fault fault = run_grid(grid);
    decoded_release(grid->function);
    return fault;
}
