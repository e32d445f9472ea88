/* Splits sites into groups and finds each its scratch registers. Private to rewrite/. */
#pragma once

#include "rewrite/probe.h"

enum {
    MAX_GROUP_SITES = 48,
    MAX_BORROWED = 12,
    /* Spill slots lie just below the stack pointer: a group's borrowed registers, then a frame. */
    SPILL_SLOTS = 32,
    SPILL_BYTES = 4 * SPILL_SLOTS,
    NO_FOLD = 0,
};

/* One section under rewriting. */
typedef struct {
    const Program *program;
    Liveness liveness;
    const InFlight *flights; /* by block */
    Sites sites;
    unsigned register_limit;
    bool can_spill;
} Subject;

typedef struct {
    /* Where the stub finds each input: in place, in a copy, or as the constant that it is. */
    Operand inputs[MAX_SITE_INPUTS];
    uint8_t copied;      /* the mask of inputs that are copied just before this site */
    uint8_t folded;      /* and of those that are folded there */
    bool copies_earlier; /* the last two are copied where the site looks back to */
    uint32_t fold_at;    /* the instruction before which the result is folded, or NO_FOLD */
} SitePlan;

typedef struct {
    uint32_t lead;       /* the first instruction with a copy before it; at most `first` */
    uint32_t first, end; /* instructions; the test comes before `end` */
    uint32_t first_site, site_count;
    SitePlan *sites;
    uint8_t summary; /* RZ for sites that are always examined, and inline ones */
    uint8_t scratch[MAX_INLINE_SCRATCH];
    uint8_t predicate;
    uint8_t predicate_copy; /* holds the predicate's old value; RZ if it is dead */
    uint8_t borrowed[MAX_BORROWED], borrowed_count; /* live registers, spilled around the group */
} Group;

typedef VEC(Group) Groups;

/* Fails if some site can get no registers. */
Groups plan_groups(Job *job, const Subject *subject);

/* The registers that a thread owns at a point, if the kernel gets `registers` of them, and that are
   not in flight; with `after_waits`, not once every scoreboard has been waited on. */
RegSet idle_registers(const Subject *subject, const InFlight *flight, unsigned registers,
                      bool after_waits);

static inline Operand spill_slot(unsigned slot)
{
    return address(STACK_POINTER, 4 * (int64_t)slot - SPILL_BYTES);
}
