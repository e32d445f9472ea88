#include "tools/fp/probes/operations.h"

#include "base/hash.h"

const FpLayout fp_layouts[FP_FORMAT_COUNT] = {
    [FP_F32] = {"f32", 32, 8},       [FP_TF32] = {"tf32", 32, 8}, [FP_F64] = {"f64", 32, 11},
    [FP_F64_HIGH] = {"f64", 32, 11}, [FP_F16] = {"f16", 16, 5},   [FP_BF16] = {"bf16", 16, 8},
    [FP_E4M3] = {"e4m3", 8, 4},      [FP_E5M2] = {"e5m2", 8, 5},
};

unsigned fp_operand_count(FpOperation operation)
{
    switch (operation) {
    case FP_INF_CONSTANT:
    case FP_NAN_CONSTANT:
        return 0;
    case FP_ADD:
    case FP_MULTIPLY:
    case FP_PACK:
    case FP_EXTREME:
    case FP_DIVIDE:
    case FP_EXP:
    case FP_SELECT:
    case FP_COMPARE:
    case FP_TEST:
    case FP_TO_BYTES:
        return 2;
    case FP_FMA:
    case FP_EXTREME3:
        return 3;
    default:
        return 1;
    }
}

FpElement fp_element(FpTag tag, unsigned operand, unsigned element)
{
    bool is_result = operand == FP_RESULT;
    FpPick pick = is_result ? FP_PICK_ALL : fp_pick(tag, operand);
    FpFormat format = is_result ? tag.result : pick == FP_PICK_F32 ? FP_F32 : tag.source;
    if (format >= FP_FORMAT_COUNT || (tag.operation == FP_PACK && operand == element))
        return (FpElement){FP_NO_FORMAT};
    unsigned bits = fp_layouts[format].bits;
    if (pick != FP_PICK_ALL)
        element = (pick == FP_PICK_HIGH ? 16 / MAX(bits, 8) : 0) + (bits == 8 ? element : 0);
    return (FpElement){format, format == FP_F64 ? 2 * operand + 1 : operand, element * bits % 32};
}

unsigned fp_histogram_start(FpFormat format)
{
    unsigned start = 0;
    for (FpFormat before = 0; before < (format == FP_F64_HIGH ? FP_F64 : format); before++)
        if (fp_layouts[before].name && before != FP_F64_HIGH)
            start += 1 + (1U << fp_layouts[before].exponent_bits);
    return start;
}

/* The formats that a spelling names, in order. */
static unsigned named_formats(const Insn *insn, FpFormat formats[2])
{
    static const char *const names[FP_FORMAT_COUNT] = {
        [FP_F32] = "F32",   [FP_TF32] = "TF32", [FP_F64] = "F64",   [FP_F16] = "F16",
        [FP_BF16] = "BF16", [FP_E4M3] = "E4M3", [FP_E5M2] = "E5M2",
    };
    char spelling[INSN_TEXT_SIZE], *rest = spelling;
    insn_spelling(insn, spelling);
    unsigned count = 0;
    formats[0] = formats[1] = FP_F32;
    for (const char *part; (part = strsep(&rest, ".")) && count < 2;)
        for (FpFormat format = 0; format < FP_FORMAT_COUNT; format++)
            if (names[format] && !strncmp(part, names[format], strlen(names[format])))
                formats[count++] = format;
    return count;
}

static FpUse use_of(const Operand *operands, FpOperation operation, FpFormat source,
                    FpFormat result, unsigned elements)
{
    FpUse use = {{.bits = 0}, operands};
    use.tag.operation = operation;
    use.tag.source = source;
    use.tag.result = result;
    use.tag.last_element = elements - 1;
    return use;
}

/* An operand of one half says only whether that is the high one. */
static FpUse one_operand(const Operand *operand, FpOperation operation, FpFormat source,
                         FpFormat result, unsigned elements)
{
    FpUse use = use_of(operand, operation, source, result, elements);
    if (fp_layouts[source].bits * elements == 16)
        use.tag.picks = operand->suffix ? FP_PICK_HIGH : FP_PICK_LOW;
    return use;
}

/* Adding 0 is how the compiler changes a sign. */
static FpUse sum(const Insn *insn, FpFormat format)
{
    const Operand *operands = &insn->operands[1];
    bool has_zero = operand_is_zero(&operands[0]) || operand_is_zero(&operands[1]);
    if (!has_zero || insn_has(insn, "SAT"))
        return use_of(operands, FP_ADD, format, format, 1);
    return use_of(&operands[operand_is_zero(operands)], FP_WIDEN, format, format, 1);
}

static bool is_infinite(const Operand *operand, FpFormat format)
{
    FpLayout layout = fp_layouts[format];
    uint32_t exponent = (uint32_t)operand->value << (33 - layout.bits);
    return operand->kind == OPERAND_IMMEDIATE && exponent == ~0U << (32 - layout.exponent_bits);
}

static FpUse comparison(const Insn *insn, const Operand *operands, FpFormat format)
{
    bool with_itself = operands[1].kind == OPERAND_REG && operands[0].reg == operands[1].reg &&
                       operands[0].suffix == operands[1].suffix;
    bool is_test = with_itself || is_infinite(&operands[1], format) || insn_has(insn, "NAN") ||
                   insn_has(insn, "NUM");
    return use_of(operands, is_test ? FP_TEST : FP_COMPARE, format, FP_NO_FORMAT, 1);
}

static FpUse use_of_halves(const Insn *insn)
{
    const Operand *operands = &insn->operands[1];
    FpFormat format = insn_has(insn, "BF16_V2") ? FP_BF16 : FP_F16;
    bool widens = insn_has(insn, "F32") && insn->op != OP_HFMA2;
    FpUse use;
    if (insn->op == OP_HSET2 || insn->op == OP_HSETP2)
        use = comparison(insn, operands + (insn->op == OP_HSETP2), format);
    else if (insn->op == OP_HADD2 && widens &&
             (operand_is_zero(operands) || operand_is_zero(operands + 1)))
        use = use_of(operands + operand_is_zero(operands), FP_WIDEN, format, FP_F32, 1);
    else if (insn->op == OP_HFMA2 && operand_is_zero(operands)) /* it loads a constant */
        return (FpUse){0};
    else
        use = use_of(operands,
                     insn->op == OP_HADD2    ? FP_ADD
                     : insn->op == OP_HMUL2  ? FP_MULTIPLY
                     : insn->op == OP_HFMA2  ? FP_FMA
                     : insn->op == OP_HMNMX2 ? FP_EXTREME
                                             : FP_EXTREME3,
                     format, widens ? FP_F32 : format, 1);
    use.tag.last_element = use.tag.result != FP_F32;
    for (unsigned i = 0; i < fp_operand_count(use.tag.operation); i++)
        use.tag.picks |= (use.operands[i].suffix & 3U) << 2 * i;
    return use;
}

static FpUse conversion(const Insn *insn)
{
    const Operand *operands = &insn->operands[1];
    FpFormat formats[2];
    unsigned named = named_formats(insn, formats);
    FpFormat first = formats[0], second = formats[1];
    /* Before Ada, a packing names neither f32 nor f16. */
    if (insn->op == OP_F2FP && !named)
        first = FP_F16;
    /* Formats without Inf or NaN, and scales, take in and give out what a byte would. */
    if (insn_has(insn, "E2M1") || insn_has(insn, "E3M2") || insn_has(insn, "E8"))
        return insn_has(insn, "UNPACK_B") ? use_of(operands, FP_WIDEN, FP_INTEGER, first, 1)
                                          : use_of(operands, FP_TO_BYTES, FP_F32, FP_NO_FORMAT, 1);
    if (insn->op == OP_F2I)
        return one_operand(operands, FP_TO_INTEGER, first, FP_NO_FORMAT, 1);
    if (insn->op == OP_FRND)
        return one_operand(operands, FP_WIDEN, first, first, 1);
    if (insn->op == OP_I2F || insn->op == OP_I2FP)
        return use_of(operands, first == FP_F16 ? FP_NARROW : FP_WIDEN, FP_INTEGER, first, 1);
    if (insn_has(insn, "PACK_AB") || insn_has(insn, "PACK_AB_MERGE_C"))
        return use_of(operands, FP_PACK, second, first, 2);
    bool widens = first == FP_F64 || (first == FP_F32 && second != FP_F64) ||
                  (fp_layouts[second].bits == 8 && !insn_has(insn, "RELU"));
    unsigned elements = fp_layouts[first].bits == 8 || fp_layouts[second].bits == 8 ? 2 : 1;
    return one_operand(operands, widens ? FP_WIDEN : FP_NARROW, second, first, elements);
}

static FpUse function(const Insn *insn)
{
    FpFormat formats[2];
    named_formats(insn, formats);
    if (insn_has(insn, "RCP64H") || insn_has(insn, "RSQ64H"))
        formats[0] = FP_F64_HIGH;
    FpUse use = one_operand(&insn->operands[1], FP_FUNCTION, formats[0], formats[0], 1);
    use.tag.exponential = insn_has(insn, "EX2");
    use.tag.pole = !use.tag.exponential;
    return use;
}

FpUse fp_use(const Insn *insn)
{
    const Operand *operands = &insn->operands[1];
    FpFormat format = insn->pipe == PIPE_DOUBLE ? FP_F64 : FP_F32;
    switch (insn->op) {
    case OP_FADD:
    case OP_DADD:
        return sum(insn, format);
    case OP_FADD2:
        return use_of(operands, FP_ADD, format, format, 1);
    case OP_FMUL2:
    case OP_FMUL:
    case OP_DMUL:
        return use_of(operands, FP_MULTIPLY, format, format, 1);
    case OP_FFMA2:
    case OP_FFMA:
    case OP_DFMA:
        return use_of(operands, FP_FMA, format, format, 1);
    case OP_FMNMX:
        return use_of(operands, FP_EXTREME, format, format, 1);
    case OP_FMNMX3:
        return use_of(operands, FP_EXTREME3, format, format, 1);
    case OP_FSET:
        return comparison(insn, operands, format);
    case OP_FSETP:
    case OP_DSETP:
        return comparison(insn, operands + 1, format);
    case OP_F2IP:
        return use_of(operands, FP_TO_BYTES, FP_F32, FP_NO_FORMAT, 1);
    case OP_MUFU:
        return function(insn);
    case OP_HADD2:
    case OP_HMUL2:
    case OP_HFMA2:
    case OP_HMNMX2:
    case OP_VHMNMX:
    case OP_HSET2:
    case OP_HSETP2:
        return use_of_halves(insn);
    case OP_F2F:
    case OP_F2FP:
    case OP_F2I:
    case OP_FRND:
    case OP_I2F:
    case OP_I2FP:
        return conversion(insn);
    default:
        return (FpUse){0};
    }
}

bool fp_carries(FpTag tag, const Insn *insn)
{
    bool is_plain = tag.operation <= FP_PACK && tag.operation != FP_FUNCTION;
    return is_plain && !insn_has(insn, "SAT") && !insn_has(insn, "FMZ") &&
           !insn_has(insn, "RELU") && !insn_has(insn, "SATFINITE");
}

FpFormat fp_matrix_format(const Insn *insn)
{
    FpFormat formats[2];
    if (insn->op != OP_HMMA && insn->op != OP_HGMMA && insn->op != OP_QGMMA &&
        insn->op != OP_QMMA && insn->op != OP_OMMA)
        return insn->op == OP_DMMA ? FP_F64 : FP_NO_FORMAT;
    named_formats(insn, formats);
    return formats[0];
}

FpFormat fp_factor_format(const Insn *insn)
{
    FpFormat formats[2];
    return insn->op == OP_DMMA ? FP_F64 : named_formats(insn, formats) > 1 ? formats[1] : FP_F16;
}

FpFormat fp_atomic_format(const Insn *insn)
{
    FpFormat formats[2];
    bool is_atomic = insn->op == OP_ATOM || insn->op == OP_ATOMG || insn->op == OP_REDG;
    return is_atomic && named_formats(insn, formats) ? formats[0] : FP_NO_FORMAT;
}

unsigned fp_load_spaces(const Insn *insn)
{
    switch (insn->op) {
    case OP_LDG:
    case OP_ATOMG:
    case OP_LDGMC:
    case OP_TEX:
    case OP_TLD:
    case OP_TLD4:
    case OP_SULD:
        return FP_GLOBAL;
    case OP_LDC:
        return insn->operands[1].bank == 3 ? FP_GLOBAL : 0; /* the program's __constant__ data */
    case OP_LD:
    case OP_ATOM:
        return FP_GLOBAL | FP_SHARED | FP_LOCAL;
    case OP_LDS:
    case OP_LDSM:
    case OP_ATOMS:
        return FP_SHARED;
    default:
        return insn->op == OP_LDL ? FP_LOCAL : 0;
    }
}

unsigned fp_store_spaces(const Insn *insn)
{
    switch (insn->op) {
    case OP_STG:
    case OP_ATOMG:
    case OP_REDG:
    case OP_SUST:
        return FP_GLOBAL;
    case OP_ST:
    case OP_ATOM:
        return FP_GLOBAL | FP_SHARED | FP_LOCAL;
    case OP_STS:
    case OP_STSM:
    case OP_STTM:
    case OP_STAS:
    case OP_ATOMS:
        return insn_has(insn, "POPC") ? 0 : FP_SHARED;
    default:
        return insn->op == OP_STL ? FP_LOCAL : 0;
    }
}

static bool copies_in_bulk(const Insn *insn, const char *spaces)
{
    char spelling[INSN_TEXT_SIZE] = "";
    if (insn->op == OP_UBLKCP || insn->op == OP_UBLKRED)
        insn_spelling(insn, spelling);
    return strstr(spelling, spaces);
}

bool fp_is_bulk_store(const Insn *insn)
{
    return insn->op == OP_UTMASTG || insn->op == OP_UTMAREDG || copies_in_bulk(insn, ".G.S");
}

bool fp_loads_into_shared(const Insn *insn)
{
    return insn->op == OP_LDGSTS || insn->op == OP_UTMALDG || copies_in_bulk(insn, ".S.G");
}

/* An HFMA2 that is no use loads a constant. */
bool fp_moves_whole_words(const Insn *insn)
{
    return insn_moved_value(insn) || insn->op == OP_SEL || insn->op == OP_FSEL ||
           insn->op == OP_R2UR || insn->op == OP_USEL || insn->op == OP_MOVM ||
           insn->op == OP_SHFL || insn->op == OP_LDC || insn->op == OP_ULDC || insn->op == OP_HFMA2;
}

/* Word `half` of an f64 operand, or all of another. */
static Operand word_of(const Operand *operand, bool wide, unsigned half)
{
    Operand word = *operand;
    word.negated = word.absolute = word.written = false;
    word.suffix = 0;
    word.width = 1;
    if (!wide)
        return word;
    /* An immediate is only a high word. */
    if (operand->kind == OPERAND_IMMEDIATE || operand->width == 1)
        return half ? word : reg(RZ);
    if (operand->kind == OPERAND_CONSTANT)
        word.value += 4 * (int64_t)half;
    else if (word.reg != RZ)
        word.reg += half;
    return word;
}

/* The modifiers and selectors with which the routine runs the instruction again. */
static uint64_t shape_of(const Insn *insn)
{
    uint64_t shape = hash_bytes(insn->modifiers, sizeof insn->modifiers, (uintptr_t)insn->form);
    const Operand *choice = insn_operand(insn, insn->guard.kind);
    return 2 * shape + (choice && choice->negated);
}

Site fp_site(const Program *program, uint32_t index, FpTag tag, const Operand *operands)
{
    const Insn *insn = &program->insns[index];
    const Operand *result = &insn->operands[0];
    bool is_register = result->kind == OPERAND_REG || result->kind == OPERAND_UREG;
    bool wide = tag.source == FP_F64, carries = fp_carries(tag, insn);
    Site site = {.index = index, .guard = insn->guard, .blamed = index, .shape = shape_of(insn)};
    tag.flush |= insn_has(insn, "FTZ");
    bool gives_birth = tag.operation <= FP_EXP && tag.operation != FP_EXTREME &&
                       tag.operation != FP_EXTREME3 && fp_layouts[tag.result].bits > 8;
    if (gives_birth && is_register && result->written && result->reg != RZ) {
        site.result = (uint16_t)(id_of_register(result) + result->width - 1);
        site.watched = 1 << WATCHED_RESULT;
    }
    for (unsigned i = 0; i < fp_operand_count(tag.operation); i++) {
        tag.negated |= (unsigned)operands[i].negated << i;
        tag.absolute |= (unsigned)operands[i].absolute << i;
        for (unsigned half = 0; half <= wide; half++)
            site.inputs[site.input_count++] = word_of(&operands[i], wide, half);
        if (tag.source == FP_INTEGER)
            continue;
        uint8_t high = (uint8_t)(1U << (site.input_count - 1));
        site.watched |= carries ? 0 : high;
        site.carried |= fp_pick(tag, i) < FP_PICK_LOW ? high : 0;
    }
    site.tag = tag.bits;
    return site;
}
