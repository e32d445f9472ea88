/* Which registers a queued instruction may still read or write, and how many a thread owns.

   A dead register is not a free one: the compiler sets no scoreboard on a store whose registers
   it never overwrites, and marks only the last of several loads in one queue. Such registers stay
   busy until an instruction of the program shows, by using them, that the access is over.

   A wgmma's registers are busy from the wgmma.fence before it. Once the four warps have passed
   that, the first may start the product for a warp that has not reached it. */
#pragma once

#include "sass/program.h"

enum {
    UNMARKED = SCOREBOARDS
};

typedef struct {
    RegSet writing[SCOREBOARDS + 1]; /* by scoreboard, then UNMARKED */
    RegSet reading[SCOREBOARDS + 1];
    RegSet unseen;  /* unmarked results that no lane has used yet */
    RegSet ordered; /* results of a queued pipe, which its own instructions use without a wait */
    unsigned owned; /* the register count since a USETMAXREG took effect; 0 before any */
} InFlight;

void inflight_wait(InFlight *flight, unsigned scoreboards);

/* Accounts for one of the program's instructions: its waits, what it proves complete, and what it
   starts. */
void inflight_issue(InFlight *flight, const Insn *insn);

/* Those of `registers` whose values have arrived once the program's `insn`, which uses them, has
   issued. */
RegSet inflight_proven(const InFlight *flight, const Insn *insn, const RegSet *registers);

/* Accounts for an inserted instruction, which proves nothing. */
void inflight_insert(InFlight *flight, const Insn *insn);

/* Registers that must not be written now, counting scoreboards from `first` on, and UNMARKED. */
RegSet inflight_busy(const InFlight *flight, unsigned first);

/* The scoreboards on which to wait before reading `reads` and writing `writes`. Bit UNMARKED means
   that no wait is enough. */
unsigned inflight_conflicts(const InFlight *flight, const RegSet *reads, const RegSet *writes);

/* The state at the start of each block. */
InFlight *program_inflight(Job *job, const Program *program);
