/* Which instructions can give birth to a NaN or an Inf. */
#include "tools/fp/fp.h"

/* Word `half` of an f64 operand, or all of an f32 one. */
static Operand word_of(const Operand *operand, bool wide, unsigned half)
{
    Operand word = *operand;
    word.negated = word.absolute = false;
    word.width = 1;
    if (!wide)
        return word;
    /* An immediate and the source of a 64H function are only a high word. */
    if (operand->kind == OPERAND_IMMEDIATE || operand->width == 1)
        return half ? word : reg(RZ);
    if (operand->kind == OPERAND_CONSTANT)
        word.value += 4 * (int64_t)half;
    else if (word.reg != RZ)
        word.reg += half;
    return word;
}

Site fp_site(const Program *program, uint32_t index, FpOperation operation, const Operand *operands,
             bool wide)
{
    const Insn *insn = &program->insns[index];
    const Operand *result = &insn->operands[0];
    FpTag tag = {.bits = 0};
    tag.operation = operation;
    tag.wide = wide;
    tag.flush = insn_has(insn, "FTZ");
    Site site = {.index = index, .guard = insn->guard, .watched = RZ};
    if (result->written && result->reg != RZ)
        site.watched = result->reg + result->width - 1;
    bool carries = operation <= FP_FMA && !insn_has(insn, "FMZ");
    for (unsigned i = 0; i < fp_operand_count(operation); i++) {
        tag.negated |= (unsigned)operands[i].negated << i;
        tag.absolute |= (unsigned)operands[i].absolute << i;
        for (unsigned half = 0; half <= wide; half++)
            site.inputs[site.input_count++] = word_of(&operands[i], wide, half);
        site.carried |= carries << (site.input_count - 1);
    }
    site.tag = tag.bits;
    return site;
}

static bool is_short_function(const Insn *insn)
{
    return insn->op == OP_MUFU && (insn_has(insn, "F16") || insn_has(insn, "BF16"));
}

/* FP_OPERATION_COUNT for an instruction that cannot give birth in f32 or f64. */
static FpOperation operation_of(const Insn *insn)
{
    switch (insn->op) {
    case OP_FADD:
    case OP_DADD: /* adding 0 is how the compiler changes a sign */
        return operand_is_zero(&insn->operands[1]) || operand_is_zero(&insn->operands[2])
                   ? FP_OPERATION_COUNT
                   : FP_ADD;
    case OP_FMUL:
    case OP_DMUL:
        return FP_MULTIPLY;
    case OP_FFMA:
    case OP_DFMA:
        return FP_FMA;
    case OP_MUFU:
        return is_short_function(insn) || insn_has(insn, "TANH") ? FP_OPERATION_COUNT : FP_FUNCTION;
    case OP_F2F:
        return insn->operands[0].width == 1 && insn_has(insn, "F64") && insn_has(insn, "F32")
                   ? FP_NARROW
                   : FP_OPERATION_COUNT;
    default:
        return FP_OPERATION_COUNT;
    }
}

static unsigned gap_of(const Insn *insn)
{
    switch (insn->op) {
    case OP_HADD2:
        return insn_has(insn, "F32") ? 0 : FP_GAP_SHORT_FORMATS;
    case OP_HFMA2: /* -RZ * RZ + constant is how the compiler loads one */
        return insn->operands[1].reg == RZ ? 0 : FP_GAP_SHORT_FORMATS;
    case OP_HMUL2:
        return FP_GAP_SHORT_FORMATS;
    case OP_F2FP:
        return insn_has(insn, "UNPACK_B") ? 0 : FP_GAP_SHORT_FORMATS;
    case OP_F2F:
    case OP_I2F:
    case OP_MUFU:
        return insn_has(insn, "F16") || insn_has(insn, "BF16") ? FP_GAP_SHORT_FORMATS : 0;
    case OP_HMMA:
    case OP_DMMA:
    case OP_HGMMA:
    case OP_QGMMA:
        return FP_GAP_MATRIX;
    case OP_ATOM:
    case OP_ATOMG:
    case OP_REDG:
    case OP_LDGMC:
    case OP_UBLKRED:
        return insn_has(insn, "RN") ? FP_GAP_ATOMICS : 0;
    case OP_UTMAREDG:
        return FP_GAP_ATOMICS;
    default:
        return 0;
    }
}

static bool has_pole(const Insn *insn)
{
    return insn->op == OP_MUFU && !insn_has(insn, "EX2");
}

unsigned fp_select(Job *job, const Program *program, Sites *sites)
{
    const FpRole *roles = fp_find_idioms(job, program);
    unsigned gaps = 0;
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        bool never_runs = insn->guard.reg == PT && insn->guard.negated;
        if (!program->blocks.items[program->block_of[i]].reachable || never_runs)
            continue;
        gaps |= gap_of(insn) | (roles[i].unexplained ? FP_GAP_CONSTANTS : 0);
        FpOperation operation = operation_of(insn);
        if (roles[i].has_site) {
            *VEC_ADD(job, sites) = roles[i].site;
        } else if (!roles[i].internal && operation != FP_OPERATION_COUNT &&
                   insn->operands[0].reg != RZ && !insn_has(insn, "SAT")) {
            bool wide = insn->pipe == PIPE_DOUBLE || operation == FP_NARROW ||
                        insn_has(insn, "RCP64H") || insn_has(insn, "RSQ64H");
            Site site = fp_site(program, i, operation, &insn->operands[1], wide);
            FpTag tag = {site.tag};
            tag.pole = has_pole(insn);
            site.tag = tag.bits;
            *VEC_ADD(job, sites) = site;
        }
    }
    return gaps;
}
