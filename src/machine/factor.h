/* Where a warp group's matrix product finds its factors in shared memory. */
#pragma once

#include "machine/lanes.h"
#include "machine/tensor_map.h"
#include "sass/insn.h"

enum {
    CORE_ROWS = 8
};

/* The suffix of the operand with the descriptors. */
enum {
    TRANSPOSES_A = 1,
    TRANSPOSES_B = 2,
    NEGATES_B = 4,
    NEGATES_A = 8
};

/* Some rows of a factor in shared memory. */
typedef struct {
    uint32_t start, leading, stride, span;
    bool is_transposed;
    unsigned first_row, rows;
} FactorLayout;

static inline const Operand *descriptors_of(const Insn *insn)
{
    return insn_operand(insn, OPERAND_UREG);
}

static inline bool has_a_in_registers(const Insn *insn)
{
    return insn->operands[1].kind == OPERAND_REG;
}

static inline unsigned columns_of(const Insn *insn)
{
    return insn->operands[0].width * (insn_has(insn, "F16") ? 4 : 2);
}

/* The rows of one factor that a warp reads, by its number in the block. Each has two pieces. */
FactorLayout factor_layout(const Insn *insn, bool is_b, uint64_t descriptor, unsigned warp);
uint32_t factor_piece_address(const FactorLayout *layout, unsigned piece);
