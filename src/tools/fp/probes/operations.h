/* What each instruction does to floating-point values. */
#pragma once

#include "tools/fp/fp.h"

typedef struct {
    FpTag tag;
    const Operand *operands; /* null for an instruction that takes no floating-point value */
} FpUse;

FpUse fp_use(const Insn *insn);

/* Whether an Inf or NaN operand always gives an Inf or NaN result. */
bool fp_carries(FpTag tag, const Insn *insn);

/* The format of a matrix instruction's result, or none for another instruction. */
FpFormat fp_matrix_format(const Insn *insn);

/* That of its factors. */
FpFormat fp_factor_format(const Insn *insn);

/* The format that an atomic adds in, or none. */
FpFormat fp_atomic_format(const Insn *insn);

typedef enum {
    FP_GLOBAL = 1,
    FP_SHARED = 2,
    FP_LOCAL = 4
} FpSpace;

/* The mask of the spaces from which `insn` may load into its registers. */
unsigned fp_load_spaces(const Insn *insn);

/* The same for the data that it stores, which is its last operand. */
unsigned fp_store_spaces(const Insn *insn);

/* Copies between global and shared memory, which pass through no register. */
bool fp_is_bulk_store(const Insn *insn);
bool fp_loads_into_shared(const Insn *insn);

bool fp_moves_whole_words(const Insn *insn);

static inline const Operand *fp_stored(const Insn *insn)
{
    return &insn->operands[insn->op == OP_SUST || insn->op == OP_STG ? 1 : insn->operand_count - 1];
}

/* The register with word `word` of it, or RZ past its end. 256 bits lie in two operands. */
static inline Operand fp_stored_word(const Insn *insn, unsigned word)
{
    const Operand *data = fp_stored(insn);
    if (word >= data->width && insn->op == OP_STG && insn->operand_count == 3)
        word -= data++->width;
    return reg(data->reg == RZ || word >= data->width ? RZ : data->reg + word);
}

/* The site that watches instruction `index` compute on `operands`. */
Site fp_site(const Program *program, uint32_t index, FpTag tag, const Operand *operands);
