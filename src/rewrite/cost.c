/* Estimates that choose between two plans. They count issued instructions, and take each loop to
   run a fixed number of times. */
#include "rewrite/groups.h"

#include <math.h>

enum {
    TRIPS = 16,
    DEEPEST = 3,
    TEST_COST = 7, /* with the stalls that other warps cannot fill */
    SPILL_COST = 8
};

/* By instruction. */
static double *find_weights(Job *job, const Program *program)
{
    int *steps = NEW(job, int, program->count + 1);
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        const Operand *to = insn->op == OP_BRA ? insn_operand(insn, OPERAND_TARGET) : NULL;
        if (to && to->value / INSN_SIZE < i && insn_is_conditional(insn)) {
            steps[to->value / INSN_SIZE]++;
            steps[i + 1]--;
        }
    }
    double *weights = NEW(job, double, program->count);
    int depth = 0;
    for (uint32_t i = 0; i < program->count; i++) {
        depth += steps[i];
        weights[i] = pow(TRIPS, MIN(depth, DEEPEST));
    }
    return weights;
}

static unsigned group_cost(const Group *group)
{
    unsigned cost =
        TEST_COST + SPILL_COST * group->borrowed_count + 2 * (group->predicate_copy != RZ);
    REGSET_EACH (id, &group->bounded)
        cost++;
    for (const SitePlan *site = group->sites; site < group->sites + group->site_count; site++)
        cost += (unsigned)(__builtin_popcount(site->copied) + __builtin_popcount(site->folded) +
                           (site->fold_at != NO_FOLD) + site->opens_tally);
    return cost;
}

double estimate_time(Job *job, const Subject *subject, const Groups *groups)
{
    const double *weights = find_weights(job, subject->program);
    double time = 0;
    for (uint32_t i = 0; i < subject->program->count; i++)
        time += weights[i];
    VEC_EACH (group, groups)
        time += weights[group->first] * group_cost(group);
    return time;
}

/* The fewer warps a scheduler has, the more it misses each. */
double occupancy_factor(unsigned before, unsigned after)
{
    enum {
        A_WARP_EACH = 4 * 32 /* threads of a block that gives each scheduler one */
    };
    double had = arch_resident_blocks(before, A_WARP_EACH),
           has = arch_resident_blocks(after, A_WARP_EACH);
    return pow(had / has, had <= 4 ? 0.6 : 0.3);
}
