/* Interleavings of a sandbox, one move at a time.

   An *actor* is a thread under `fair` and a warp otherwise, named by its first thread. Its move
   runs the instruction that it is at, and then all actors of its block run up to their next
   *point*. Points are learnt: they are the accesses that can conflict with another actor's, and
   places in loops that do not end by themselves. Nothing else depends on the order. */
#pragma once

#include "tools/hang/findings/schedule.h"
#include "tools/hang/observer/sandbox.h"

typedef struct Mover Mover;

/* With null for `points`, they are learnt. Null if one of them is not in the kernel. */
Mover *mover_open(Sandbox *box, const Indices *points);

/* Returns to the sandbox's first state, and runs all actors up to their first points. */
void mover_restart(Mover *mover);

/* Whether a new point was learnt since the restart, so that the moves since then were too long. */
bool mover_is_stale(const Mover *mover);

/* Appends the actors that can move. */
void mover_list(const Mover *mover, Indices *actors);

/* False if the actor cannot move. */
bool mover_move(Mover *mover, uint32_t actor);

/* Returns to the state in which Sandbox.history had this length. */
void mover_undo(Mover *mover, size_t length);

uint64_t mover_hash(const Mover *mover);
Indices mover_points(const Mover *mover);

/* Instructions run and words compared so far, as a measure of time. */
uint64_t mover_work(const Mover *mover);
