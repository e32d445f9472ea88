/* Searches all interleavings of a sandbox. One *hangs* if it leads to a deadlock, or to a cycle of
   states in which every actor moves or is at some time unable to. */
#pragma once

#include "tools/hang/observer/moves.h"

typedef enum {
    GOAL_HANG,
    GOAL_END
} Goal;

typedef enum {
    SEARCH_FOUND,
    SEARCH_EXHAUSTED, /* there is no such interleaving */
    SEARCH_AT_BOUND,
} SearchResult;

typedef struct {
    SearchResult result;
    uint64_t states;
    Schedule schedule; /* of a hang that was found */
    Mover *mover;
} Search;

/* Large blocks and long moves count as more than one state each against the bound. */
Search explore(Sandbox *box, Goal goal, uint64_t bound);
