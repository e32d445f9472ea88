/* Splits sites into groups and finds each its scratch registers. Private to rewrite/. */
#pragma once

#include "rewrite/probe.h"

enum {
    MAX_BORROWED = 12,
    /* Spill slots lie just below the stack pointer: a group's borrowed registers, a frame, a
       digest, and then inputs that sites look far back to. */
    DIGEST_SLOT = 30,
    FIRST_FAR_SLOT = DIGEST_SLOT + 2,
    SPILL_SLOTS = FIRST_FAR_SLOT + 16,
    SPILL_BYTES = 4 * SPILL_SLOTS,
    NO_FOLD = 0,
    /* In issued instructions, with the stalls that other warps cannot fill. A spill is written
       through to the shared cache, and so takes from the program's own traffic. */
    TEST_COST = 5,
    SPILL_COST = 40
};

/* One section under rewriting. */
typedef struct {
    const Program *program;
    Liveness liveness;
    const InFlight *flights; /* by block */
    Sites sites;
    unsigned register_limit;
    bool can_spill;
    bool has_mood;
    uint32_t stack_setup; /* the instruction after which it can; UINT32_MAX outside a kernel */
} Subject;

typedef struct {
    /* Where the stub finds each input: in place, in a copy, or as the constant that it is. */
    Operand inputs[MAX_SITE_INPUTS];
    uint8_t copied;      /* the mask of inputs that are copied just before this site */
    uint8_t folded;      /* and of those that are folded there */
    bool copies_earlier; /* the last two are copied where the site looks back to */
    uint8_t far_slot;    /* unless 0, the first of those is stored there instead */
    uint8_t summary;     /* the register that its values are folded into */
    bool opens_tally;    /* it is the first of its shape, and is examined for them all */
    uint32_t fold_at;    /* the instruction before which the result is folded, or NO_FOLD */
    uint8_t result;      /* a ResultState */
} SitePlan;

typedef struct {
    uint32_t lead;       /* the first instruction with a copy before it; at most `first` */
    uint32_t first, end; /* instructions; the test comes before `end` */
    uint32_t first_site, site_count;
    SitePlan *sites;
    uint8_t summary, sum; /* both RZ for sites that are always examined, inline ones and tallies */
    bool is_ahead;  /* it holds no instruction: its sites follow, with their inputs in place */
    RegSet bounded; /* then the values to test; `scratch` holds further summaries, or RZ */
    uint8_t scratch[MAX_INLINE_SCRATCH];
    bool may_hush;
    uint8_t predicate;
    uint8_t predicate_copy; /* holds the predicate's old value; RZ if it is dead */
    uint8_t borrowed[MAX_BORROWED], borrowed_count; /* live registers, spilled around the group */
} Group;

typedef VEC(Group) Groups;

/* Fails if some site can get no registers. */
Groups plan_groups(Job *job, const Subject *subject);

/* Decides which of a group's watched values need a fold, and where. */
void plan_folds(const Subject *subject, Group *group);

/* The register that `input` names, or REG_ID_COUNT. */
static inline unsigned input_id(const Operand *input)
{
    RegSet set = {0};
    operand_collect(input, &set);
    return regset_next(&set, 0);
}

static inline bool guard_covers(Operand wider, Operand narrower)
{
    return is_true(wider) || same_predicate(wider, narrower);
}

/* The first instruction from `index` on that writes register `id`, or the group's end. */
uint32_t next_write(const Subject *subject, const Group *group, uint32_t index, unsigned id);

static inline bool is_folded_group(const Group *group)
{
    return group->summary != RZ || group->sum != RZ;
}

/* The registers with which a kernel sets its mood. False if there are none. */
bool find_mood_frame(const Program *program, const Liveness *liveness, Frame *frame);

/* A rough measure of the time that the section takes with these groups and so many registers. */
double estimate_time(Job *job, const Subject *subject, const Groups *groups, unsigned registers);

/* The group that is tested ahead of the run of bounded sites from `first_site` on, where `flight`
   holds. It has no sites if that would not pay. */
Group plan_ahead(Job *job, const Subject *subject, uint32_t first_site, const InFlight *flight);

/* Lets such a group wait for loads that the compiler has left to a later one's scoreboard. */
void mark_covered_loads(Program *program, const Sites *sites);

/* The registers that a thread owns at a point, if the kernel gets `registers` of them, and that are
   not in flight; with `after_waits`, not once every scoreboard has been waited on. */
RegSet idle_registers(const Subject *subject, const InFlight *flight, unsigned registers,
                      bool after_waits);

static inline Operand spill_slot(unsigned slot)
{
    return address(STACK_POINTER, 4 * (int64_t)slot - SPILL_BYTES);
}
