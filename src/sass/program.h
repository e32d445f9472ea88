/* A decoded code section and its control flow. */
#pragma once

#include "base/vec.h"
#include "sass/insn.h"

enum {
    MAX_PROGRAM_INSNS = 1 << 20
};

typedef struct {
    const char *name;
    uint32_t offset, size;
} Subroutine;

typedef struct {
    uint32_t branch; /* the offset of an indirect branch */
    Indices targets;
} JumpTable;

/* A code section, and what its file says about it. */
typedef struct {
    Bytes text;
    const char *name; /* of the function at its start; may be null */
    bool is_kernel;
    unsigned registers; /* of the kernel that runs it */
    VEC(Subroutine) subroutines;
    VEC(Subroutine) far_calls; /* by the offset of the call, where a relocation names the callee */
    VEC(JumpTable) jump_tables;
} Listing;

/* Before sm_90, lanes that have diverged meet in a helper of the compiler's, which has no source
   lines and serves many places. Gives the one that holds `offset`, or null. */
const Subroutine *listing_meeting_helper(const Listing *listing, uint32_t offset);

typedef struct {
    uint32_t first, end;
    Indices successors; /* within one function: a call's is its return point */
    Indices callees;
    bool reachable;
    bool jumped_to; /* entered other than by running off the block before it */
} Block;

typedef struct {
    const Arch *arch;
    const Listing *listing;
    Insn *insns;
    uint32_t count;
    VEC(Block) blocks;
    uint32_t *block_of;    /* by instruction */
    Indices return_points; /* blocks */
    Pipe slowest_pipe;     /* of those with a fixed latency */
    uint8_t spare_stack;   /* from program_spare_stack() */
} Program;

/* Fails on an unknown instruction, or on a jump whose targets are unknown or outside. */
Program *program_decode(Job *job, const Arch *arch, const Listing *listing);

static inline const Insn *block_last(const Program *program, const Block *block)
{
    return &program->insns[block->end - 1];
}

/* The registers whose value may still be read, before each instruction and after each block. */
typedef struct {
    RegSet *before;
    RegSet *after_block;
} Liveness;

Liveness program_liveness(Job *job, const Program *program);

/* For each operand of each instruction, the one instruction that last wrote it (of a pair, its
   high half), seen through moves and changes of sign. A guide for recognising idioms and no proof:
   it ignores guards and what callees write. */
enum {
    NO_DEFINITION = -1
};
typedef struct {
    int32_t of[MAX_OPERANDS];
} Definitions;

Definitions *program_definitions(Job *job, const Program *program);

/* Whether R1 is a stack pointer with nothing stored below it. In a kernel, *setup is the
   instruction that loads it. */
bool program_has_stack(const Program *program, uint32_t *setup);

/* Kernels that were written by hand, such as Turing's GEMMs, have no stack and compute in R1. For
   those, gives a uniform register that they never name, which can hold a stack pointer; else URZ.
 */
uint8_t program_spare_stack(const Program *program);

/* The compiler also pads with instructions whose guard is never true. */
static inline bool program_may_run(const Program *program, uint32_t index)
{
    Operand guard = program->insns[index].guard;
    return program->blocks.items[program->block_of[index]].reachable &&
           !(guard.reg == PT && guard.negated);
}
