/* Math functions return most of their Inf and NaN results as constants, and programs use constants
   as masks. What tells them apart is whether a number decides that the constant is taken. */
#include "tools/fp/probes/analysis.h"

enum {
    DEEPEST_CONDITION = 5
};

typedef struct {
    const FpAnalysis *analysis;
    bool *is_number;      /* by node: floating-point code makes or reads it */
    uint64_t arguments;   /* a mask of the words of constant bank 0 that such code reads */
    bool *follows_number; /* by block: a number decides a branch that leads or comes next to it */
} Conditions;

static uint64_t argument_bit(const Operand *operand, unsigned word)
{
    return operand && operand->kind == OPERAND_CONSTANT && !operand->bank
               ? (uint64_t)1 << (operand->value / 4 + word) % 64
               : 0;
}

static void mark_numbers(Conditions *c)
{
    const FpAnalysis *a = c->analysis;
    for (uint32_t i = 0; i < a->program->count; i++) {
        FpUse use = a->uses[i];
        c->is_number[i] |= use.operands && use.tag.source != FP_INTEGER;
        for (unsigned k = 0;
             c->is_number[i] && use.operands && k < fp_operand_count(use.tag.operation); k++) {
            unsigned word = use.tag.source == FP_F64;
            uint32_t node = fp_source(a, i, &use.operands[k], word).node;
            c->arguments |= argument_bit(&use.operands[k], word);
            if (node != NO_NODE)
                c->is_number[node] = true;
            if (node < a->program->count)
                c->arguments |=
                    argument_bit(insn_operand(&a->program->insns[node], OPERAND_CONSTANT), word);
        }
    }
}

static bool depends_on_number(const Conditions *c, uint32_t node, unsigned depth)
{
    const Program *program = c->analysis->program;
    const Insn *insn = node < program->count ? &program->insns[node] : NULL;
    const Operand *argument = insn ? insn_operand(insn, OPERAND_CONSTANT) : NULL;
    if (c->is_number[node] ||
        c->arguments & argument_bit(argument, argument && argument->width > 1))
        return true;
    SOURCES_EACH (source, &c->analysis->values, node) {
        if (depth && !(insn && fp_load_spaces(insn)) &&
            depends_on_number(c, source->node, depth - 1))
            return true;
    }
    return false;
}

/* False also for an instruction that reads no predicate. */
static bool number_decides(const Conditions *c, uint32_t index)
{
    SOURCES_EACH (source, &c->analysis->values, index) {
        if (fp_is_predicate(*source) && depends_on_number(c, source->node, DEEPEST_CONDITION))
            return true;
    }
    return false;
}

static void mark_blocks(Conditions *c)
{
    const Program *program = c->analysis->program;
    VEC_EACH (block, &program->blocks) {
        if (!block->reachable || !number_decides(c, block->end - 1))
            continue;
        c->follows_number[block - program->blocks.items] = true;
        VEC_EACH (next, &block->successors)
            c->follows_number[*next] = true;
    }
}

/* The high word in any format, or a pair of halves. */
static FpClass class_of(uint32_t bits)
{
    static const uint32_t infinities[] = {0x7f800000, 0x7ff00000, 0x7f807f80, 0x7c007c00,
                                          0x7c000000, 0x7f80,     0x7c00};
    static const uint32_t nans[] = {0x7fc00000, 0x7ff80000, 0x7fc07fc0, 0x7e007e00, 0x7fc0, 0x7e00};
    for (size_t i = 0; i < COUNT(infinities); i++)
        if ((bits & 0x7fff7fff) == infinities[i])
            return CLASS_INF;
    for (size_t i = 0; i < COUNT(nans); i++)
        if ((bits & 0x7fff7fff) == nans[i])
            return CLASS_NAN;
    return bits == INT32_MAX || bits == INT16_MAX ? CLASS_NAN : CLASS_FINITE;
}

/* Whether the constant can be its result. Other instructions compare with it, or mask by it. */
static bool may_give(const FpAnalysis *a, uint32_t index, FpClass class)
{
    const Insn *insn = &a->program->insns[index];
    const Operand *table = &insn->operands[5];
    if (insn->op == OP_LOP3) /* as in copysign */
        return class == CLASS_INF && table->kind == OPERAND_IMMEDIATE && table->value & 1 << 2;
    return a->uses[index].operands ? a->uses[index].tag.result : fp_moves_whole_words(insn);
}

void fp_find_constants(const FpAnalysis *a, FpRole *roles)
{
    const Program *program = a->program;
    Conditions c = {a, NEW(a->job, bool, a->values.count), 0,
                    NEW(a->job, bool, program->blocks.count)};
    mark_numbers(&c);
    mark_blocks(&c);
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        const Operand *given = insn_operand(insn, OPERAND_IMMEDIATE);
        uint32_t bits = given ? (uint32_t)highest_word(*given).value : 0;
        FpClass class = class_of(bits);
        if (!class || roles[i].internal || roles[i].transparent || roles[i].has_site ||
            !may_give(a, i, class))
            continue;
        bool selects = !is_true(insn->guard) || insn->op == OP_FSEL || insn->op == OP_SEL;
        roles[i].constant = class;
        roles[i].is_negative = bits >> 31 || bits >> 15 == 1;
        roles[i].is_double = bits << 1 >> 21 == 0x7ff && bits != INT32_MAX;
        /* Most masks are negative, so for those a branch nearby says too little. */
        bool is_chosen = number_decides(&c, i) || (c.follows_number[program->block_of[i]] &&
                                                   !(selects && roles[i].is_negative));
        roles[i].is_mask = class == CLASS_INF && !is_chosen;
    }
}
