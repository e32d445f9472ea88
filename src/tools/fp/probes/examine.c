/* The routine that sorts out what happened at a site. A value is born where a result is NaN and no
   operand is, or where it is Inf and all operands are finite. */
#include "tools/fp/probes/probes.h"

#include <math.h>

#define NAN_WORD 0x7fffffffU

typedef struct {
    const Routine *routine;
    Emitter *e;
    FpTag tag;
    bool wide;
    Operand found, outcomes;
    Operand result;      /* its highest word */
    Operand operands[3]; /* with their signs */
    Operand seen, temporary, result_class, spare;
} Examination;

static Operand input(const Examination *x, unsigned number)
{
    return reg(frame_input(x->routine->frame, number));
}

static Operand number(const Examination *x, double value)
{
    return x->wide ? f64(value) : f32((float)value);
}

/* found = (a `test` b), joined to `previous` as `test` says. */
static void compare(const Examination *x, const char *test, Operand a, Operand b, Operand previous)
{
    bool flush = x->tag.flush && x->tag.operation >= FP_DIVIDE && !x->wide;
    size_t length = strcspn(test, ".");
    EMIT(x->e,
         job_format(x->e->assembly->job, "%cSETP.%.*s%s%s", x->wide ? 'D' : 'F', (int)length, test,
                    flush ? ".FTZ" : "", test[length] ? test + length : ".AND"),
         x->found, pred(PT), a, b, previous);
}

static void compare_words(const Examination *x, const char *spelling, Operand a, Operand b,
                          Operand previous)
{
    EMIT(x->e, spelling, x->found, pred(PT), a, b, previous);
}

static void give(const Examination *x, Operand result)
{
    EMIT_IF(x->e, x->found, "MOV", x->result, result);
}

static void mark(const Examination *x, uint32_t outcome)
{
    EMIT_IF(x->e, x->found, "LOP3.LUT", x->outcomes, x->outcomes, imm(outcome), reg(RZ),
            imm(LUT_A | LUT_B), negate(pred(PT)));
}

/* The result */

/* The instruction runs again, on the saved operands. */
static void run_again(const Examination *x, const Insn *given)
{
    const Insn plain = insn_is_packed(given) ? insn_half(x->e->assembly->program->arch, given, 0)
                                             : *given,
               *insn = &plain;
    unsigned count = fp_operand_count(x->tag.operation);
    Operand operands[MAX_OPERANDS] = {x->tag.result == FP_F64 ? reg(x->routine->frame->result)
                                                              : x->result};
    for (unsigned i = 1; i < insn->operand_count; i++) {
        Operand own = insn->operands[i];
        operands[i] = i <= count                     ? x->operands[i - 1]
                      : own.kind == insn->guard.kind ? pred(PT)
                                                     : reg(RZ);
        operands[i].suffix = i <= count ? own.suffix : 0;
        operands[i].negated |= i > count && own.negated;
    }
    char spelling[INSN_TEXT_SIZE];
    insn_spelling(insn, spelling);
    emit_spelled(x->e, pred(PT), spelling, operands, insn->operand_count);
}

/* Of the sequences, only the class of the result is worked out. */

static void scale(const Examination *x, Operand value, double first, double second)
{
    const char *multiply = x->wide ? "DMUL" : x->tag.flush ? "FMUL.FTZ" : "FMUL";
    EMIT(x->e, multiply, x->seen, value, number(x, first));
    EMIT(x->e, multiply, x->seen, x->seen, number(x, second));
}

/* a / b is not finite exactly when |a| >= |b| * 2^128, or 2^1024 in f64. */
static void judge_division(const Examination *x)
{
    Operand a = absolute(x->operands[0]), b = absolute(x->operands[1]);
    double half_range = x->wide ? 0x1p512 : 0x1p64;
    EMIT(x->e, "MOV", x->result, reg(RZ));
    if (settings_of(x->routine)->kinds & KIND_SUBNORMAL && !x->tag.flush) {
        scale(x, a, half_range, half_range / 4);
        compare(x, "LT", x->seen, b, pred(PT));
        scale(x, x->seen, 1, x->wide ? 0x1p53 : 0x1p24);
        compare(x, "GT", x->seen, b, x->found);
        give(x, imm(1));
    }
    scale(x, b, half_range, half_range);
    compare(x, "GE", a, x->seen, pred(PT));
    give(x, number(x, INFINITY));
    compare(x, "EQ", a, b, x->found);
    compare(x, "NAN.OR", a, b, x->found);
    give(x, imm(NAN_WORD));
}

/* Roots and logarithms give NaN below 0, and some have a pole at 0. */
static void judge_domain(const Examination *x)
{
    bool is_reciprocal = x->tag.operation == FP_RSQRT;
    EMIT(x->e, "MOV", x->result, reg(RZ));
    compare(x, "EQ", x->operands[0], is_reciprocal ? reg(RZ) : number(x, INFINITY), pred(PT));
    give(x, number(x, INFINITY));
    if (x->tag.pole) {
        compare(x, "EQ", x->operands[0], reg(RZ), pred(PT));
        give(x, number(x, -INFINITY));
    }
    compare(x, "LTU", x->operands[0], reg(RZ), pred(PT));
    give(x, imm(NAN_WORD));
}

static void judge_exponential(const Examination *x)
{
    EMIT(x->e, "MOV", x->result, reg(RZ));
    compare(x, "GE", x->operands[0], x->operands[1], pred(PT));
    give(x, number(x, INFINITY));
    compare(x, "NAN", x->operands[0], x->operands[0], pred(PT));
    give(x, imm(NAN_WORD));
}

/* An Inf or NaN in a sum stays there, so reading it back after the atomic shows what it did. */
static void read_sum(const Examination *x)
{
    Operand pointer = input(x, FP_ADDRESS_INPUT);
    compare_words(x, "ISETP.NE.AND", input(x, FP_ADDRESS_INPUT + 1), reg(RZ), pred(PT));
    compare_words(x, "ISETP.GE.AND", reg(x->routine->frame->site), reg(RZ), x->found);
    EMIT(x->e, "MOV", x->result, input(x, 0));
    EMIT(x->e, "IMAD.WIDE", x->seen, input(x, FP_OFFSET_INPUT), imm(1), pointer);
    EMIT_IF(x->e, x->found, "LDG.E.STRONG.GPU", x->result, address(x->seen.reg, 0));
}

static void find_result(const Examination *x, const Insn *insn)
{
    FpOperation operation = x->tag.operation;
    if (operation < FP_DIVIDE) {
        run_again(x, insn);
    } else if (operation == FP_DIVIDE) {
        judge_division(x);
    } else if (operation < FP_EXP) {
        judge_domain(x);
    } else if (operation == FP_EXP) {
        judge_exponential(x);
    } else if (operation == FP_SELECT) {
        compare_words(x, "ISETP.NE.AND", input(x, 2), reg(RZ), pred(PT));
        EMIT(x->e, "SEL", x->result, input(x, 0), input(x, 1), x->found);
    } else if (operation == FP_ATOMIC) {
        read_sum(x);
    } else {
        EMIT(x->e, "MOV", x->result, input(x, 0));
    }
}

/* Classes */

typedef struct {
    Operand word;
    FpElement element;
    uint32_t magnitude, exponent, least_normal; /* as masks of the word */
} Number;

/* Its `magnitude` is 0 if there is none. */
static Number number_of(const Examination *x, unsigned operand, unsigned element)
{
    FpElement at = fp_element(x->tag, operand, element);
    FpLayout layout = fp_layouts[at.format];
    if (!layout.bits)
        return (Number){0};
    uint32_t sign = 1U << (at.shift + layout.bits - 1), least_normal = sign >> layout.exponent_bits;
    return (Number){operand == FP_RESULT ? x->result : input(x, at.word), at,
                    sign - (1U << at.shift), sign - least_normal, least_normal};
}

static void take_magnitude(const Examination *x, Operand destination, Number n)
{
    emit_logic(x->e, destination, n.word, imm(n.magnitude), reg(RZ), LUT_A & LUT_B);
}

/* The FpClass is how far the magnitude lies above the largest finite one, up to 2. */
static void classify(const Examination *x, Operand destination, Number n)
{
    bool has_inf = n.element.format != FP_E4M3;
    take_magnitude(x, destination, n);
    if (has_inf)
        EMIT(x->e, "VIMNMX.U32", destination, destination, imm(n.exponent + 1), pred(PT));
    EMIT(x->e, "VIADDMNMX", destination, destination, imm(1 - (has_inf ? n.exponent : n.magnitude)),
         reg(RZ), negate(pred(PT)));
    if (!has_inf)
        EMIT(x->e, "IADD3", destination, destination, destination, reg(RZ));
}

static void classify_operands(const Examination *x, unsigned element)
{
    Operand so_far = reg(RZ);
    for (unsigned k = 0; k < fp_operand_count(x->tag.operation); k++) {
        Number n = number_of(x, k, element);
        if (!n.magnitude)
            continue;
        classify(x, x->temporary, n);
        EMIT(x->e, "IMAD", x->seen, x->temporary, imm(fp_outcome(k, CLASS_INF, CLASS_FINITE)),
             so_far);
        so_far = x->seen;
    }
    if (operand_is_zero(&so_far))
        EMIT(x->e, "MOV", x->seen, reg(RZ));
}

static void find_births(const Examination *x)
{
    bool is_pole = x->tag.pole || x->tag.operation == FP_RSQRT;
    emit_has_any(x->e, x->found, x->seen, fp_any_operand(CLASS_NAN, CLASS_FINITE));
    compare_words(x, "ISETP.EQ.AND", x->result_class, imm(CLASS_NAN), negate(x->found));
    mark(x, fp_birth(FP_BORN_NAN));
    compare_words(x, "ISETP.EQ.AND", x->seen, reg(RZ), pred(PT));
    compare_words(x, "ISETP.EQ.AND", x->result_class, imm(CLASS_INF), x->found);
    mark(x, fp_birth(is_pole ? FP_BORN_DIV0 : FP_BORN_INF));
    if (x->tag.operation != FP_DIVIDE)
        return;
    compare(x, "EQ", x->operands[1], reg(RZ), x->found);
    EMIT_IF(x->e, x->found, "IADD3", x->outcomes, x->outcomes,
            imm(fp_birth(FP_BORN_DIV0) - fp_birth(FP_BORN_INF)), reg(RZ));
}

/* The magnitude, with a bit from the low word of an f64 that has one set. */
static void take_whole_magnitude(const Examination *x, Number n)
{
    take_magnitude(x, x->temporary, n);
    bool has_low =
        n.element.format == FP_F64 && (n.word.reg != x->result.reg || x->tag.operation < FP_DIVIDE);
    if (!has_low)
        return;
    EMIT(x->e, "VIMNMX.U32", x->spare, reg(n.word.reg - 1U), imm(1), pred(PT));
    emit_logic(x->e, x->temporary, x->temporary, x->spare, reg(RZ), LUT_A | LUT_B);
}

static void ask_if_subnormal(const Examination *x, const char *test, Number n, Operand previous)
{
    take_whole_magnitude(x, n);
    EMIT(x->e, "IADD3", x->temporary, x->temporary, imm(UINT32_MAX), reg(RZ));
    compare_words(x, test, x->temporary, imm(n.least_normal - 1), previous);
}

/* It is sent where the kernel first computes one, where it ends, and where it is stored. */
static void find_subnormal(const Examination *x, unsigned element)
{
    bool is_operation = !fp_is_boundary(x->tag.operation);
    Number result = number_of(x, is_operation ? FP_RESULT : 0, element);
    for (unsigned ends = 0; result.magnitude && ends <= is_operation; ends++) {
        Operand any = negate(pred(PT));
        for (unsigned k = 0; is_operation && k < fp_operand_count(x->tag.operation); k++) {
            Number n = number_of(x, k, element);
            if (!n.magnitude || x->tag.given >> k & 1)
                continue;
            ask_if_subnormal(x, "ISETP.LT.U32.OR", n, any);
            any = x->found;
        }
        ask_if_subnormal(x, ends ? "ISETP.GE.U32.AND" : "ISETP.LT.U32.AND", result,
                         ends ? any : negate(any));
        mark(x, ends ? FP_SUBNORMAL_ENDS : fp_birth(FP_BORN_SUBNORMAL));
    }
}

/* One lane for each exponent adds the warp's share. */
static void count_exponent(const Examination *x, Number n)
{
    Operand bin = x->result_class, pointer = reg(x->routine->frame->address);
    take_whole_magnitude(x, n);
    compare_words(x, "ISETP.NE.AND", x->temporary, reg(RZ), pred(PT));
    EMIT(x->e, "SHF.R.U32.HI", bin, reg(RZ), imm((uint32_t)__builtin_ctz(n.least_normal)),
         x->temporary);
    EMIT_IF(x->e, x->found, "IADD3", bin, bin, imm(1), reg(RZ));
    compare_words(x, "ISETP.GE.AND", reg(x->routine->frame->site), reg(RZ), pred(PT));
    EMIT(x->e, "SEL", x->spare, bin, imm(UINT32_MAX), x->found);
    LOAD_PARAMETER(x->routine, x->seen, state);
    EMIT(x->e, "MATCH.ANY", x->spare, x->spare);
    EMIT(x->e, "IMAD.WIDE.U32", x->seen, bin, imm(sizeof(uint64_t)), x->seen);
    EMIT(x->e, "S2R", bin, special(SR_LTMASK));
    emit_logic(x->e, bin, bin, x->spare, reg(RZ), LUT_A & LUT_B);
    compare_words(x, "ISETP.EQ.AND", bin, reg(RZ), x->found);
    EMIT(x->e, "POPC", pointer, x->spare);
    EMIT(x->e, "MOV", x->spare, reg(RZ));
    EMIT_IF(x->e, x->found, "ATOMG.E.ADD.64.STRONG.GPU", pred(PT), pointer,
            address(x->seen.reg,
                    FP_HISTOGRAM_OFFSET + 8 * (int64_t)fp_histogram_start(n.element.format)),
            pointer);
}

static void examine_element(const Examination *x, unsigned element)
{
    FpOperation operation = x->tag.operation;
    const FpSettings *settings = x->routine->settings;
    Number result = number_of(x, FP_RESULT, element);
    bool is_extreme = operation == FP_EXTREME || operation == FP_EXTREME3;
    classify_operands(x, element);

    if (result.magnitude) {
        classify(x, x->result_class, result);
        EMIT(x->e, "IMAD", x->temporary, x->result_class, imm(6), reg(RZ));
        EMIT(x->e, "SHF.L.U32", x->temporary, x->seen, x->temporary, reg(RZ));
    }
    emit_logic(x->e, x->outcomes, x->outcomes, result.magnitude ? x->temporary : x->seen, reg(RZ),
               LUT_A | LUT_B);
    if (result.magnitude && !is_extreme && operation != FP_SELECT)
        find_births(x);
    if (operation == FP_MATRIX) { /* the launcher knows whether it was loaded instead */
        Number n = number_of(x, 0, element);
        /* Among masks, only a positive Inf can be told from them. */
        emit_has_any(x->e, x->found, n.word, x->tag.masked ? n.exponent + n.least_normal : 0);
        compare_words(x, "ISETP.EQ.AND", x->seen, imm(CLASS_INF), negate(x->found));
        mark(x, fp_birth(FP_BORN_INF));
    }
    if (settings->kinds & KIND_SUBNORMAL && fp_sees_subnormals(x->tag))
        find_subnormal(x, element);
    if (settings->histogram && (operation <= FP_PACK || operation == FP_MATRIX))
        count_exponent(x, operation == FP_MATRIX ? number_of(x, 0, element) : result);
}

/* Losses */

/* Adds the number of lanes that have `found` to a field of the outcomes. Their mask stays in
   `spare`. */
static void count_lanes(const Examination *x, unsigned shift)
{
    EMIT(x->e, "VOTE.ANY", x->spare, pred(PT), x->found);
    EMIT(x->e, "POPC", x->temporary, x->spare);
    EMIT(x->e, "IMAD", x->outcomes, x->temporary, imm(1U << shift), x->outcomes);
}

/* An operand of 0 loses nothing, and is often padding. */
static void count_nonzero(const Examination *x, unsigned element)
{
    for (unsigned k = 0; k < MIN(fp_operand_count(x->tag.operation), 2); k++) {
        Number n = number_of(x, k, element);
        if (!n.magnitude)
            continue;
        take_whole_magnitude(x, n);
        compare_words(x, "ISETP.NE.AND", x->temporary, reg(RZ), x->found);
    }
    count_lanes(x, 0);
}

static void find_underflow(const Examination *x, unsigned element)
{
    take_whole_magnitude(x, number_of(x, FP_RESULT, element));
    compare_words(x, "ISETP.EQ.AND", x->temporary, reg(RZ), x->found);
}

static void find_saturation(const Examination *x, unsigned element)
{
    Number n = number_of(x, x->tag.operation == FP_PACK ? !element : 0, element);
    int exponent;
    double fraction = 2 * frexp(fp_saturating(x->tag.result), &exponent) - 1;
    uint32_t bias = (1U << fp_layouts[n.element.format].exponent_bits) / 2 - 1;
    uint32_t least = (uint32_t)((bias + (uint32_t)exponent - 1 + fraction) * n.least_normal);
    take_magnitude(x, x->temporary, n);
    compare_words(x, "ISETP.GE.U32.AND", x->temporary, imm(least), x->found);
    compare_words(x, "ISETP.LE.U32.AND", x->temporary, imm(n.exponent), x->found);
}

static void examine_loss(Examination *x, const Insn *insn)
{
    x->tag = fp_losing_operation(x->tag);
    if (!x->tag.pole)
        run_again(x, insn);
    EMIT(x->e, "MOV", x->outcomes, reg(RZ));
    EMIT(x->e, "MOV", x->seen, reg(RZ));
    for (unsigned element = 0; element <= x->tag.last_element; element++) {
        compare_words(x, "ISETP.GE.AND", reg(x->routine->frame->site), reg(RZ), pred(PT));
        count_nonzero(x, element);
        (x->tag.pole ? find_saturation : find_underflow)(x, element);
        count_lanes(x, FP_LOST_SHIFT);
        emit_logic(x->e, x->seen, x->seen, x->spare, reg(RZ), LUT_A | LUT_B);
    }
    fp_emit_count_losses(x->routine);
}

/* One Inf or NaN brings a whole group of sites here. */
static void return_if_finite(const Examination *x)
{
    Operand result = x->wide ? reg(x->routine->frame->result) : x->result;
    compare(x, "GEU", absolute(result), number(x, INFINITY), pred(PT));
    emit_return_if_none(x->routine);
}

/* Lanes whose generic address leads to shared or local memory stop counting. */
static void keep_global_lanes(const Examination *x)
{
    Operand site = reg(x->routine->frame->site);
    EMIT(x->e, "QSPC.E.G", x->found, reg(RZ), address(input(x, FP_ADDRESS_INPUT).reg, 0));
    EMIT(x->e, "SEL", site, site, imm(UINT32_MAX), x->found);
}

void fp_emit_examine(const Routine *routine, const Site *site, const Insn *insn)
{
    const Frame *frame = routine->frame;
    Examination x = {routine,
                     routine->e,
                     {site->tag},
                     .found = pred(frame->predicate),
                     .outcomes = reg(frame->site + 1U),
                     .result = reg(frame->result + 1U),
                     .seen = reg(frame->value),
                     .temporary = reg(frame->value + 1U),
                     .result_class = reg(frame->address),
                     .spare = reg(frame->address + 1U)};
    x.wide = x.tag.source == FP_F64;
    for (unsigned i = 0; i < COUNT(x.operands); i++) {
        x.operands[i] = input(&x, i << x.wide);
        x.operands[i].negated = x.tag.negated >> i & 1;
        x.operands[i].absolute = x.tag.absolute >> i & 1;
    }
    if (fp_is_loss(x.tag)) {
        examine_loss(&x, insn);
        return;
    }
    /* The launcher knows without an event that such an instruction passes a value on. */
    bool sends_less = fp_carries(x.tag, insn) && !settings_of(routine)->flow;
    if (fp_is_boundary(x.tag.operation) && site->shape)
        keep_global_lanes(&x);
    find_result(&x, insn);
    if (sends_less && site->examining != EXAMINE_ALWAYS && x.tag.source == x.tag.result &&
        (x.wide || x.tag.source == FP_F32))
        return_if_finite(&x);
    EMIT(x.e, "MOV", x.outcomes, reg(RZ));
    for (unsigned element = 0; element <= x.tag.last_element; element++)
        examine_element(&x, element);
    if (sends_less || x.tag.operation == FP_MATRIX) {
        emit_has_any(x.e, x.found, x.outcomes,
                     FP_BIRTHS | FP_SUBNORMAL_ENDS |
                         (sends_less ? fp_any_operand(CLASS_INF, CLASS_NAN) : CLASS_NAN));
        if (fp_is_masked_matrix(x.tag)) /* these are sent in each launch */
            emit_forget_digest(routine);
        EMIT_IF(x.e, negate(x.found), "IADD3", x.outcomes, x.outcomes, imm(FP_IS_TRACED), reg(RZ));
    }
    emit_has_any(x.e, x.found, x.outcomes, FP_OUTCOMES);
    compare_words(&x, "ISETP.GE.AND", reg(frame->site), reg(RZ), x.found);
    if (x.tag.moved && x.tag.source != FP_E4M3) /* small negative integers read as NaNs */
        compare_words(&x, "ISETP.LT.U32.AND", input(&x, 0), imm(0xfff90000), x.found);
    if (fp_is_boundary(x.tag.operation))
        mark(&x, FP_AT_BOUNDARY);
    EMIT(x.e, "SEL", x.outcomes, x.outcomes, reg(RZ), x.found);
    if (x.tag.lenient && x.tag.operation >= FP_STORE)
        fp_emit_note_store(routine, x.outcomes);
}
