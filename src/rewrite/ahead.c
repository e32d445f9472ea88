/* The main loop of a matrix product works a few values into many sums, each in its own register.
   Testing those values beforehand is far cheaper than keeping every sum's old value, and a stub
   that runs then still finds all inputs in place. */
#include "rewrite/groups.h"

enum {
    LEAST_SITES = 8,
    SOON = 12, /* a wait that comes within so many instructions may as well come now */
    TEST_INSNS = 3
};

static bool is_bounded(const Site *site)
{
    for (unsigned i = 0; i < site->input_count; i++)
        if (site->bounded >> i & 1 && site->inputs[i].kind != OPERAND_REG)
            return false;
    return site->bounded && site->examining == EXAMINE_IF_TRIPPED;
}

/* What the site reads, into `all`, and the part of it that has a bound. */
static void collect_inputs(const Site *site, RegSet *all, RegSet *bounded)
{
    operand_collect(&site->guard, all);
    for (unsigned i = 0; i < site->input_count; i++) {
        operand_collect(&site->inputs[i], all);
        if (site->bounded >> i & 1)
            operand_collect(&site->inputs[i], bounded);
    }
}

/* Takes in sites for as long as their inputs have arrived before the first, and are unchanged. */
static void take_sites(const Subject *subject, Group *group, InFlight flight, RegSet *inputs)
{
    const Program *program = subject->program;
    const Insn *first = &program->insns[group->first], *next = first;
    uint32_t end = program->blocks.items[program->block_of[group->first]].end;
    for (uint32_t i = group->first; i < MIN(end, group->first + SOON); i++)
        inflight_wait(&flight, program->insns[i].control.wait);
    RegSet written = {0};
    for (const Site *site = &subject->sites.items[group->first_site];
         site < subject->sites.items + subject->sites.count && is_bounded(site) &&
         program->block_of[site->index] == program->block_of[group->first];
         site++) {
        while (next < &program->insns[site->index])
            regset_merge(&written, &next++->defs);
        RegSet read = {0}, bounded = group->bounded;
        collect_inputs(site, &read, &bounded);
        if (regset_meets(&read, &written) || inflight_conflicts(&flight, &read, &(RegSet){0}))
            return;
        regset_merge(inputs, &read);
        group->bounded = bounded;
        group->site_count++;
    }
}

static uint8_t take_lowest(RegSet *free)
{
    unsigned id = MIN(regset_next(free, 0), RZ);
    regset_drop(free, id);
    return (uint8_t)id;
}

/* Scratch is needed only until the test, and none of it is borrowed. */
static bool find_scratch(const Subject *subject, Group *group, const InFlight *flight,
                         const RegSet *inputs)
{
    const RegSet *live = &subject->liveness.before[group->first];
    RegSet taken = inflight_busy(flight, 0);
    regset_merge(&taken, inputs);
    unsigned predicate = PT;
    for (unsigned p = 0; p < PT; p++)
        if (!regset_has(&taken, FIRST_PRED + p) &&
            (predicate == PT || !regset_has(live, FIRST_PRED + p)))
            predicate = p;
    RegSet free = idle_registers(subject, flight, subject->register_limit, false);
    regset_remove(&free, live);
    bool is_live = regset_has(live, FIRST_PRED + predicate);
    group->predicate = (uint8_t)predicate;
    group->predicate_copy = is_live ? take_lowest(&free) : RZ;
    group->summary = take_lowest(&free);
    /* More summaries only shorten a wait, which is not worth any occupancy. */
    unsigned own = arch_registers_at_same_occupancy(subject->program->listing->registers);
    RegSet spare = idle_registers(subject, flight, MIN(own, subject->register_limit), false);
    for (unsigned i = 0; i < MAX_INLINE_SCRATCH; i++) {
        uint8_t id = take_lowest(&free);
        group->scratch[i] = regset_has(&spare, id) ? id : RZ;
    }
    return predicate != PT && group->summary != RZ;
}

Group plan_ahead(Job *job, const Subject *subject, uint32_t first_site, const InFlight *flight)
{
    const Site *sites = &subject->sites.items[first_site];
    Group group = {sites->index, sites->index, sites->index,
                   first_site,   .sum = RZ,    .is_ahead = true};
    RegSet inputs = {0};
    if (is_bounded(sites))
        take_sites(subject, &group, *flight, &inputs);
    /* The next group starts at an instruction of its own. */
    while (group.site_count && first_site + group.site_count < subject->sites.count &&
           sites[group.site_count].index == sites[group.site_count - 1].index)
        group.site_count--;
    unsigned cost = TEST_INSNS;
    REGSET_EACH (id, &group.bounded)
        cost++;
    if (group.site_count < MAX(LEAST_SITES, cost) ||
        !find_scratch(subject, &group, flight, &inputs))
        return (Group){0};
    group.sites = NEW(job, SitePlan, group.site_count);
    for (unsigned s = 0; s < group.site_count; s++)
        memcpy(group.sites[s].inputs, sites[s].inputs, sizeof sites[s].inputs);
    return group;
}

/* Loads from shared memory arrive in order, so sharing the later one's scoreboard costs no wait. */
static void mark_loads_of(Program *program, const Block *block)
{
    uint8_t covering = NO_SCOREBOARD;
    for (uint32_t i = block->end; i-- > block->first;) {
        Control *control = &program->insns[i].control;
        if (program->insns[i].op != OP_LDS || !control->stall)
            continue;
        if (control->write_scoreboard == NO_SCOREBOARD && covering != NO_SCOREBOARD) {
            control->write_scoreboard = covering;
            control->stall = MAX(control->stall, program->arch->latencies->scoreboard);
        }
        covering = control->write_scoreboard;
    }
}

void mark_covered_loads(Program *program, const Sites *sites)
{
    uint32_t block = UINT32_MAX, run = 0;
    VEC_EACH (site, sites) {
        if (program->block_of[site->index] != block)
            run = 0;
        block = program->block_of[site->index];
        if (is_bounded(site) && ++run == 4 * LEAST_SITES)
            mark_loads_of(program, &program->blocks.items[block]);
    }
}
