/* Probes are spelt for Hopper. This stands in for what other architectures lack. */
#include "sass/table/operands.h"

static bool add_then_compare(const Arch *arch, const char *modifiers, const Operand *operands,
                             Insn *insns)
{
    const Operand sum[] = {operands[0], operands[1], operands[2], reg(RZ)};
    const Operand extreme[] = {operands[0], operands[0], operands[3], operands[4]};
    bool overwrites_bound = operands[3].kind == OPERAND_REG && operands[3].reg == operands[0].reg;
    return !overwrites_bound && (!*modifiers || !strcmp(modifiers, ".U32")) &&
           insn_assemble(arch, "IADD3", sum, COUNT(sum), &insns[0]) &&
           insn_assemble(arch, *modifiers ? "VIMNMX.U32" : "VIMNMX", extreme, COUNT(extreme),
                         &insns[1]);
}

size_t insn_lower(const Arch *arch, const char *spelling, const Operand *operands, size_t count,
                  Insn insns[MAX_LOWERED])
{
    static const char fused[] = "VIADDMNMX";
    if (insn_assemble(arch, spelling, operands, count, insns))
        return 1;
    if (!strcmp(spelling, "MOV"))
        return insn_assemble(arch, "LDC", operands, count, insns);
    if (!strncmp(spelling, fused, strlen(fused)) && count == 5)
        return add_then_compare(arch, spelling + strlen(fused), operands, insns) ? 2 : 0;
    return 0;
}
