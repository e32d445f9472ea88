#include "rewrite/rewrite.h"

#include "rewrite/layout.h"
#include "rewrite/verify.h"

enum {
    WANTED_SCRATCH = 10,
    NEEDED_SCRATCH = 32 /* where the program leaves none of its own idle */
};

static bool has_known_callee(const KernelPart *part, uint32_t index)
{
    VEC_EACH (call, &part->listing.far_calls) {
        if (call->offset == index * INSN_SIZE)
            return true;
    }
    VEC_EACH (offset, &part->system_calls) {
        if (*offset == index * INSN_SIZE)
            return true;
    }
    return false;
}

static bool has_separate_functions(const Cubin *cubin)
{
    VEC_EACH (symbol, &cubin->symbols) {
        if (symbol_is_function(symbol) && symbol->header.st_shndx && !symbol->header.st_value &&
            !(symbol->header.st_other & STO_CUDA_ENTRY))
            return true;
    }
    return false;
}

/* Whether the driver puts a function's address where `operand` reads. */
static bool reads_function_address(const Cubin *cubin, const Operand *operand)
{
    enum {
        ADDRESS_BANK = 4
    };
    if (operand->bank != ADDRESS_BANK)
        return false;
    const Section *bank = &cubin->sections.items[cubin_find_section(cubin, ".nv.constant4")];
    bool indexed = operand->reg != RZ || operand->ureg != URZ;
    VEC_EACH (relocation, &bank->relocations) {
        if ((indexed || relocation->offset / 8 == (uint64_t)operand->value / 8) &&
            section_is_code(symbol_section(cubin, &cubin->symbols.items[relocation->symbol])))
            return true;
    }
    return false;
}

/* Code behind a pointer would be the program's own and run unchecked. GCC's runtime calls only
   regions and its own functions, which are parts of the kernel. */
static void refuse_function_pointers(Job *job, const Kernel *kernel, const KernelPart *part,
                                     const Program *program)
{
    const Cubin *cubin = kernel->cubin;
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        const Operand *read = insn_operand(insn, OPERAND_CONSTANT);
        if (read && reads_function_address(cubin, read))
            fail(job, REASON_FUNCTION_POINTER, "it reads a function's address at 0x%x",
                 i * INSN_SIZE);
        if (insn->flow == FLOW_FAR_CALL && !has_known_callee(part, i) &&
            has_separate_functions(cubin) && !kernel_part_is_runtime(kernel, part))
            fail(job, REASON_FUNCTION_POINTER, "it calls through a pointer at 0x%x", i * INSN_SIZE);
    }
}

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
    refuse_function_pointers(job, kernel, part, program);
    Plan plan = {.subject.program = program, .scoreboard = quietest_scoreboard(program)};
    Subject *subject = &plan.subject;
    subject->liveness = program_liveness(job, program);
    if (options->probe->select && !part->escapes)
        plan.selection =
            options->probe->select(job, program, &subject->liveness, options->settings);
    subject->sites = probed_sites(job, &plan.selection.sites);
    mark_covered_loads(program, &subject->sites);
    uint32_t setup;
    subject->can_spill = program_has_stack(program, &setup) &&
                         (!subject->sites.count || subject->sites.items[0].index > setup ||
                          !part->listing.is_kernel);
    if (subject->can_spill && subject->sites.count && part->listing.is_kernel)
        make_awaitable(program, setup, plan.scoreboard);
    subject->can_spill |= program->spare_stack != URZ;
    VEC_EACH (site, &subject->sites) {
        if (site->watched >> WATCHED_RESULT & 1 || site->scratch)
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
    else if (estimate_time(job, &trial.subject, &trial.groups) <
             estimate_time(job, &plan->subject, &plan->groups) * occupancy_factor(own, wanted))
        plan->groups = trial.groups;
}

static Rewritten rewrite(Job *job, const Kernel *kernel, const RewriteOptions *options,
                         bool mark_all)
{
    const Probe *probe = options->probe;
    size_t count = kernel->parts.count;
    Plan *plans = NEW(job, Plan, count);
    Rewritten result = {.parts = NEW(job, RewrittenPart, count)};
    bool resizes = false;
    for (size_t i = 0; i < count; i++) {
        plans[i] = select_sites(job, kernel, &kernel->parts.items[i], options, mark_all);
        result.parts[i] = (RewrittenPart){plans[i].subject.program, plans[i].selection};
        result.site_count += (uint32_t)plans[i].selection.sites.count;
        result.gaps |= plans[i].selection.gaps;
        result.copies |= plans[i].selection.copies;
        resizes |= resizes_registers(plans[i].subject.program);
    }
    if (resizes && count > 1)
        fail(job, REASON_NO_REGISTERS, "it resizes its registers and calls separate functions");

    /* Warps that trade registers among themselves leave none to add. */
    unsigned wanted = kernel->registers + (options->keep_occupancy ? 0
                                           : mark_all              ? NEEDED_SCRATCH
                                                                   : WANTED_SCRATCH);
    unsigned limit = resizes ? kernel->registers : arch_registers_at_same_occupancy(wanted);
    unsigned hot = kernel->registers;
    for (size_t i = 0; i < count; i++) {
        plans[i].subject.register_limit = limit;
        plans[i].groups = plan_groups(job, &plans[i].subject);
        if (probe->emit_fold && count == 1 && !mark_all)
            try_without_adding(job, kernel, &plans[i]);
        hot = MAX(hot, hot_registers(kernel->arch, &plans[i]));
    }

    KernelChanges *changes = &result.changes;
    NewCode *code = NEW(job, NewCode, count);
    *changes = (KernelChanges){.parts = code, .registers = kernel->registers};
    if (result.site_count)
        changes->added_parameter = kernel_next_parameter(job, kernel, probe->parameter_size);
    Layout layout = {
        .probe = probe,
        .settings = options->settings,
        .parameter = kernel->parameter_base + changes->added_parameter.offset,
        .cold_registers = MIN(limit, arch_registers_at_same_occupancy(hot)),
    };
    for (size_t i = 0; i < count; i++) {
        layout.subject = &plans[i].subject;
        layout.scoreboard = plans[i].scoreboard;
        LaidOut laid = lay_out(job, &layout, &plans[i].groups);
        code[i] = laid.code;
        if (!resizes)
            changes->registers =
                MAX(changes->registers, registers_for(kernel->arch, &laid.written));
        if (laid.spills)
            changes->added_stack = SPILL_BYTES;
        layout.first_number += (uint32_t)plans[i].selection.sites.count;
    }
    for (size_t i = 0; i < count; i++)
        verify_part(job, kernel->arch, &kernel->parts.items[i].listing, &code[i],
                    &(Allowance){changes->registers, changes->added_stack, probe->renumbers});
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
Rewritten rewrite_kernel(Job *job, const Kernel *kernel, const RewriteOptions *options)
{
    static const Settings defaults = {.kinds = DEFAULT_KINDS};
    RewriteOptions complete = *options;
    if (!complete.settings)
        complete.settings = &defaults;
    Attempt attempt = {kernel, &complete, .result.parts = NULL};
    if (job_try(job, rewrite_as_scheduled, &attempt))
        return attempt.result;
    Failure failure = job->failure;
    if (failure.reason != REASON_NO_REGISTERS)
        fail_with(job, &failure);
    job->failure = (Failure){0};
    return rewrite(job, kernel, &complete, true);
}
