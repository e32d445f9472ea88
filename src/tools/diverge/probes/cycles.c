/* With enough warps to hide latencies, code takes as long as its busiest unit. The rates are those
   of a quarter of an sm_90 multiprocessor. */
#include "tools/diverge/diverge.h"

typedef enum {
    UNIT_ISSUE,
    UNIT_INTEGER,
    UNIT_MULTIPLY,
    UNIT_DOUBLE,
    UNIT_MEMORY,
    UNIT_SPECIAL,
    UNIT_COUNT
} Unit;

static const uint8_t lanes_a_cycle[UNIT_COUNT] = {32, 16, 16, 16, 8, 4};

static Unit unit_of(const Insn *insn)
{
    static const uint8_t special[] = {OP_MUFU, OP_F2F,  OP_F2I, OP_I2F,
                                      OP_FRND, OP_POPC, OP_FLO, OP_BREV};
    if (memchr(special, (int)insn->op, sizeof special))
        return UNIT_SPECIAL;
    if (insn_operand(insn, OPERAND_ADDRESS) || insn->op == OP_SHFL)
        return UNIT_MEMORY;
    return insn->pipe == PIPE_INT      ? UNIT_INTEGER
           : insn->pipe == PIPE_IMAD   ? UNIT_MULTIPLY
           : insn->pipe == PIPE_DOUBLE ? UNIT_DOUBLE
                                       : UNIT_ISSUE;
}

uint32_t issue_cycles(const Insn *insns, uint32_t count)
{
    uint32_t busy[UNIT_COUNT] = {0}, longest = count;
    for (uint32_t i = 0; i < count; i++) {
        Unit unit = unit_of(&insns[i]);
        busy[unit] += WARP_SIZE / lanes_a_cycle[unit];
        longest = MAX(longest, busy[unit]);
    }
    return longest;
}
