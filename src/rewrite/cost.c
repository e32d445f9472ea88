/* Estimates that choose between two plans. They count issued instructions and waits for memory, and
   take each loop to run a fixed number of times. */
#include "rewrite/groups.h"

#include <math.h>

enum {
    TRIPS = 16,
    DEEPEST = 3,
    CYCLES_PER_INSN = 3, /* of one warp by itself */
    MEMORY_CYCLES = 800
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

/* Loads that are under way together cost one wait. */
static double memory_waits(const Program *program, const double *weights)
{
    double waits = 0;
    unsigned pending = 0;
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        if (insn->control.wait & pending) {
            waits += weights[i];
            pending = 0;
        }
        if (insn->op == OP_LDG || insn->op == OP_LD)
            pending |= 1U << insn->control.write_scoreboard;
    }
    return waits;
}

/* Large blocks lose the most, so it assumes one unless the kernel's own registers rule that out. */
static double warps_per_scheduler(unsigned own, unsigned registers)
{
    enum {
        A_WARP_EACH = 4 * 32 /* threads of a block that gives each scheduler one */
    };
    unsigned warps = own <= 32 ? 8 : own <= 64 ? 4 : 1;
    return warps * arch_resident_blocks(registers, warps * A_WARP_EACH);
}

/* Either the scheduler is busy, or all of its warps are waiting. */
double estimate_time(Job *job, const Subject *subject, const Groups *groups, unsigned registers)
{
    const Program *program = subject->program;
    const double *weights = find_weights(job, program);
    double issued = 0;
    for (uint32_t i = 0; i < program->count; i++)
        issued += weights[i];
    VEC_EACH (group, groups)
        issued += weights[group->first] * group_cost(group);
    double alone = CYCLES_PER_INSN * issued + MEMORY_CYCLES * memory_waits(program, weights);
    return hypot(issued, alone / warps_per_scheduler(program->listing->registers, registers));
}
