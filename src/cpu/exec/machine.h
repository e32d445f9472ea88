/* The state of running blocks. Private to the executor and its observers. */
#pragma once

#include "cpu/executor.h"
#include "cpu/memory.h"
#include "cpu/warp.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    KNOWN_REGIONS = 8,
    REGISTER_FILE = RZ + 16, /* room for a wide operand at the top */
};

/* The high words of generic addresses that lead to shared and local memory, and of the addresses
   of the driver's own functions. The host has no such addresses. */
#define SHARED_WINDOW 0xffff0001U
#define LOCAL_WINDOW 0xffff0002U
#define SYSTEM_CALLS 0x1ffffU /* low enough for a call to name */

/* One instruction in place. */
typedef struct Node {
    Step step;
    const struct DecodedSection *code;
    uint32_t section, offset; /* section 0 is for loose code */
    uint64_t callee;          /* of a call that is relocated */
    uint32_t number;          /* within its module */
    bool is_collective;       /* the compiler relies on all its named lanes being here together */
    _Atomic uint32_t observation; /* the observer's own */
    uint8_t members;              /* the register that names them, or RZ for all */
    uint32_t left_out;            /* from those, by a constant mask */
    bool shares_memory;           /* it may access global or shared memory */
    /* From function_analyse(), where the flow of control is known. */
    bool is_in_loop, leaves_loop; /* the latter: its sides, or its BSSY's, join after a loop */
    const struct Node *earliest_join, *join_after_loop; /* of a branch; null for none */
    const RegSet *live;                                 /* null if any register may be */
} Node;

typedef struct DecodedSection {
    Node *nodes; /* one more than `count`, for running off the end */
    uint32_t count;
    uint64_t address;
    bool is_analysed;
} DecodedSection;

static inline bool code_holds(const DecodedSection *code, uint64_t address)
{
    return (address - code->address) / INSN_SIZE < code->count;
}

struct Module {
    Job job;
    pthread_mutex_t lock; /* over opening functions */
    const Cubin *cubin;
    uint8_t **sections;       /* the relocated contents of those that are loaded */
    DecodedSection *routines; /* by section */
    Function *functions;      /* by symbol */
    uint64_t code_address;    /* of section 0; each has 32 bits, and the host has no such address */
    struct LoosePiece *loose;
    VEC(uint64_t) regions;
    _Atomic uint32_t node_count;
};

typedef struct {
    const Grid *grid;
    Bytes banks[CONSTANT_BANKS];
    uint32_t threads, shared_size, stack_size;
    uint64_t blocks;
    uint32_t cluster[3], cluster_size; /* 1 without clusters */
    uint32_t multiprocessors;
    bool strict;
    bool is_sandbox; /* a copy that runs aside: it prints nothing, and its faults are not told */
    Scheduling scheduling;
    const struct Scheduler *scheduler;
    _Atomic uint64_t next_block;
    _Atomic uint32_t vacancies; /* for more clusters on the device */
    _Atomic Fault fault;
    const struct Observer *observer; /* may be null */
    void *observation;
    bool is_counted;   /* in its kernel's coverage */
    Failure shortfall; /* what the device lacked, if that stopped it */
} Launch;

typedef enum {
    PATH_READY,
    PATH_AT_BSYNC,
    PATH_AT_WARPSYNC,
    PATH_AT_BARRIER,
    PATH_AT_COLLECTIVE, /* a shuffle or the like, where the scheduler keeps no lanes together */
    PATH_AT_GROUP,      /* for the other warps of its warp group or its cluster */
    PATH_ON_STACK,      /* only in the result of warp_places() */
} PathState;

/* Lanes of a warp that are at one instruction. One that waits is still at the instruction that
   stopped it. */
typedef struct {
    const Node *node;
    uint32_t lanes;
    PathState state;
} Path;

typedef struct {
    Warp warp; /* first, so that a handler can find the rest */
    struct ThreadBlock *block;
    uint32_t first_thread;
    uint32_t alive, active; /* active: the running path's lanes, before any guard */
    Path paths[LANES];
    unsigned path_count;
    uint32_t convergence[BARRIERS];
    uint32_t yielded; /* lanes that have, since those at a BSYNC last went on without them */
    void *scheduled;  /* the scheduler's own */
    int barrier;      /* the one that it waits at, or -1 */
    uint32_t barrier_result;
    bool barrier_predicate;
    bool waits_in_vain;       /* it has found an mbarrier's phase open, so its turn may end */
    uint32_t cluster_arrived; /* lanes that the cluster's barrier has counted, until it opens */
    uint32_t owned_registers; /* by each lane */
    uint64_t clock, executed; /* steps, and those times their lanes */
    struct Hazards *hazards;  /* in strict mode */
} RunningWarp;

typedef struct {
    uint32_t warps, expected_warps; /* 0 expects all that are alive */
    uint32_t threads, votes;
} Barrier;

typedef struct ThreadBlock {
    Launch *launch;
    Job *job;
    uint32_t index[3];
    uint32_t rank;
    struct ThreadBlock *peers[DEVICE_MAX_CLUSTER]; /* its cluster by rank, with itself */
    struct Backlog *backlog;                       /* null before any asynchronous operation */
    RunningWarp *warps;
    uint32_t warp_count, live_warps;
    uint8_t *shared, *local;
    Barrier barriers[BARRIERS];
    Region regions[KNOWN_REGIONS];
    unsigned next_region;
    bool has_resized_registers;
    bool polled;       /* since the scheduler last looked */
    bool was_hindered; /* its observer, at its end, found that it often waited for other workers */
    jmp_buf *stop;
    unsigned short *random; /* for nrand48(), where turns are shuffled; else null */
    void *observation;
} ThreadBlock;

#define EACH_WARP(warp, block) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                    \
    for (RunningWarp *warp = (block)->warps; (warp) < (block)->warps + (block)->warp_count;        \
         (warp)++)

static inline RunningWarp *running(Warp *warp)
{
    return (RunningWarp *)warp;
}

/* The block of the same cluster whose shared memory is at a host address, or null. */
static inline ThreadBlock *block_sharing(const ThreadBlock *block, const uint8_t *pointer)
{
    const Launch *launch = block->launch;
    for (uint32_t rank = 0; rank < launch->cluster_size; rank++)
        if ((uintptr_t)pointer - (uintptr_t)block->peers[rank]->shared < launch->shared_size)
            return block->peers[rank];
    return NULL;
}

/* Ends the launch. The first fault is described on stderr. */
_Noreturn void raise_fault(const RunningWarp *warp, const Step *step, unsigned lane, Fault fault,
                           const char *format, ...) __attribute__((format(printf, 5, 6)));

uint32_t thread_coordinate(const RunningWarp *warp, unsigned lane, unsigned axis);

bool node_reads_clock(const Node *node);

bool prepare_access(Step *step);
bool prepare_exchange(Step *step);

/* The host address of `size` bytes at a generic address, or a fault. */
uint8_t *generic_pointer(RunningWarp *warp, const Step *step, unsigned lane, uint64_t address,
                         unsigned size);

/* The block that an address in the cluster's shared memory names, or a fault. */
ThreadBlock *block_named(RunningWarp *warp, const Step *step, unsigned lane, uint32_t address);

/* The host address of `size` bytes in the shared memory of `home`, or a fault. */
uint8_t *shared_pointer(RunningWarp *warp, const Step *step, unsigned lane, const ThreadBlock *home,
                        uint32_t address, unsigned size, unsigned alignment);

/* The address that stands for one of the driver's functions. */
uint64_t system_call_address(const char *name);
void system_call(RunningWarp *warp, const Step *step, uint32_t mask, uint64_t address);

void decode_nodes(Module *module, const DecodedSection *code, const uint8_t *text);

/* Null if there is no instruction at `address`. The result lasts as long as the module. */
const DecodedSection *loose_code_at(Module *module, uint64_t address);
void loose_code_free(Module *module);

/* Fills in the joins and live registers of the nodes that the function may run. */
void function_analyse(const Function *function);

/* A block's memory and registers, in a job that outlives it. */
ThreadBlock *block_new(Job *job, Launch *launch, jmp_buf *stop);

/* Blocks are numbered cluster by cluster. These start or link the blocks of one. */
void cluster_start(ThreadBlock *const *blocks, uint64_t first_number);

/* False for one that the grid leaves out. */
bool cluster_is_chosen(const Launch *launch, uint64_t first_number);
void cluster_link(ThreadBlock *const *blocks);

/* Strict mode. */
size_t hazards_size(void);
void hazards_check(RunningWarp *warp, const Step *step, uint32_t mask);
void hazards_switch_path(RunningWarp *warp);
