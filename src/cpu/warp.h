/* A warp's registers, and the decoded steps that work on all its lanes at once. */
#pragma once

#include "base/vec.h"
#include "machine/lanes.h"
#include "sass/insn.h"

enum {
    CONSTANT_BANKS = 32
};

typedef struct {
    _Alignas(64) uint32_t lane[LANES];
} Lanes;

typedef struct Warp {
    Lanes *regs;                            /* R0 up to what the kernel names */
    uint32_t preds[PT + 1], upreds[PT + 1]; /* masks of lanes; a uniform one is all or none */
    uint32_t uregs[URZ + 1];
    const Bytes *banks; /* CONSTANT_BANKS of them */
} Warp;

typedef struct Step Step;

/* Does the step in the lanes of `mask`, which is not 0 and has the guard applied. */
typedef void (*Handler)(Warp *warp, const Step *step, uint32_t mask);

struct Step {
    Handler run;
    uint32_t options[4]; /* what the handler's preparer made of the modifiers */
    const Arch *arch;
    Insn insn;
};

/* A preparer sets step->run and gives true if step->insn is one of those that it knows. */
bool prepare_float(Step *step);        /* every format, conversions and MUFU */
bool prepare_matrix(Step *step);       /* HMMA, IMMA, DMMA, MOVM */
bool prepare_integer(Step *step);      /* and predicates, on both datapaths */
bool prepare_wide_integer(Step *step); /* the part of those that works on register pairs */

/* A warp's part of a warp group's matrix product. Both factors run along the depth. */
enum {
    MOST_PRODUCT_COLUMNS = 256,
    PRODUCT_DEPTH_BYTES = 32
};

typedef struct {
    uint8_t a[PRODUCT_ROWS][PRODUCT_DEPTH_BYTES], b[MOST_PRODUCT_COLUMNS][PRODUCT_DEPTH_BYTES];
    unsigned columns;
    bool is_negated, accumulates;
} Factors;

void prepare_group_product(Step *step); /* sets only its options */
void multiply_in_group(Warp *warp, const Step *step, const Factors *factors, const Operand *addend);

/* For handlers: a second version of the function for processors with AVX2 and FMA. */
#define VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))

extern const Lanes zero_lanes;

/* Empty unless the handle stands for memory that kernels may touch. */
Bytes bank_by_handle(const Warp *warp, unsigned ureg);

static inline Bytes bank_of(const Warp *warp, const Operand *constant)
{
    return constant->descriptor ? bank_by_handle(warp, constant->ureg)
                                : warp->banks[constant->bank % CONSTANT_BANKS];
}

/* A constant outside its bank reads as 0. */
static inline uint32_t constant_word(Bytes bank, uint64_t offset)
{
    return offset < bank.size && bank.size - offset >= 4 ? (uint32_t)load_le(bank.data + offset, 4)
                                                         : 0;
}

/* The raw bits of register `word` of a source, with no sign or selector applied. An immediate of
   32 bits gives them for any `word`. The result is `spare` or the register itself. */
static inline const Lanes *read_source(const Warp *warp, const Operand *source, unsigned word,
                                       Lanes *spare)
{
    if (source->kind == OPERAND_REG)
        return source->reg == RZ ? &zero_lanes : &warp->regs[source->reg + word];
    uint32_t value = (uint32_t)((uint64_t)source->value >> (word && source->width == 2 ? 32 : 0));
    if (source->kind == OPERAND_UREG)
        value = source->reg == URZ ? 0 : warp->uregs[source->reg + word];
    else if (source->kind == OPERAND_CONSTANT)
        value = constant_word(bank_of(warp, source), (uint64_t)source->value + 4 * (uint64_t)word);
    EACH_LANE (i)
        spare->lane[i] = value;
    return spare;
}

/* Writes register `word` of a destination in the lanes of `mask`. */
static inline void write_result(Warp *warp, const Operand *result, unsigned word, uint32_t mask,
                                const Lanes *value)
{
    if (result->reg == RZ)
        return;
    if (result->kind == OPERAND_UREG) {
        warp->uregs[result->reg + word] = value->lane[__builtin_ctz(mask)];
        return;
    }
    Lanes *to = &warp->regs[result->reg + word];
    if (mask == ALL_LANES) {
        *to = *value;
        return;
    }
    EACH_LANE (i)
        to->lane[i] = mask >> i & 1 ? value->lane[i] : to->lane[i];
}

/* With its negation applied. */
static inline uint32_t read_predicate(const Warp *warp, const Operand *source)
{
    uint32_t lanes = (source->kind == OPERAND_UPRED ? warp->upreds : warp->preds)[source->reg];
    return source->negated ? ~lanes : lanes;
}

static inline void write_predicate(Warp *warp, const Operand *result, uint32_t mask, uint32_t lanes)
{
    if (result->reg == PT)
        return;
    if (result->kind == OPERAND_UPRED)
        warp->upreds[result->reg] = lanes & mask ? ALL_LANES : 0;
    else
        warp->preds[result->reg] = (warp->preds[result->reg] & ~mask) | (lanes & mask);
}

/* For atomics: a + b in the format of a REDG or ATOM spelling's word, or of its pair for F64. */
uint32_t atomic_add_f32(uint32_t a, uint32_t b, bool flush);
uint32_t atomic_add_halves(uint32_t a, uint32_t b, bool bf16);
uint64_t atomic_add_f64(uint64_t a, uint64_t b);
