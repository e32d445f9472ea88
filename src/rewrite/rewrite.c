#include "rewrite/rewrite.h"

#include "rewrite/constants.h"
#include "rewrite/detours.h"
#include "rewrite/linkage.h"
#include "rewrite/verify.h"

enum {
    WANTED_SCRATCH = 10,
    NEEDED_SCRATCH = 32 /* where the program leaves none of its own idle */
};

/* The scoreboard on which a wait is least likely to catch one of the program's loads. */
static uint8_t quietest_scoreboard(const Program *program)
{
    unsigned uses[NO_SCOREBOARD + 1] = {0};
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        bool is_slow = insn->op == OP_LDG || insn->op == OP_LD || insn->op == OP_LDGDEPBAR;
        uses[insn->control.write_scoreboard] += is_slow ? 16 : 1;
        uses[insn->control.read_scoreboard]++;
    }
    unsigned quietest = 0;
    for (unsigned s = 1; s < SCOREBOARDS; s++)
        if (uses[s] <= uses[quietest])
            quietest = s;
    return (uint8_t)quietest;
}

/* The compiler leaves a queued instruction unmarked if a later one covers it, or if it never
   touches its registers again. */
static void make_awaitable(Program *program, uint32_t index, uint8_t scoreboard)
{
    Insn *insn = &program->insns[index];
    Control *control = &insn->control;
    bool writes = regset_next(&insn->defs, 0) < REG_ID_COUNT;
    uint8_t *mark = writes ? &control->write_scoreboard : &control->read_scoreboard;
    if (!insn->is_queued || *mark != NO_SCOREBOARD || !control->stall)
        return;
    *mark = scoreboard;
    control->stall = MAX(control->stall, program->arch->latencies->scoreboard);
}

static bool is_plain_access(const Insn *insn)
{
    static const uint8_t plain[] = {OP_LD, OP_LDG, OP_LDL, OP_LDS, OP_LDSM, OP_LDC,  OP_LDGSTS,
                                    OP_ST, OP_STG, OP_STL, OP_STS, OP_STSM, OP_REDG, OP_SHFL};
    return memchr(plain, (int)insn->op, sizeof plain);
}

/* Where f64 is queued, its conversions are links of the same chains. */
static bool may_join_chain(const Arch *arch, const Insn *insn)
{
    static const uint8_t conversions[] = {OP_F2F, OP_F2I, OP_I2F, OP_FRND, OP_MUFU};
    return arch->latencies->queued_pipes >> PIPE_DOUBLE & 1 &&
           memchr(conversions, (int)insn->op, sizeof conversions);
}

typedef struct {
    Subject subject;
    Groups groups;
    uint8_t scoreboard;
    Selection selection;
    bool reads_constants; /* that the program can change */
} Plan;

static Sites probed_sites(Job *job, const Sites *all)
{
    Sites probed = {0};
    for (uint32_t number = 0; number < all->count; number++) {
        if (all->items[number].examining == EXAMINE_NEVER)
            continue;
        Site *site = VEC_ADD(job, &probed);
        *site = all->items[number];
        site->number = number;
    }
    return probed;
}

static Plan select_sites(Job *job, const Kernel *kernel, const KernelPart *part,
                         const RewriteOptions *options, bool mark_all)
{
    Program *program = program_decode(job, kernel->arch, &part->listing);
    Plan plan = {.subject.program = program, .scoreboard = quietest_scoreboard(program)};
    Subject *subject = &plan.subject;
    subject->liveness = program_liveness(job, program);
    if (options->probe->select && !part->escapes)
        plan.selection =
            options->probe->select(job, program, &subject->liveness, options->settings);
    subject->sites = probed_sites(job, &plan.selection.sites);
    subject->has_mood = plan.selection.has_mood;
    mark_covered_loads(program, &subject->sites);
    plan.reads_constants =
        kernel->shares_constants && !part->escapes && reads_user_constants(program);
    if (plan.reads_constants)
        add_rereads(job, program, &subject->sites);
    uint32_t setup;
    subject->can_spill = program_has_stack(program, &setup) &&
                         (!subject->sites.count || subject->sites.items[0].index > setup ||
                          !part->listing.is_kernel);
    subject->stack_setup = subject->can_spill && part->listing.is_kernel ? setup : UINT32_MAX;
    if (subject->stack_setup != UINT32_MAX && subject->sites.count)
        make_awaitable(program, setup, plan.scoreboard);
    subject->can_spill |= program->spare_stack != URZ;
    VEC_EACH (site, &subject->sites) {
        if (site->watched >> WATCHED_RESULT & 1 || site->results ||
            (site->scratch && (site->rereads || !options->probe->emit_gate)))
            make_awaitable(program, site->index, plan.scoreboard);
    }
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        /* In a queued pipe, a chain of arithmetic has a scoreboard only at its end. */
        bool is_chained = insn->is_queued && insn->pipe != PIPE_QUEUED;
        if (mark_all ? is_plain_access(insn) || is_chained || may_join_chain(program->arch, insn)
                     : is_chained && insn->pipe != PIPE_MATRIX && subject->sites.count)
            make_awaitable(program, i, plan.scoreboard);
    }
    subject->flights = program_inflight(job, program);
    return plan;
}

static bool resizes_registers(const Program *program)
{
    for (uint32_t i = 0; i < program->count; i++)
        if (program->insns[i].op == OP_USETMAXREG)
            return true;
    return false;
}

static unsigned registers_for(const Arch *arch, const RegSet *written)
{
    unsigned count = 0;
    REGSET_EACH (id, written) {
        if (id < RZ)
            count = id + 1 + arch->reserved_registers;
    }
    return count;
}

static unsigned hot_registers(const Arch *arch, const Plan *plan)
{
    RegSet written = {0};
    VEC_EACH (group, &plan->groups) {
        regset_add(&written, group->summary);
        regset_add(&written, group->sum);
        regset_add(&written, group->predicate_copy);
        for (unsigned i = 0; group->is_ahead && i < MAX_INLINE_SCRATCH; i++)
            regset_add(&written, group->scratch[i]);
        for (unsigned s = 0; s < group->site_count; s++)
            for (unsigned i = 0; i < MAX_SITE_INPUTS; i++)
                operand_collect(&group->sites[s].inputs[i], &written);
    }
    return registers_for(arch, &written);
}

typedef struct {
    Subject subject;
    Groups groups;
} Trial;

static void plan_trial(Job *job, void *argument)
{
    Trial *trial = argument;
    trial->groups = plan_groups(job, &trial->subject);
}

/* Added registers make groups longer, which may not be worth the warps that they cost. */
static void try_without_adding(Job *job, const Kernel *kernel, Plan *plan)
{
    unsigned own = arch_registers_at_same_occupancy(kernel->registers);
    unsigned wanted = hot_registers(kernel->arch, plan);
    Trial trial = {plan->subject};
    trial.subject.register_limit = own;
    if (wanted <= own)
        return;
    if (!job_try(job, plan_trial, &trial))
        job->failure = (Failure){0};
    else if (estimate_time(job, &trial.subject, &trial.groups, own) <
             estimate_time(job, &plan->subject, &plan->groups, wanted))
        plan->groups = trial.groups;
}

/* The most registers that a part's probes may assume. */
static unsigned register_limit(const Kernel *kernel, const KernelPart *part,
                               const RewriteOptions *options, bool mark_all)
{
    unsigned own = part->listing.registers;
    if (options->late)
        return options->late->registers;
    /* Each of the kernels that run a function has a count of its own. */
    if (kernel->launches_kernels)
        return part->listing.is_kernel ? arch_registers_at_same_occupancy(own) : own;
    bool adds_none = options->keep_occupancy || kernel->has_late_callees;
    return arch_registers_at_same_occupancy(own + (adds_none  ? 0
                                                   : mark_all ? NEEDED_SCRATCH
                                                              : WANTED_SCRATCH));
}

static Layout plan_parameter(Job *job, const Kernel *kernel, const RewriteOptions *options,
                             Rewritten *result)
{
    uint32_t linkage_size = result->has_linkage ? sizeof(Linkage) : 0;
    bool has_probes = result->site_count || kernel->has_late_callees;
    uint32_t size = linkage_size + (has_probes ? options->probe->parameter_size : 0);
    if (size && !options->late)
        result->changes.added_parameter = kernel_next_parameter(job, kernel, size);
    Parameter added = result->changes.added_parameter;
    uint32_t start = options->late ? options->late->linkage : kernel->parameter_base + added.offset;
    return (Layout){.probe = options->probe,
                    .settings = options->settings,
                    .added = added,
                    .linkage = start,
                    .parameter = start + linkage_size,
                    .late = options->late};
}

/* Gives each kernel among the parts the registers and the stack that its probes need. */
static void allot(const Kernel *kernel, const Plan *plans, LaidOut *laid, bool resizes,
                  KernelChanges *changes)
{
    for (size_t i = 0; i < kernel->parts.count; i++) {
        const Listing *listing = &kernel->parts.items[i].listing;
        unsigned needed = resizes ? 0 : registers_for(kernel->arch, &laid[i].written);
        if (kernel->has_late_callees)
            needed = plans[i].subject.register_limit;
        if (kernel->launches_kernels && i)
            laid[i].code.registers = MAX(listing->registers, needed);
        else
            changes->registers = MAX(changes->registers, needed);
        if (laid[i].spills)
            changes->added_stack = SPILL_BYTES;
    }
}

static Rewritten rewrite(Job *job, const Kernel *kernel, const RewriteOptions *options,
                         bool mark_all)
{
    const Probe *probe = options->probe;
    const KernelPart *parts = kernel->parts.items;
    size_t count = kernel->parts.count;
    Plan *plans = NEW(job, Plan, count);
    NewCode *code = NEW(job, NewCode, count);
    Rewritten result = {{code, kernel->registers},
                        NEW(job, RewrittenPart, count),
                        .has_linkage = kernel->follows_pointers || options->late};
    bool resizes = false;
    for (size_t i = 0; i < count; i++) {
        plans[i] = select_sites(job, kernel, &parts[i], options, mark_all);
        result.parts[i] = (RewrittenPart){plans[i].subject.program, plans[i].selection};
        result.site_count += (uint32_t)plans[i].selection.sites.count;
        result.gaps |= plans[i].selection.gaps;
        reach_include(&result.reach, plans[i].selection.reach);
        result.has_linkage |= plans[i].reads_constants;
        resizes |= resizes_registers(plans[i].subject.program);
    }
    if (resizes && (count > 1 || kernel->follows_pointers))
        fail(job, REASON_NO_REGISTERS, "it resizes its registers and calls separate functions");

    unsigned hot = kernel->registers;
    for (size_t i = 0; i < count; i++) {
        /* Warps that trade registers among themselves leave none to add. */
        plans[i].subject.register_limit =
            resizes ? kernel->registers : register_limit(kernel, &parts[i], options, mark_all);
        plans[i].groups = plan_groups(job, &plans[i].subject);
        if (probe->emit_fold && count == 1 && !mark_all)
            try_without_adding(job, kernel, &plans[i]);
        hot = MAX(hot, hot_registers(kernel->arch, &plans[i]));
    }

    Layout *layouts = NEW(job, Layout, count), next = plan_parameter(job, kernel, options, &result);
    LaidOut *laid = NEW(job, LaidOut, count);
    for (size_t i = 0; i < count; i++) {
        const Subject *subject = &plans[i].subject;
        next.part = &parts[i];
        next.subject = subject;
        next.scoreboard = plans[i].scoreboard;
        next.cold_registers = MIN(subject->register_limit, arch_registers_at_same_occupancy(hot));
        next.uses_handle = plans[i].reads_constants || (options->late && subject->sites.count);
        layouts[i] = next;
        laid[i] = lay_out(job, &next, &plans[i].groups);
        next.first_number += (uint32_t)plans[i].selection.sites.count;
    }
    KernelChanges *changes = &result.changes;
    allot(kernel, plans, laid, resizes, changes);
    result.stubs_cost_occupancy = count == 1 && !kernel->has_late_callees &&
                                  !probe->has_hot_stubs &&
                                  changes->registers > arch_registers_at_same_occupancy(hot);
    for (size_t i = 0; i < count; i++) {
        code[i] = laid[i].code;
        unsigned registers = code[i].registers ? code[i].registers : changes->registers;
        verify_part(job, kernel->arch, &parts[i].listing, &code[i],
                    &(Allowance){registers, changes->added_stack, probe->renumbers,
                                 layouts[i].uses_handle, plans[i].subject.has_mood});
        if (layouts[i].uses_handle)
            redirect_constants(job, &layouts[i], &code[i]);
        open_detours(job, kernel->arch, &laid[i].detours, &code[i]);
    }
    return result;
}

typedef struct {
    const Kernel *kernel;
    const RewriteOptions *options;
    Rewritten result;
} Attempt;

static void rewrite_as_scheduled(Job *job, void *argument)
{
    Attempt *attempt = argument;
    attempt->result = rewrite(job, attempt->kernel, attempt->options, false);
}

/* Marking every access lets probes wait for registers that are otherwise out of reach, at the cost
   of longer waits in the program's own code. */
static void rewrite_somehow(Job *job, void *argument)
{
    Attempt *attempt = argument;
    if (job_try(job, rewrite_as_scheduled, attempt))
        return;
    Failure failure = job->failure;
    if (failure.reason != REASON_NO_REGISTERS)
        fail_with(job, &failure);
    job->failure = (Failure){0};
    attempt->result = rewrite(job, attempt->kernel, attempt->options, true);
}

Rewritten rewrite_kernel(Job *job, const Kernel *kernel, const RewriteOptions *options)
{
    RewriteOptions complete = *options;
    if (!complete.settings)
        complete.settings = options->probe->defaults;
    Attempt attempt = {kernel, &complete, .result.parts = NULL};
    rewrite_somehow(job, &attempt);
    complete.keep_occupancy = true;
    if (attempt.result.stubs_cost_occupancy && !job_try(job, rewrite_somehow, &attempt))
        job->failure = (Failure){0};
    return attempt.result;
}
