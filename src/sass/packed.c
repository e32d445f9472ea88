/* Packed f32 arithmetic, as two plain instructions. */
#include "sass/table/operands.h"

#include <assert.h>

/* The bits of a source's selector. */
enum {
    SWAPS = 1,
    NEGATES_HIGH = 4
};

bool insn_is_packed(const Insn *insn)
{
    return insn->op == OP_FADD2 || insn->op == OP_FMUL2 || insn->op == OP_FFMA2;
}

Insn insn_half(const Arch *arch, const Insn *insn, unsigned half)
{
    Operand operands[MAX_OPERANDS];
    for (unsigned i = 0; i < insn->operand_count; i++) {
        Operand *operand = &operands[i];
        *operand = insn->operands[i];
        if (operand->width == 2 && operand->reg < RZ)
            operand->reg += half ^ (operand->suffix & SWAPS);
        if (half && operand->suffix & NEGATES_HIGH && operand->kind == OPERAND_IMMEDIATE)
            operand->value ^= 1U << 31;
        else if (half && operand->suffix & NEGATES_HIGH)
            operand->negated = !operand->negated;
        operand->suffix = 0;
    }
    char spelling[INSN_TEXT_SIZE];
    insn_spelling(insn, spelling);
    char *digit = strchr(spelling, '2');
    memmove(digit, digit + 1, strlen(digit));
    Insn plain = *insn;
    bool exists = insn_assemble(arch, spelling, operands, insn->operand_count, &plain);
    assert(exists);
    (void)exists;
    insn_set_guard(&plain, insn->guard);
    return plain;
}
