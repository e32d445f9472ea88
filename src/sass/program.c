#include "sass/program.h"

#include <fnmatch.h>

const Subroutine *listing_meeting_helper(const Listing *listing, uint32_t offset)
{
    VEC_EACH (helper, &listing->subroutines) {
        if (offset - helper->offset < helper->size &&
            !fnmatch("*$__cuda_?(sm70_)@(barrier|+([a-z])sync)*", helper->name, FNM_EXTMATCH))
            return helper;
    }
    return NULL;
}

static uint32_t index_at(Job *job, const Program *program, int64_t offset, uint32_t from)
{
    if (offset < 0 || offset % INSN_SIZE || offset / INSN_SIZE >= program->count)
        fail(job, REASON_CONTROL_FLOW, "the instruction at 0x%x leads outside its section",
             from * INSN_SIZE);
    return (uint32_t)(offset / INSN_SIZE);
}

static void decode_all(Job *job, Program *program)
{
    Bytes text = program->listing->text;
    if (!text.size || text.size % INSN_SIZE)
        fail(job, REASON_DAMAGED_IMAGE, "a code section of %zu bytes holds no whole instructions",
             text.size);
    if (text.size / INSN_SIZE > MAX_PROGRAM_INSNS)
        fail(job, REASON_TOO_LARGE, "%zu instructions in one section; the limit is %d",
             text.size / INSN_SIZE, MAX_PROGRAM_INSNS);
    program->count = (uint32_t)(text.size / INSN_SIZE);
    program->insns = NEW(job, Insn, program->count);
    for (uint32_t i = 0; i < program->count; i++) {
        const uint8_t *bytes = text.data + (size_t)i * INSN_SIZE;
        Insn *insn = &program->insns[i];
        if (!insn_decode(program->arch, bytes, i * INSN_SIZE, insn))
            fail(job, REASON_UNKNOWN_INSTRUCTION, "unknown instruction at 0x%x: 0x%016llx%016llx",
                 i * INSN_SIZE, (unsigned long long)load_le(bytes + 8, 8),
                 (unsigned long long)load_le(bytes, 8));
        if (insn->pipe == PIPE_DOUBLE || insn->pipe == PIPE_MATRIX)
            program->slowest_pipe = MAX(program->slowest_pipe, insn->pipe);
    }
}

/* On Turing, halves queue only behind matrix instructions. In code without those, the compiler
   covers them with stalls alone. */
static void settle_halves(Program *program)
{
    Insn *end = program->insns + program->count;
    for (const Insn *insn = program->insns; insn < end; insn++)
        if (insn->pipe == PIPE_MATRIX ||
            (insn->pipe == PIPE_HALF && insn->control.write_scoreboard != NO_SCOREBOARD))
            return;
    for (Insn *insn = program->insns; insn < end; insn++)
        insn->is_queued &= insn->pipe != PIPE_HALF;
}

/* Kernels that were written by hand call their own subroutines with an absolute return address. */
static void keep_returns_near(Program *program)
{
    Insn *insns = program->insns;
    bool has_such_call = false;
    for (uint32_t i = 1; i < program->count; i++)
        has_such_call |= insns[i].flow == FLOW_CALL && insn_reads_own_address(&insns[i - 1]);
    for (uint32_t i = 0; has_such_call && program->listing->is_kernel && i < program->count; i++)
        if (insns[i].flow == FLOW_FAR_RETURN)
            insns[i].flow = FLOW_RETURN;
}

/* The instructions, other than the next, to which instruction `i` may pass control. */
static Indices find_targets(Job *job, const Program *program, uint32_t i)
{
    const Insn *insn = &program->insns[i];
    const Listing *listing = program->listing;
    Indices targets = {0};
    const Operand *named = insn_operand(insn, OPERAND_TARGET);
    if (named) {
        uint32_t index = index_at(job, program, named->value, i);
        if (insn->flow != FLOW_NEXT)
            *VEC_ADD(job, &targets) = index;
    } else if (insn->flow == FLOW_INDIRECT_BRANCH) {
        VEC_EACH (table, &listing->jump_tables) {
            for (size_t t = 0; table->branch == i * INSN_SIZE && t < table->targets.count; t++)
                *VEC_ADD(job, &targets) = index_at(job, program, table->targets.items[t], i);
        }
    } else if (insn->flow == FLOW_INDIRECT_CALL) {
        VEC_EACH (subroutine, &listing->subroutines)
            *VEC_ADD(job, &targets) = index_at(job, program, subroutine->offset, i);
    }
    if (!targets.count && (insn->flow == FLOW_INDIRECT_BRANCH || insn->flow == FLOW_INDIRECT_CALL))
        fail(job, REASON_CONTROL_FLOW, "the targets of the jump at 0x%x are not listed",
             i * INSN_SIZE);
    return targets;
}

static bool is_call(const Insn *insn)
{
    return insn->op == OP_CALL;
}

static bool falls_through(const Insn *insn)
{
    return insn->flow == FLOW_NEXT || insn->flow == FLOW_MEET || is_call(insn) ||
           insn_is_conditional(insn);
}

static void split_blocks(Job *job, Program *program)
{
    bool *jumped_to = NEW(job, bool, program->count + 1);
    for (uint32_t i = 0; i < program->count; i++) {
        Indices targets = find_targets(job, program, i);
        VEC_EACH (index, &targets)
            jumped_to[*index] = true;
        jumped_to[i + 1] |= is_call(&program->insns[i]);
    }
    program->block_of = NEW(job, uint32_t, program->count);
    Block *block = VEC_ADD(job, &program->blocks);
    *block = (Block){.end = 1, .jumped_to = true};
    for (uint32_t i = 1; i < program->count; i++) {
        if (jumped_to[i] || program->insns[i - 1].flow != FLOW_NEXT) {
            block = VEC_ADD(job, &program->blocks);
            *block = (Block){.first = i, .jumped_to = jumped_to[i]};
        }
        block->end = i + 1;
        program->block_of[i] = (uint32_t)program->blocks.count - 1;
    }
}

static void link_blocks(Job *job, Program *program)
{
    VEC_EACH (block, &program->blocks) {
        const Insn *last = block_last(program, block);
        Indices targets = find_targets(job, program, block->end - 1);
        VEC_EACH (index, &targets)
            *index = program->block_of[*index];
        *(is_call(last) ? &block->callees : &block->successors) = targets;
        if (!falls_through(last) || block->end == program->count)
            continue;
        *VEC_ADD(job, &block->successors) = program->block_of[block->end];
        if (block->callees.count)
            *VEC_ADD(job, &program->return_points) = program->block_of[block->end];
    }
}

static void visit_all(Job *job, Program *program, const Indices *blocks, Indices *work)
{
    VEC_EACH (index, blocks) {
        if (!program->blocks.items[*index].reachable)
            *VEC_ADD(job, work) = *index;
        program->blocks.items[*index].reachable = true;
    }
}

static void mark_reachable(Job *job, Program *program)
{
    Indices work = {0};
    *VEC_ADD(job, &work) = 0;
    program->blocks.items[0].reachable = true;
    while (work.count) {
        const Block *block = &program->blocks.items[work.items[--work.count]];
        visit_all(job, program, &block->successors, &work);
        visit_all(job, program, &block->callees, &work);
    }
}

/* Goes back through a block, with the registers of the products that no arrival lies before. */
static void collect_products(Job *job, Program *program, const Block *block, RegSet *ahead)
{
    for (uint32_t i = block->end; i-- > block->first;) {
        Insn *insn = &program->insns[i];
        if (is_group_product(insn)) {
            regset_merge(ahead, &insn->uses);
            regset_merge(ahead, &insn->defs);
        } else if (is_group_arrival(insn)) {
            RegSet others = regset_range(RZ, REG_ID_COUNT);
            regset_remove(ahead, &others);
            insn->handed_over = job_copy(job, ahead, sizeof *ahead);
            *ahead = (RegSet){0};
        }
    }
}

static void find_handovers(Job *job, Program *program)
{
    RegSet *before = NEW(job, RegSet, program->blocks.count);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t b = program->blocks.count; b--;) {
            RegSet ahead = {0};
            VEC_EACH (next, &program->blocks.items[b].successors)
                regset_merge(&ahead, &before[*next]);
            collect_products(job, program, &program->blocks.items[b], &ahead);
            has_grown |= regset_merge(&before[b], &ahead);
        }
    }
}

Program *program_decode(Job *job, const Arch *arch, const Listing *listing)
{
    Program *program = NEW(job, Program, 1);
    *program = (Program){.arch = arch, .listing = listing, .slowest_pipe = PIPE_INT};
    decode_all(job, program);
    if (arch->latencies->queued_pipes >> PIPE_HALF & 1)
        settle_halves(program);
    keep_returns_near(program);
    split_blocks(job, program);
    link_blocks(job, program);
    mark_reachable(job, program);
    find_handovers(job, program);
    program->spare_stack = program_spare_stack(program);
    return program;
}
