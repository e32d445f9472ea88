/* The loops of a section, and what ends each. */
#pragma once

#include "sass/program.h"

typedef enum {
    LOOP_WORKS,   /* it may end by its own work, or by the clock */
    LOOP_SPINS,   /* it waits for a write to memory */
    LOOP_ENDLESS, /* nothing that it reads can end it */
} LoopKind;

#define NO_POLL UINT32_MAX

/* The cycles through one backward edge. */
typedef struct {
    uint32_t header, latch; /* blocks: the edge leads from the latch to the header */
    Indices blocks;         /* each before those that it leads to, so the header is first */
    LoopKind kind;          /* a delay within a loop that waits has that loop's kind */
    uint32_t poll;          /* the instruction that reads what it waits for, or NO_POLL */
} Loop;

typedef VEC(Loop) Loops;

/* Every cycle of reachable code takes the edge of some loop. In doubt, a loop works. */
Loops program_loops(Job *job, const Program *program);

bool loop_has_block(const Loop *loop, uint32_t block);

/* Whether `test` holds for one of the loop's instructions. */
bool loop_has(const Program *program, const Loop *loop, bool (*test)(const Insn *insn));

/* Whether the last instruction of one of its blocks may leave the loop. */
bool loop_may_leave(const Program *program, const Loop *loop, uint32_t block);
