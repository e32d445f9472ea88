#include "sass/operands.h"
#include "sass/program.h"

static bool loads_stack_top(const Program *program, uint32_t index)
{
    const Insn *insn = &program->insns[index];
    const Operand *source = insn_operand(insn, OPERAND_CONSTANT);
    return source && !source->bank && source->value == program->arch->bank->stack_top &&
           source->reg == RZ && insn_always_writes(insn) && !program->block_of[index];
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
