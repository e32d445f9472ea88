/* Questions about a decoded instruction. */
#include "sass/table/form.h"
#include "sass/table/operands.h"

#include <string.h>

bool insn_has(const Insn *insn, const char *modifier)
{
    size_t length = strlen(modifier);
    for (unsigned i = 0; i < insn->form->modifier_count; i++) {
        Name name = modifier_name(insn->form->modifiers[i], insn->modifiers[i]);
        /* One field may spell several modifiers, as in STRONG.GPU. */
        for (const char *part = name.text; part < name.text + name.length;) {
            size_t part_length = strcspn(part, ".|");
            if (part_length == length && !memcmp(part, modifier, length))
                return true;
            part += part_length + 1;
        }
    }
    return false;
}

const Operand *insn_operand(const Insn *insn, OperandKind kind)
{
    for (unsigned i = 0; i < insn->operand_count; i++)
        if (insn->operands[i].kind == kind)
            return &insn->operands[i];
    return NULL;
}

bool insn_is_conditional(const Insn *insn)
{
    const Operand *condition = insn_operand(insn, OPERAND_PRED);
    return !is_true(insn->guard) || (condition && !is_true(*condition)) ||
           insn_operand(insn, OPERAND_UPRED) || insn->op == OP_WARPSYNC ||
           (insn->op == OP_BRA && (insn_has(insn, "DIV") || insn_has(insn, "CONV")));
}

bool insn_can_poll(const Insn *insn)
{
    if (insn->op == OP_LD || insn->op == OP_LDG)
        return insn_has(insn, "STRONG") || insn_has(insn, "MMIO");
    return insn->op == OP_ATOM || insn->op == OP_ATOMG || insn->op == OP_MEMBAR ||
           insn->op == OP_CCTL || insn->op == OP_NANOSLEEP || insn->op == OP_UCGABAR_WAIT ||
           insn->op == OP_LDGMC;
}

unsigned insn_id_read(const Insn *insn)
{
    if (insn->op != OP_S2R && insn->op != OP_S2UR)
        return NO_ID;
    unsigned number = (unsigned)insn_operand(insn, OPERAND_SPECIAL)->value;
    if (number - SR_TID_X < FIRST_BLOCK_ID)
        return number - SR_TID_X;
    return number - SR_CTAID_X < FIRST_BLOCK_ID ? FIRST_BLOCK_ID + number - SR_CTAID_X : NO_ID;
}

const Operand *insn_moved_value(const Insn *insn)
{
    const Operand *operands = insn->operands;
    if (insn->op == OP_MOV || insn->op == OP_UMOV)
        return &operands[1];
    if (insn->op == OP_IMAD && insn->operand_count == 4 && operand_is_zero(&operands[1]) &&
        operand_is_zero(&operands[2]) && !operands[3].negated)
        return &operands[3];
    return NULL;
}

bool insn_moved_immediate(const Insn *insn, unsigned id, Operand *immediate)
{
    const Operand *moved = insn_moved_value(insn);
    if (!moved || moved->kind != OPERAND_IMMEDIATE)
        return false;
    *immediate = *moved;
    if (moved->width == 2) /* pairs are aligned, in every file */
        *immediate = imm((uint32_t)((uint64_t)moved->value >> 32 * (id % 2)));
    return true;
}

bool insn_reads_own_address(const Insn *insn)
{
    return insn->op == OP_LEPC && insn->operand_count == 1;
}

bool insn_reads_user_bank_by_ureg(const Insn *insn)
{
    const Operand *read = insn_operand(insn, OPERAND_CONSTANT);
    return read && read->bank == USER_BANK && read->ureg != URZ;
}

const Operand *insn_named_lanes(const Insn *insn)
{
    const Operand *named = &insn->operands[1];
    bool is_all = insn->operand_count < 2 || named->kind == OPERAND_TARGET ||
                  (named->kind == OPERAND_IMMEDIATE && named->value == UINT32_MAX);
    return is_all ? NULL : named;
}
