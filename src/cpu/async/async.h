/* Hopper's asynchronous operations, its clusters and its pool of registers, as the rest of the
   executor sees them. An operation ends as late as the rules allow: when a thread waits for it. */
#pragma once

#include "cpu/exec/control.h"

bool prepare_async(Step *step);

/* Whether it starts an operation that ends later. */
bool starts_deferred(const Insn *insn);

/* After some of the warp's lanes have ended. */
void note_exit(RunningWarp *warp);

/* What each lane owns before any setmaxnreg. */
static inline uint32_t first_registers(const Launch *launch)
{
    return (uint32_t)align_up(launch->grid->function->kernel->registers, 8);
}

/* backlog.c */

void backlog_clear(ThreadBlock *block);
void backlog_copy(ThreadBlock *to, const ThreadBlock *from);

/* How many operations are under way. */
size_t backlog_size(const ThreadBlock *block);

/* copies.c. All but copies_finish() need a backlog. */

/* A DEPBAR, which may wait for bulk stores. */
void copies_wait(RunningWarp *warp, const Insn *insn, uint32_t lanes);

/* After each round. What nothing waits for must still end some time. */
void copies_age(ThreadBlock *block);
void copies_finish(ThreadBlock *block);

/* products.c and cluster.c. These move the lanes on, or make them wait. */

void products_wait(RunningWarp *warp, uint32_t lanes);
void cluster_arrive(RunningWarp *warp, uint32_t lanes);
void cluster_wait(RunningWarp *warp, uint32_t lanes);

/* Writes the constants about clusters into bank 0. */
void cluster_describe(const Launch *launch, uint8_t *bank);
