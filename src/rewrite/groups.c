/* A group grows site by site for as long as there are registers to keep every input until its end.
   Scratch comes from registers that are dead and idle throughout, lowest first, so added ones are
   taken last; failing that, live ones are borrowed and spilled. */
#include "rewrite/groups.h"

enum {
    CONSTANT_SEARCH = 24,
    MAX_VALUES = 3 * MAX_GROUP_SITES,
    MAX_EARLIER_COPIES = 2,
    NO_VALUE = UINT8_MAX
};

/* What one register holds for one or more sites. */
typedef struct {
    uint16_t id;
    uint8_t site; /* the first to read it */
    bool overwritten;
} Value;

typedef struct {
    uint32_t first, end, first_site, site_count;
    RegSet touched, guards, results;
    Value values[MAX_VALUES];
    uint8_t value_of[MAX_GROUP_SITES][MAX_SITE_INPUTS];
    unsigned value_count, copies;
    InFlight flight; /* at `end` */
    uint8_t predicate;
    bool predicate_is_live;
    Examining examining;
    bool may_hush;
    bool has_summed, has_other; /* values to fold */
    bool is_partial;            /* it ends before its instruction, which may have more sites */
    uint64_t tallies;           /* a mask of their shapes */
} Draft;

RegSet idle_registers(const Subject *subject, const InFlight *flight, unsigned registers,
                      bool after_waits)
{
    unsigned reserved = subject->program->arch->reserved_registers;
    unsigned owned = MIN(flight->owned ? flight->owned : registers, RZ);
    RegSet idle = regset_range(0, MAX(owned, reserved) - reserved);
    RegSet busy = inflight_busy(flight, after_waits ? UNMARKED : 0);
    regset_remove(&idle, &busy);
    regset_drop(&idle, STACK_POINTER);
    return idle;
}

static const RegSet *live_before(const Subject *subject, const Draft *draft, uint32_t index)
{
    uint32_t block = subject->program->block_of[draft->first];
    return index < subject->program->blocks.items[block].end
               ? &subject->liveness.before[index]
               : &subject->liveness.after_block[block];
}

/* The site's input, as an immediate if the block has just moved one there. */
static Operand simplified_input(const Program *program, const Site *site, unsigned number)
{
    unsigned id = input_id(&site->inputs[number]);
    uint32_t first = program->blocks.items[program->block_of[site->index]].first;
    /* The constants of f64 code pass through a few uniform registers, and would all need copies. */
    if (id < FIRST_UREG || id == REG_ID_COUNT)
        return site->inputs[number];
    for (uint32_t i = site->index; i > first && i + CONSTANT_SEARCH > site->index; i--) {
        const Insn *insn = &program->insns[i - 1];
        if (!regset_has(&insn->defs, id))
            continue;
        Operand moved;
        if (insn_always_writes(insn) && insn_moved_immediate(insn, id, &moved))
            return moved;
        break;
    }
    return site->inputs[number];
}

/* The inputs that are read at the site itself. */
static unsigned own_inputs(const Site *site)
{
    return site->input_count - (site->look_back ? 2 : 0);
}

static void add_tally(Draft *draft, const Site *site)
{
    draft->tallies |= (uint64_t)1 << site->shape;
    if (site->watched >> WATCHED_RESULT & 1)
        operand_collect(&site->guard, &draft->guards);
    else
        operand_collect(&site->inputs[0], &draft->touched);
    draft->site_count++;
}

static void add_inputs(const Subject *subject, Draft *draft, const Site *site)
{
    const Site *sites = &subject->sites.items[draft->first_site];
    for (unsigned i = 0; i < own_inputs(site); i++) {
        Operand input = simplified_input(subject->program, site, i);
        unsigned id = site->results >> i & 1 ? REG_ID_COUNT : input_id(&input), v = 0;
        if (site->results >> i & 1)
            operand_collect(&input, &draft->results);
        while (v < draft->value_count &&
               (draft->values[v].id != id || draft->values[v].overwritten ||
                !guard_covers(sites[draft->values[v].site].guard, site->guard)))
            v++;
        if (id < REG_ID_COUNT && v == draft->value_count)
            draft->values[draft->value_count++] =
                (Value){.id = (uint16_t)id, .site = (uint8_t)draft->site_count};
        draft->value_of[draft->site_count][i] = id < REG_ID_COUNT ? (uint8_t)v : NO_VALUE;
        operand_collect(&input, &draft->touched);
    }
    operand_collect(&site->guard, &draft->guards);
    draft->site_count++;
}

/* Takes in the next instruction. False if the group cannot cross it. */
static bool add_instruction(const Subject *subject, Draft *draft)
{
    const Insn *insn = &subject->program->insns[draft->end++];
    if (regset_meets(&insn->defs, &draft->guards) ||
        (subject->program->spare_stack == URZ && regset_has(&insn->defs, STACK_POINTER)))
        return false;
    for (Value *value = draft->values; value < draft->values + draft->value_count; value++) {
        if (!value->overwritten && regset_has(&insn->defs, value->id)) {
            value->overwritten = true;
            draft->copies++;
        }
    }
    regset_merge(&draft->touched, &insn->uses);
    regset_merge(&draft->touched, &insn->defs);
    inflight_issue(&draft->flight, insn);
    return true;
}

static bool choose_predicate(const Subject *subject, Draft *draft, bool after_waits)
{
    RegSet taken = inflight_busy(&draft->flight, after_waits ? UNMARKED : 0);
    regset_merge(&taken, &draft->guards);
    regset_merge(&taken, &draft->results);
    for (const Value *value = draft->values; value < draft->values + draft->value_count; value++)
        if (!value->overwritten)
            regset_add(&taken, value->id);
    const RegSet *live = live_before(subject, draft, draft->end);
    bool found = false;
    for (unsigned p = 0; p < PT; p++) {
        bool is_live = regset_has(live, FIRST_PRED + p);
        if (regset_has(&taken, FIRST_PRED + p) || (found && is_live))
            continue;
        draft->predicate = (uint8_t)p;
        draft->predicate_is_live = is_live;
        found = true;
    }
    return found;
}

static const Site *next_site(const Subject *subject, const Draft *draft)
{
    uint32_t next = draft->first_site + draft->site_count;
    return next < subject->sites.count ? &subject->sites.items[next] : NULL;
}

/* Takes in the next instruction that has sites, with all of them. */
static bool add_sites(const Subject *subject, Draft *draft)
{
    uint32_t index = next_site(subject, draft)->index;
    bool is_first = !draft->site_count;
    bool needs_result = false, may_hush = true;
    Examining examining = EXAMINE_IF_TRIPPED;
    while (draft->end < index)
        if (!add_instruction(subject, draft))
            return false;
    for (const Site *site; (site = next_site(subject, draft)) && site->index == index;) {
        draft->is_partial = draft->site_count == MAX_GROUP_SITES ||
                            draft->value_count + MAX_SITE_INPUTS > MAX_VALUES;
        if (draft->is_partial)
            break;
        if (site->examining == EXAMINE_TALLY)
            add_tally(draft, site);
        else
            add_inputs(subject, draft, site);
        examining = MAX(examining, site->examining);
        needs_result |= site->watched >> WATCHED_RESULT & 1;
        may_hush &= site->may_hush;
        draft->has_summed |= site->summed;
        draft->has_other |= site->watched & ~site->summed;
        draft->is_partial = site->precedes;
        if (draft->is_partial)
            break;
    }
    if (draft->is_partial && needs_result)
        return false;
    if (!is_first && (examining != draft->examining || may_hush != draft->may_hush ||
                      examining == EXAMINE_ALONE || examining == EXAMINE_INLINE))
        return false;
    /* Sites whose instruction the group cannot cross are examined before it. */
    const Insn *insn = &subject->program->insns[index];
    bool stops =
        draft->is_partial || insn->flow != FLOW_NEXT || regset_meets(&insn->defs, &draft->guards);
    draft->examining = examining;
    draft->may_hush = may_hush;
    if (examining == EXAMINE_INLINE)
        return !stops && add_instruction(subject, draft);
    return (stops ? is_first : add_instruction(subject, draft)) &&
           (choose_predicate(subject, draft, false) ||
            (is_first && choose_predicate(subject, draft, true)));
}

/* Registers that nothing disturbs from the group's start to its end. */
typedef struct {
    RegSet dead, live;
} Pool;

static Pool find_pool(const Subject *subject, const Draft *draft, const RegSet *idle)
{
    Pool pool = {*idle, *idle};
    regset_remove(&pool.dead, live_before(subject, draft, draft->first));
    regset_remove(&pool.live, &pool.dead);
    regset_remove(&pool.dead, &draft->touched);
    regset_remove(&pool.live, &draft->touched);
    return pool;
}

static unsigned size_of(const RegSet *set)
{
    unsigned size = 0;
    for (int i = 0; i < REGSET_WORDS; i++)
        size += (unsigned)__builtin_popcountll(set->words[i]);
    return size;
}

static bool is_folded(const Draft *draft)
{
    return draft->examining != EXAMINE_TALLY && draft->examining <= EXAMINE_ALONE;
}

static bool has_sum(const Draft *draft)
{
    return is_folded(draft) && draft->has_summed;
}

static bool has_summary(const Draft *draft)
{
    return is_folded(draft) && (draft->has_other || !draft->has_summed);
}

static unsigned needed_registers(const Subject *subject, const Draft *draft)
{
    return draft->copies + draft->predicate_is_live + has_summary(draft) + has_sum(draft) +
           (unsigned)__builtin_popcountll(draft->tallies) +
           subject->sites.items[draft->first_site].scratch;
}

static bool fits(const Subject *subject, const Draft *draft, const RegSet *idle,
                 unsigned borrowable)
{
    Pool pool = find_pool(subject, draft, idle);
    return needed_registers(subject, draft) <=
           size_of(&pool.dead) + MIN(size_of(&pool.live), borrowable);
}

static bool may_join(const Subject *subject, const Draft *draft)
{
    const Site *next = next_site(subject, draft);
    const uint32_t *block_of = subject->program->block_of;
    return !draft->site_count ||
           (next && draft->end > draft->first && block_of[next->index] == block_of[draft->first]);
}

/* A run that can be tested ahead mostly starts where the program waits for its values. */
static bool precedes_run(Job *job, const Subject *subject, const Draft *draft)
{
    const Site *next = next_site(subject, draft);
    const Insn *insns = subject->program->insns;
    if (!draft->site_count || !next->bounded || !insns[next->index].control.wait)
        return false;
    InFlight flight = draft->flight;
    for (uint32_t i = draft->end; i < next->index; i++)
        inflight_issue(&flight, &insns[i]);
    return plan_ahead(job, subject, draft->first_site + draft->site_count, &flight).site_count;
}

static void grow(Job *job, const Subject *subject, Draft *draft, const RegSet *idle,
                 unsigned borrowable)
{
    while (may_join(subject, draft) && !precedes_run(job, subject, draft)) {
        Draft larger = *draft;
        if (!add_sites(subject, &larger) || !fits(subject, &larger, idle, borrowable))
            return;
        *draft = larger;
    }
}

/* What the sites cost on average, besides their folds. */
static double cost_per_site(const Subject *subject, const Draft *draft, const RegSet *idle)
{
    Pool pool = find_pool(subject, draft, idle);
    unsigned needed = needed_registers(subject, draft), dead = size_of(&pool.dead);
    return (double)(TEST_COST + draft->copies + SPILL_COST * (MAX(needed, dead) - dead)) /
           draft->site_count;
}

/* A borrowed register costs more than a test, so more are taken only where many sites share them.
 */
static void grow_by_borrowing(Job *job, const Subject *subject, Draft *draft, const RegSet *idle)
{
    Draft larger = *draft;
    for (unsigned borrowable = 1; borrowable <= MAX_BORROWED; borrowable++) {
        grow(job, subject, &larger, idle, borrowable);
        if (larger.site_count && (!draft->site_count || cost_per_site(subject, &larger, idle) <
                                                            cost_per_site(subject, draft, idle)))
            *draft = larger;
    }
}

static uint8_t take_register(Pool *pool, Group *group)
{
    unsigned id = regset_next(&pool->dead, 0);
    if (id == REG_ID_COUNT) {
        id = regset_next(&pool->live, 0);
        group->borrowed[group->borrowed_count++] = (uint8_t)id;
    }
    regset_drop(&pool->dead, id);
    regset_drop(&pool->live, id);
    return (uint8_t)id;
}

/* Inputs from earlier instructions take what registers are left, and never cost occupancy. */
typedef struct {
    uint32_t start; /* no other group lies between here and this one */
    RegSet spare;   /* free from there to the group's end */
    RegSet scratch; /* the group's own */
    unsigned copies;
} Lead;

static Lead find_lead(const Subject *subject, const Draft *draft, uint32_t start,
                      const InFlight *flight)
{
    unsigned registers = arch_registers_at_same_occupancy(subject->program->listing->registers);
    Lead lead = {start,
                 idle_registers(subject, flight, MIN(registers, subject->register_limit), false)};
    regset_remove(&lead.spare, &subject->liveness.before[start]);
    for (uint32_t i = start; i < draft->end; i++) {
        regset_remove(&lead.spare, &subject->program->insns[i].uses);
        regset_remove(&lead.spare, &subject->program->insns[i].defs);
    }
    return lead;
}

static void look_back(const Subject *subject, Group *group, unsigned number, Lead *lead)
{
    const Site *sites = &subject->sites.items[group->first_site], *site = &sites[number];
    const Operand *wanted = &site->inputs[own_inputs(site)];
    SitePlan *plan = &group->sites[number];
    Operand *kept = &plan->inputs[own_inputs(site)];
    uint32_t at = site->index - site->look_back;
    kept[0] = kept[1] = reg(RZ);
    for (unsigned s = 0; s < number; s++) {
        if (sites[s].look_back && sites[s].index - sites[s].look_back == at) {
            memcpy(kept, &group->sites[s].inputs[own_inputs(&sites[s])], 2 * sizeof *kept);
            return;
        }
    }
    bool stay = true;
    for (unsigned i = 0; i < 2; i++)
        stay &= next_write(subject, group, at, wanted[i].reg) == group->end &&
                !regset_has(&lead->scratch, wanted[i].reg);
    plan->copies_earlier = at >= lead->start && !stay && lead->copies < MAX_EARLIER_COPIES &&
                           size_of(&lead->spare) >= 2;
    for (unsigned i = 0; i < 2 && at >= lead->start && (stay || plan->copies_earlier); i++) {
        kept[i] = stay ? wanted[i] : reg(regset_next(&lead->spare, 0));
        regset_drop(&lead->spare, kept[i].reg);
    }
    lead->copies += plan->copies_earlier;
    if (plan->copies_earlier)
        group->lead = MIN(group->lead, at);
}

static void plan_tallies(const Subject *subject, Group *group, Pool *pool)
{
    const Site *sites = &subject->sites.items[group->first_site];
    for (unsigned s = 0; s < group->site_count; s++) {
        unsigned first = 0;
        while (sites[first].shape != sites[s].shape)
            first++;
        SitePlan *plan = &group->sites[s];
        plan->opens_tally = first == s;
        plan->summary = first == s ? take_register(pool, group) : group->sites[first].summary;
        plan->inputs[0] = reg(plan->summary);
    }
    plan_folds(subject, group);
}

static Group finish(Job *job, const Subject *subject, const Draft *draft, const RegSet *idle,
                    Lead lead)
{
    const Site *sites = &subject->sites.items[draft->first_site];
    Pool pool = find_pool(subject, draft, idle);
    lead.scratch = *idle;
    regset_remove(&lead.scratch, &draft->touched);
    Group group = {.lead = draft->first,
                   .first = draft->first,
                   .end = draft->end,
                   .first_site = draft->first_site,
                   .site_count = draft->site_count,
                   .sites = NEW(job, SitePlan, draft->site_count),
                   .predicate = draft->predicate,
                   .may_hush = draft->may_hush};
    group.sum = has_sum(draft) ? take_register(&pool, &group) : RZ;
    group.summary = has_summary(draft) ? take_register(&pool, &group) : RZ;
    for (unsigned i = 0; i < MAX_INLINE_SCRATCH; i++)
        group.scratch[i] = i < sites->scratch ? take_register(&pool, &group) : RZ;
    group.predicate_copy = draft->predicate_is_live ? take_register(&pool, &group) : RZ;
    if (draft->tallies) {
        plan_tallies(subject, &group, &pool);
        return group;
    }
    uint8_t copies[COUNT(draft->values)];
    memset(copies, RZ, sizeof copies);
    for (unsigned s = 0; s < draft->site_count; s++) {
        SitePlan *plan = &group.sites[s];
        for (unsigned i = 0; i < own_inputs(&sites[s]); i++) {
            unsigned v = draft->value_of[s][i];
            plan->inputs[i] = simplified_input(subject->program, &sites[s], i);
            if (v == NO_VALUE || !draft->values[v].overwritten)
                continue;
            if (copies[v] == RZ) {
                copies[v] = take_register(&pool, &group);
                plan->copied |= (uint8_t)(1U << i);
            }
            plan->inputs[i] = reg(copies[v]);
        }
        plan->summary = group.summary;
    }
    if (is_folded_group(&group))
        plan_folds(subject, &group);
    regset_remove(&lead.scratch, &pool.dead);
    regset_remove(&lead.scratch, &pool.live);
    regset_remove(&lead.spare, &lead.scratch);
    for (unsigned s = 0; s < draft->site_count; s++)
        if (sites[s].look_back)
            look_back(subject, &group, s, &lead);
    return group;
}

/* In the lanes where instruction `index` does not run, a load may be under way into its operand. */
static bool may_be_in_flight(const Subject *subject, uint32_t index, unsigned id)
{
    const Program *program = subject->program;
    InFlight flight = subject->flights[program->block_of[index]];
    for (uint32_t i = program->blocks.items[program->block_of[index]].first; i < index; i++)
        inflight_issue(&flight, &program->insns[i]);
    inflight_wait(&flight, program->insns[index].control.wait);
    bool is_written = false;
    for (unsigned s = 0; s <= UNMARKED; s++)
        is_written |= regset_has(&flight.writing[s], id);
    return is_written;
}

/* Gives a slot to each instruction whose inputs no register could keep, for as long as they last.
 */
static void plan_far_looks(const Subject *subject, const Groups *groups)
{
    uint32_t owners[SPILL_SLOTS], used = FIRST_FAR_SLOT;
    VEC_EACH (group, groups) {
        for (unsigned s = 0; s < group->site_count; s++) {
            const Site *site = &subject->sites.items[group->first_site + s];
            Operand *kept = &group->sites[s].inputs[own_inputs(site)];
            uint32_t at = site->index - site->look_back, slot = FIRST_FAR_SLOT;
            if (!site->may_look_far || !operand_is_zero(kept) || at <= subject->stack_setup)
                continue;
            while (slot < used && owners[slot] != at)
                slot++;
            if (slot == SPILL_SLOTS ||
                (slot == used && may_be_in_flight(subject, at, site->inputs[own_inputs(site)].reg)))
                continue;
            used = MAX(used, slot + 1);
            owners[slot] = at;
            group->sites[s].far_slot = (uint8_t)slot;
            kept[0] = spill_slot(slot);
            kept[1] = imm(1);
        }
    }
}

Groups plan_groups(Job *job, const Subject *subject)
{
    const Program *program = subject->program;
    Groups groups = {0};
    InFlight flight = {0};
    uint32_t at = UINT32_MAX; /* the instruction before which `flight` holds */
    for (uint32_t next = 0; next < subject->sites.count;) {
        uint32_t index = subject->sites.items[next].index, block = program->block_of[index];
        if (at > index || program->block_of[at] != block ||
            at == program->blocks.items[block].first) {
            flight = subject->flights[block];
            at = program->blocks.items[block].first;
        }
        uint32_t start = groups.count ? MAX(at, groups.items[groups.count - 1].end) : at;
        while (at < start)
            inflight_issue(&flight, &program->insns[at++]);
        InFlight at_start = flight;
        while (at < index)
            inflight_issue(&flight, &program->insns[at++]);
        Group ahead = plan_ahead(job, subject, next, &flight);
        if (ahead.site_count) {
            *VEC_ADD(job, &groups) = ahead;
            next += ahead.site_count;
            continue;
        }
        Draft draft = {.first = index, .end = index, .first_site = next, .flight = flight};
        RegSet idle = {0};
        /* In order of cost: nothing, a spill, a wait for the program's loads, then both. */
        for (unsigned may_wait = 0; may_wait < 2 && !draft.site_count; may_wait++) {
            idle = idle_registers(subject, &flight, subject->register_limit, may_wait);
            grow(job, subject, &draft, &idle, 0);
            if (!draft.site_count && subject->can_spill)
                grow_by_borrowing(job, subject, &draft, &idle);
        }
        if (!draft.site_count)
            fail(job, REASON_NO_REGISTERS, "no register is free for the check at 0x%x",
                 index * INSN_SIZE);
        Lead lead = draft.is_partial ? (Lead){index} : find_lead(subject, &draft, start, &at_start);
        *VEC_ADD(job, &groups) = finish(job, subject, &draft, &idle, lead);
        next += draft.site_count;
    }
    plan_far_looks(subject, &groups);
    return groups;
}
