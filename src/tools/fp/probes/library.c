/* Logarithms and f64 exponentials end by picking their Inf or NaN as a constant. Knowing them lets
   a finding give the function and its argument. */
#include "tools/fp/probes/finder.h"

#define F32_INF 0x7f800000U
#define F64_INF 0x7ff00000U
#define SIGN_BIT 0x80000000U

static bool is_number(const Operand *operand, uint32_t bits)
{
    return operand->kind == OPERAND_IMMEDIATE && highest_word(*operand).value == bits;
}

/* The multiplicand of x * Inf + Inf that is not the constant, or null for anything else. */
static const Operand *logarithm_operand(const Finder *finder, const Insn *insn)
{
    uint32_t infinity = insn && insn->op == OP_DFMA ? F64_INF : F32_INF;
    if (!insn || (insn->op != OP_FFMA && insn->op != OP_DFMA) ||
        !is_number(&insn->operands[3], infinity))
        return NULL;
    const Insn *first = defining(finder, (uint32_t)(insn - finder->program->insns), 1);
    const Operand *moved = first ? insn_moved_value(first) : NULL;
    return &insn->operands[moved && is_number(moved, infinity) ? 2 : 1];
}

/* A logarithm first scales up any x below the normal range, negative ones included. It ends with
   x * Inf + Inf for an x that is not positive and finite, then a select of -Inf for 0. In f32 the
   first of these is skipped for +0, so there the select is the pole's site. */
static void find_logarithm(const Finder *finder, uint32_t index)
{
    const Insn *insns = finder->program->insns, *select = &insns[index];
    const Insn *special = defining(finder, index, 1);
    if (special && !logarithm_operand(finder, special) &&
        (special->op == OP_FMUL || special->op == OP_FFMA)) /* a change of base or sign */
        special = defining(finder, (uint32_t)(special - insns), 1);
    const Operand *operand = logarithm_operand(finder, special);
    bool wide = operand && special->op == OP_DFMA;
    uint32_t infinity = wide ? F64_INF : F32_INF;
    if (!operand || !(is_number(&select->operands[2], infinity) ||
                      is_number(&select->operands[2], SIGN_BIT | infinity)))
        return;
    Site site = idiom_site(finder, (uint32_t)(special - insns), FP_LOG, operand, wide);
    const Insn *scaling = defining(finder, site.index, (unsigned)(operand - special->operands));
    Operand scale = wide ? f64(FP_LOG_SCALE_F64) : f32(FP_LOG_SCALE_F32);
    FpTag tag = {site.tag};
    tag.pole = wide;
    bool is_scaled = scaling && scaling->op == (wide ? OP_DMUL : OP_FMUL) &&
                     !is_true(scaling->guard) &&
                     is_number(&scaling->operands[2], (uint32_t)scale.value);
    if (is_scaled) {
        finder->roles[scaling - insns].internal = true;
        tag.operation = FP_SCALED_LOG;
    }
    /* A guarded instruction may have the line of the one before it, from any other function. */
    if (!is_true(special->guard))
        site.blamed = index;
    finder->roles[index].transparent = wide;
    site.tag = tag.bits;
    set_site(finder, site);
    if (wide || !is_true(select->guard))
        return;
    site = idiom_site(finder, index, FP_LOG, (Operand[]){imm(0)}, false);
    site.guard = negate(select->operands[3]);
    tag.operation = FP_LOG;
    tag.pole = true;
    site.tag = tag.bits;
    set_site(finder, site);
}

static const Block *block_at(const Finder *finder, uint32_t index)
{
    return &finder->program->blocks.items[finder->program->block_of[index]];
}

/* The exponentials of f64 leave their main path for a large |x|. There they add to x to pass on a
   NaN, and compare its high word with the limit from which the result is a constant. */
static void find_exponential(const Finder *finder, uint32_t index)
{
    const Insn *insns = finder->program->insns, *add = &insns[index];
    const Operand *x = &add->operands[1], *addend = &add->operands[2];
    if (!is_number(addend, F64_INF) && !(addend->kind == OPERAND_REG && addend->reg == x->reg))
        return;
    const Block *block = block_at(finder, index);
    bool selects_inf = is_number(addend, F64_INF);
    const Operand *limit = NULL;
    for (const Insn *insn = &insns[block->first]; insn < &insns[block->end]; insn++) {
        const Operand *operands = insn->operands;
        selects_inf |= insn->op == OP_FSEL && operand_is_zero(&operands[1]) &&
                       is_number(&operands[2], F64_INF);
        if (insn->op == OP_FSETP && operands[2].reg == x->reg + 1 && operands[2].absolute &&
            operands[3].kind == OPERAND_IMMEDIATE && insn_has(insn, "GEU"))
            limit = &operands[3];
    }
    if (!limit || !selects_inf)
        return;
    Site site = idiom_site(finder, index, FP_EXP, (Operand[]){*x, *limit}, true);
    site.examining = EXAMINE_ALWAYS;
    set_site(finder, site);
    for (uint32_t i = block->first; i < block->end; i++)
        finder->roles[i].transparent = true;
}

void fp_find_library_result(const Finder *finder, uint32_t index)
{
    const Insn *insn = &finder->program->insns[index];
    if (insn->op == OP_DADD)
        find_exponential(finder, index);
    if (insn->op == OP_FSEL)
        find_logarithm(finder, index);
}
