/* The code that fp inserts. A value is born where a result is NaN and no operand is, or where it is
   Inf and all operands are finite. */
#include "record/record.h"
#include "tools/fp/fp.h"
#include "tools/tools.h"

#include <math.h>

/* The word that an examination leaves is the high word of the result. In both formats bit 19 is
   set in a NaN that the hardware makes and clear in an Inf, whose bit 0 is free to mark a pole. */
enum {
    NAN_BIT = 19,
    POLE_MARK = 1
};
#define NAN_WORD 0x7fffffffU

enum {
    LUT_A = 0xf0,
    LUT_B = 0xcc,
    LUT_C = 0xaa
};

/* Inf * 0 and NaN * 0 are NaN, which then sticks. The high word of an f64 Inf or NaN is an f32 NaN;
   so is that of a finite f64 above 1e306, which only costs a closer look. */
static void emit_fold(Emitter *e, Operand guard, unsigned summary, unsigned value,
                      unsigned previous)
{
    EMIT_IF(e, guard, "FFMA", reg(summary), reg(value), reg(RZ), reg(previous));
}

static void emit_test(Emitter *e, unsigned predicate, unsigned summary)
{
    EMIT(e, "FSETP.NAN.AND", pred(predicate), pred(PT), reg(summary), reg(summary), pred(PT));
}

typedef struct {
    Emitter *e;
    FpTag tag;
    Operand found, detail;
    Operand result, spare, operands[3];
} Examination;

static Operand number(const Examination *x, double value)
{
    return x->tag.wide ? f64(value) : f32((float)value);
}

/* found = (a `test` b), joined to `previous` as `test` says. */
static void compare(const Examination *x, const char *test, Operand a, Operand b, Operand previous)
{
    bool flush = x->tag.flush && x->tag.operation >= FP_DIVIDE && !x->tag.wide;
    size_t length = strcspn(test, ".");
    EMIT(x->e,
         job_format(x->e->assembly->job, "%cSETP.%.*s%s%s", x->tag.wide ? 'D' : 'F', (int)length,
                    test, flush ? ".FTZ" : "", test[length] ? test + length : ".AND"),
         x->found, pred(PT), a, b, previous);
}

/* The instruction runs again, on the saved operands. */
static void examine_instruction(const Examination *x, const Insn *insn)
{
    unsigned count = fp_operand_count(x->tag.operation);
    Operand operands[] = {x->result, x->operands[0], x->operands[1], x->operands[2]};
    if (x->tag.wide && insn->op == OP_MUFU) {
        EMIT(x->e, "MOV", x->result, reg(RZ));
        operands[0].reg++;
        operands[1].reg++;
    } else if (x->tag.operation == FP_NARROW) {
        operands[0] = x->detail;
    }
    char spelling[INSN_TEXT_SIZE];
    insn_spelling(insn, spelling);
    emit_spelled(x->e, pred(PT), spelling, operands, 1 + count);
    if (x->tag.operation == FP_NARROW) {
        EMIT(x->e, "FSETP.EQ.AND", x->found, pred(PT), absolute(x->detail), f32(INFINITY),
             pred(PT));
        compare(x, "LT", absolute(x->operands[0]), number(x, INFINITY), x->found);
        return;
    }
    compare(x, "GEU", absolute(x->result), number(x, INFINITY), pred(PT));
    for (unsigned i = 0; i < count; i++)
        compare(x, "NEU", absolute(x->operands[i]), absolute(x->result), x->found);
    for (unsigned i = 0; i < count; i += 2)
        compare(x, "NUM", x->operands[i], x->operands[MIN(i + 1, count - 1)], x->found);
}

/* a / b is not finite exactly when |a| >= |b| * 2^128, or 2^1024 in f64. That holds for 0 / 0 and
   Inf / Inf too, and is a birth unless it only passes on an infinite a. */
static void examine_division(const Examination *x)
{
    Operand a = absolute(x->operands[0]), b = absolute(x->operands[1]);
    Operand infinity = number(x, INFINITY), half_range = number(x, x->tag.wide ? 0x1p512 : 0x1p64);
    const char *multiply = x->tag.wide ? "DMUL" : x->tag.flush ? "FMUL.FTZ" : "FMUL";
    EMIT(x->e, multiply, x->spare, b, half_range);
    EMIT(x->e, multiply, x->spare, x->spare, half_range);
    EMIT(x->e, "MOV", x->detail, infinity);
    compare(x, "EQ", b, reg(RZ), pred(PT));
    EMIT_IF(x->e, x->found, "MOV", x->detail, imm((uint32_t)infinity.value | POLE_MARK));
    compare(x, "EQ", a, b, pred(PT));
    EMIT_IF(x->e, x->found, "MOV", x->detail, imm(NAN_WORD));
    compare(x, "LT.OR", a, infinity, x->found);
    compare(x, "GE", a, x->spare, x->found);
}

/* Roots and logarithms give NaN below 0, and some have a pole at 0. */
static void examine_domain(const Examination *x)
{
    EMIT(x->e, "MOV", x->detail, imm((uint32_t)number(x, INFINITY).value | POLE_MARK));
    compare(x, "LT", x->operands[0], reg(RZ), pred(PT));
    EMIT_IF(x->e, x->found, "MOV", x->detail, imm(NAN_WORD));
    if (x->tag.operation == FP_RSQRT || x->tag.pole)
        compare(x, "LE", x->operands[0], reg(RZ), pred(PT));
}

static void examine_exponential(const Examination *x)
{
    EMIT(x->e, "MOV", x->detail, number(x, INFINITY));
    compare(x, "GE", x->operands[0], x->operands[1], pred(PT));
    compare(x, "LT", x->operands[0], number(x, INFINITY), x->found);
}

/* The site's guard has already said it all. */
static void examine_constant(const Examination *x)
{
    EMIT(x->e, "MOV", x->detail, imm(NAN_WORD));
    compare(x, "EQ", reg(RZ), reg(RZ), pred(PT));
}

static void emit_examine(Emitter *e, const Site *site, const Insn *insn, const Frame *frame)
{
    Examination x = {e,
                     {site->tag},
                     pred(frame->predicate),
                     reg(frame->result + 1U),
                     .spare = reg(frame->value)};
    x.result = x.tag.wide ? reg(frame->result) : x.detail;
    for (unsigned i = 0; i < COUNT(x.operands); i++) {
        x.operands[i] = reg(frame_input(frame, i << x.tag.wide));
        x.operands[i].negated = x.tag.negated >> i & 1;
        x.operands[i].absolute = x.tag.absolute >> i & 1;
    }
    if (x.tag.operation < FP_DIVIDE)
        examine_instruction(&x, insn);
    else if (x.tag.operation == FP_DIVIDE)
        examine_division(&x);
    else if (x.tag.operation == FP_EXP)
        examine_exponential(&x);
    else if (x.tag.operation == FP_DOMAIN)
        examine_constant(&x);
    else
        examine_domain(&x);
}

typedef struct {
    Emitter *e;
    const Frame *frame;
    uint32_t parameter;
    Operand reports; /* the lanes still taking part */
    Operand counter, pointer, low, high;
} Report;

#define LOAD_PARAMETER(r, destination, member)                                                     \
    EMIT((r)->e, "LDC.64", destination,                                                            \
         constant(0, (r)->parameter + offsetof(ProbeParameter, member)))

static void logic(const Report *r, Operand result, Operand a, Operand b, Operand c, unsigned table)
{
    EMIT(r->e, "LOP3.LUT", result, a, b, c, imm(table), negate(pred(PT)));
}

static void keep_lanes_with_zero(const Report *r, Operand value)
{
    EMIT(r->e, "ISETP.EQ.AND", r->reports, pred(PT), value, reg(RZ), r->reports);
}

static void load_counter_address(const Report *r, Operand destination)
{
    LOAD_PARAMETER(r, destination, counters);
    EMIT(r->e, "IMAD.WIDE.U32", destination, r->counter, imm(sizeof(uint64_t)), destination);
}

/* One lane for each counter adds the warp's share, and goes on only if it was the first ever. */
static void emit_count(const Report *r)
{
    Operand detail = reg(r->frame->result + 1U);
    EMIT(r->e, "SHF.R.U32.HI", r->low, reg(RZ), imm(NAN_BIT - 1), detail);
    logic(r, r->low, r->low, imm(FP_COUNTER_NAN), reg(RZ), LUT_A & LUT_B);
    logic(r, r->low, detail, imm(POLE_MARK), r->low, (LUT_A & LUT_B) | LUT_C);
    EMIT(r->e, "VIMNMX.U32", r->low, r->low, imm(FP_COUNTER_NAN), pred(PT));
    EMIT_IF(r->e, r->reports, "IMAD", r->counter, r->counter, imm(FP_COUNTERS), r->low);

    EMIT(r->e, "MATCH.ANY", r->low, r->counter);
    EMIT(r->e, "S2R", r->high, special(SR_LTMASK));
    load_counter_address(r, r->pointer);
    logic(r, r->high, r->low, r->high, reg(RZ), LUT_A & LUT_B);
    keep_lanes_with_zero(r, r->high);
    EMIT(r->e, "POPC", r->low, r->low);
    EMIT_IF(r->e, r->reports, "ATOMG.E.ADD.64.STRONG.GPU", pred(PT), r->low,
            address(r->pointer.reg, 0), r->low);
    logic(r, r->low, r->low, r->high, reg(RZ), LUT_A | LUT_B);
    keep_lanes_with_zero(r, r->low);
}

static void store_pair(const Report *r, size_t offset, unsigned pair)
{
    EMIT_IF(r->e, r->reports, "STG.E.64.STRONG.SYS", address(r->pointer.reg, (int64_t)offset),
            reg(pair));
}

static void emit_event(const Report *r)
{
    const Frame *frame = r->frame;
    LOAD_PARAMETER(r, r->pointer, cursor);
    EMIT(r->e, "MOV", r->low, imm(1));
    EMIT_IF(r->e, r->reports, "ATOMG.E.ADD.STRONG.GPU", pred(PT), r->low,
            address(r->pointer.reg, 0), r->low);
    EMIT(r->e, "ISETP.LT.U32.AND", r->reports, pred(PT), r->low, imm(EVENT_CAPACITY), r->reports);
    LOAD_PARAMETER(r, r->pointer, events);
    EMIT(r->e, "IMAD.WIDE.U32", r->pointer, r->low, imm(sizeof(Event)), r->pointer);

    store_pair(r, offsetof(Event, counter), frame->result);
    for (size_t i = 0; i < COUNT(frame->inputs); i++)
        store_pair(r, offsetof(Event, inputs) + 8 * i, frame->inputs[i]);
    for (unsigned i = 0; i < 6; i++)
        EMIT_IF(r->e, r->reports, "S2R", reg(frame_input(frame, i)),
                special(i < 3 ? SR_TID_X + i : SR_CTAID_X + i - 3));
    for (size_t i = 0; i < COUNT(frame->inputs); i++)
        store_pair(r, offsetof(Event, place) + 8 * i, frame->inputs[i]);
    LOAD_PARAMETER(r, r->low, base);
    for (size_t i = 0; i < sizeof(LaunchBase) / 8; i++) {
        EMIT_IF(r->e, r->reports, "LDG.E.64.STRONG.SYS", reg(frame->inputs[i]),
                address(r->low.reg, 8 * (int64_t)i));
        store_pair(r, offsetof(Event, base) + 8 * i, frame->inputs[i]);
    }
    LOAD_PARAMETER(r, r->low, launch);
    store_pair(r, offsetof(Event, launch), frame->value);
    load_counter_address(r, r->low);
    store_pair(r, offsetof(Event, counter_address), frame->value);
    LOAD_PARAMETER(r, r->low, sites);
    emit_spelled(r->e, r->reports, "MEMBAR.SC.SYS", NULL, 0);
    store_pair(r, offsetof(Event, sites), frame->value);
}

static void emit_report(Emitter *e, const Frame *frame, uint32_t parameter)
{
    Report report = {.e = e,
                     .frame = frame,
                     .parameter = parameter,
                     .reports = pred(frame->predicate),
                     .counter = reg(frame->result),
                     .pointer = reg(frame->address),
                     .low = reg(frame->value),
                     .high = reg(frame->value + 1U)};
    emit_count(&report);
    emit_event(&report);
}

const Tool tool_fp = {
    .name = "fp",
    .probe = {sizeof(ProbeParameter), fp_select, emit_fold, emit_test, emit_examine, emit_report},
    .counters_per_site = FP_COUNTERS,
    .gap_names = (const char *const[]){"formats below f32", "matrix instructions", "atomics",
                                       "math functions that return Inf or NaN as a constant", NULL},
};
