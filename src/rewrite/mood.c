/* Finds room for a mood, in the uniform registers that the compiler leaves alone. */
#include "rewrite/constants.h"
#include "rewrite/groups.h"

bool find_mood_frame(const Program *program, const Liveness *liveness, Frame *frame)
{
    const RegSet *live = &liveness->before[0];
    unsigned count = 0, end = program->listing->registers - program->arch->reserved_registers;
    uint8_t *pairs[] = {&frame->address, &frame->value};
    for (unsigned id = STACK_POINTER + 1; id + 1 < end && count < COUNT(pairs); id += 2)
        if (!regset_has(live, id) && !regset_has(live, id + 1))
            *pairs[count++] = (uint8_t)id;
    frame->predicate = 0;
    while (frame->predicate < PT && regset_has(live, FIRST_PRED + frame->predicate))
        frame->predicate++;
    return count == COUNT(pairs) && frame->predicate < PT;
}

/* The handle of the program's constants lies in the same registers, and other sections have no
   mood. */
bool can_have_mood(const Program *program, const Liveness *liveness)
{
    RegSet wanted = regset_range(FIRST_UREG, FIRST_UREG + MOOD_REGISTERS);
    for (const Insn *insn = program->insns; insn < program->insns + program->count; insn++)
        if (insn->flow == FLOW_FAR_CALL || regset_meets(&insn->uses, &wanted) ||
            regset_meets(&insn->defs, &wanted))
            return false;
    return program->listing->is_kernel && program->spare_stack == URZ &&
           program->listing->registers > program->arch->reserved_registers &&
           !reads_user_constants(program) && find_mood_frame(program, liveness, &(Frame){0});
}
