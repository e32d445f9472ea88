#include "sass/program.h"
#include "sass/table/operands.h"

bool insn_reads_stack_top(const Arch *arch, const Insn *insn)
{
    const Operand *source = insn_operand(insn, OPERAND_CONSTANT);
    return source && !source->bank && source->value == arch->bank->stack_top && source->reg == RZ;
}

static bool loads_stack_top(const Program *program, uint32_t index)
{
    const Insn *insn = &program->insns[index];
    return insn_reads_stack_top(program->arch, insn) && insn_always_writes(insn) &&
           !program->block_of[index];
}

uint8_t program_spare_stack(const Program *program)
{
    enum {
        COMMON_UREGS = 63 /* every architecture has these */
    };
    if (!program->listing->is_kernel)
        return URZ;
    RegSet named = {0};
    for (const Insn *insn = program->insns; insn < program->insns + program->count; insn++) {
        if (insn_reads_stack_top(program->arch, insn) || insn->op == OP_LDL || insn->op == OP_STL ||
            insn->flow == FLOW_FAR_CALL || insn->flow == FLOW_INDIRECT_CALL)
            return URZ;
        regset_merge(&named, &insn->uses);
        regset_merge(&named, &insn->defs);
    }
    /* An address counts as reading a pair. */
    for (unsigned spare = FIRST_ALLOTTED_UREG; spare + 1 < COMMON_UREGS; spare += 2)
        if (!regset_has(&named, FIRST_UREG + spare) && !regset_has(&named, FIRST_UREG + spare + 1))
            return (uint8_t)spare;
    return URZ;
}

bool program_has_stack(const Program *program, uint32_t *setup)
{
    bool is_set = !program->listing->is_kernel;
    *setup = 0;
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        const Operand *place = insn_operand(insn, OPERAND_ADDRESS);
        if (place && place->reg == STACK_POINTER && place->value < 0)
            return false;
        if (!regset_has(&insn->defs, STACK_POINTER))
            continue;
        if (!is_set && loads_stack_top(program, i)) {
            is_set = true;
            *setup = i;
        } else if (!is_set || !regset_has(&insn->uses, STACK_POINTER)) {
            return false;
        }
    }
    return is_set;
}
