/* A copy of running blocks that can be run ahead without a trace: its accesses go to copies of the
   words that they touch. A fault fails the job_try() in which it was opened. */
#pragma once

#include "tools/hang/observer/table.h"

enum {
    CELL_SIZE = 16
};

typedef enum {
    MEMORY_GLOBAL,
    MEMORY_SHARED,
    MEMORY_LOCAL
} MemorySpace;

typedef struct {
    _Alignas(CELL_SIZE) uint8_t now[CELL_SIZE];
    uint8_t before[CELL_SIZE], first[CELL_SIZE]; /* the access under way; and all accesses */
    const uint8_t *home;
    uint16_t known, read; /* masks of bytes: copied so far, and loaded into a register */
    MemorySpace space;
} Cell;

/* Blocks at one moment. */
typedef struct {
    const Launch *launch;
    ThreadBlock *const *blocks;
    size_t count;
    const struct Sandbox *sandbox; /* the one that they are in, or null */
} Scene;

/* What has happened to memory so far. */
typedef struct {
    uint64_t hash;      /* of all changes, whatever their order */
    uint64_t read_hash; /* of those to bytes that were read; comparable while new_reads stays */
    uint64_t new_reads;
    uint64_t disturbances; /* changes to shared or global bytes that some thread reads */
    uint64_t global_reads, global_changes;
} Traffic;

/* In ThreadBlock.observation. */
typedef struct {
    uint32_t index; /* in the sandbox */
    uint32_t phase; /* tells which barrier of the whole block it passed last */
} BlockNote;

typedef struct {
    void *at;
    uint64_t flipped; /* the bits of the 8 bytes there */
} Change;

typedef struct {
    void (*stepped)(void *context, RunningWarp *warp, const Node *node, uint32_t lanes);
    /* One lane's access to shared or global memory, at `offset` in the cell, before it is made. */
    void (*accesses)(void *context, RunningWarp *warp, const Access *access, unsigned lane,
                     const Cell *cell, unsigned offset);
    void *context;
} Listener;

typedef struct Sandbox {
    Launch launch; /* first, so that a hook can find the rest */
    Job *job;
    VEC(ThreadBlock *) blocks;
    unsigned registers;
    Table cell_numbers;
    VEC(Cell *) cells;
    Traffic traffic;
    uint64_t steps;
    Listener listener;
    bool had_backlog; /* asynchronous operations were under way; its copies end at once */
    bool keeps_history;
    VEC(Change) history;
} Sandbox;

/* With `as_fair`, the threads go on under the fair scheduler from wherever they are. */
Sandbox *sandbox_open(Job *job, Scene from, bool as_fair);

/* Starts the launch's remaining blocks. False, with none started, if there would be too many. */
bool sandbox_start_rest(Sandbox *box, uint64_t most_threads);

Scene sandbox_scene(const Sandbox *box);
uint64_t sandbox_living_threads(const Sandbox *box);

/* Whether real global memory still holds all that the sandbox has read of it. */
bool sandbox_is_current(const Sandbox *box);

/* Of all that decides a block's future but memory. A thread's registers count if `only`, by
   Node.number, has them at its place; or without `only`, if they are live. */
uint64_t sandbox_hash_block(const Sandbox *box, ThreadBlock *block, const RegSet *const *only);

static inline BlockNote *block_note(const ThreadBlock *block)
{
    return block->observation;
}

/* Numbered through the sandbox's blocks. */
static inline uint32_t thread_number(const RunningWarp *warp, unsigned lane)
{
    return block_note(warp->block)->index * warp->block->launch->threads + warp->first_thread +
           lane;
}
