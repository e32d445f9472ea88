/* The code that writes a trace. */
#include "tools/emit.h"
#include "tools/race/trace.h"

#define AT(parameter, member) constant(0, (parameter) + offsetof(TraceParameter, member))

static Operand gate_constant(const Inline *at, size_t offset)
{
    Operand value = constant(0, at->parameter + offset);
    if (at->scratch[0] == RZ)
        return value;
    EMIT(at->e, "LDC", reg(at->scratch[0]), value);
    return reg(at->scratch[0]);
}

static void emit_gate(const Inline *at, unsigned predicate, unsigned own)
{
    for (unsigned axis = 0; axis < 3; axis++) {
        size_t step = axis * sizeof(uint32_t);
        EMIT(at->e, "S2R", reg(own), special(SR_CTAID_X + axis));
        Operand origin = gate_constant(at, offsetof(TraceParameter, origin) + step);
        EMIT(at->e, "IADD3", reg(own), reg(own), negate(origin), reg(RZ));
        Operand side = gate_constant(at, offsetof(TraceParameter, box) + step);
        EMIT(at->e, "ISETP.LT.U32.AND", pred(predicate), pred(PT), reg(own), side,
             pred(axis ? predicate : PT));
    }
}

static Operand input(const Routine *routine, unsigned number)
{
    return reg(frame_input(routine->frame, number));
}

static void emit_compare(const Routine *routine, const char *spelling, Operand a, Operand b)
{
    EMIT(routine->e, spelling, pred(routine->frame->predicate), pred(PT), a, b, pred(PT));
}

/* Sets the predicate in the lanes that count. */
static void emit_counting(const Routine *routine)
{
    emit_compare(routine, "ISETP.GE.AND", reg(routine->frame->site), reg(RZ));
}

/* The lanes of `leaving` count no longer. */
static void emit_leave_out(const Routine *routine, Operand leaving)
{
    Operand site = reg(routine->frame->site);
    EMIT(routine->e, "SEL", site, site, imm(UINT32_MAX), negate(leaving));
}

static void emit_address(const Routine *routine, TraceTag tag)
{
    Emitter *e = routine->e;
    Operand low = input(routine, 0), high = input(routine, 1), is = pred(routine->frame->predicate);
    if (tag.form == SHARED_ADDRESS)
        EMIT(e, "IMAD", low, low, imm(1U << tag.stride_shift), high);
    if (tag.has_base) {
        EMIT(e, "IMAD.WIDE.U32", low, input(routine, 2), imm(1), low);
        EMIT(e, "IADD3", high, high, input(routine, 3), reg(RZ));
    }
    if (tag.form != GENERIC_ADDRESS)
        return;
    EMIT(e, "QSPC.E.L", is, reg(RZ), address(low.reg, 0));
    emit_leave_out(routine, is);
    EMIT(e, "QSPC.E.G", is, reg(RZ), address(low.reg, 0));
    EMIT(e, "SEL", high, high, imm(SHARED_MARK), is);
}

static void emit_map_piece(const Routine *routine, unsigned part)
{
    Operand counts = pred(routine->frame->predicate);
    int64_t start = (int64_t)(part * sizeof(uint32_t[ITEM_WORDS]));
    emit_counting(routine);
    EMIT_IF(routine->e, counts, "LDG.E.64", input(routine, 2),
            address(input(routine, 0).reg, start + 8));
    EMIT_IF(routine->e, counts, "LDG.E.64", input(routine, 0),
            address(input(routine, 0).reg, start));
}

/* Leaves the lane's item in the first inputs, and its size after the site's number. */
static void emit_examine(const Routine *routine, const Site *site, const Insn *insn)
{
    enum {
        MIXER = 0x2545f491
    };
    (void)insn;
    Emitter *e = routine->e;
    TraceTag tag = {site->tag};
    unsigned first = address_inputs(tag), end = tag.inputs - tag.has_condition;
    if (tag.has_condition) {
        emit_compare(routine, "ISETP.EQ.AND", input(routine, end), reg(RZ));
        emit_leave_out(routine, pred(routine->frame->predicate));
    }
    if (tag.form == MAP_ADDRESS)
        emit_map_piece(routine, tag.part);
    emit_address(routine, tag);
    for (; tag.hashes && end > first + 1; end--)
        EMIT(e, "IMAD", input(routine, end - 2), input(routine, end - 1), imm(MIXER),
             input(routine, end - 2));
    for (unsigned i = first; first != address_words(tag) && i < end; i++)
        EMIT(e, "MOV", input(routine, i - first + address_words(tag)), input(routine, i));
    EMIT(e, "MOV", reg(routine->frame->site + 1U), imm(sizeof(uint32_t) * tag.words));
    emit_counting(routine);
}

/* What the shared part keeps beside the item. Each of `a`, `b` and `pointer` starts a pair. */
typedef struct {
    const Routine *routine;
    Emitter *e;
    Operand site, size, block, tier, lanes, start, a, b, pointer, is;
} Writing;

static void emit_block_number(const Writing *w)
{
    uint32_t parameter = w->routine->parameter;
    Operand x = w->lanes, y = w->start, z = w->block, high = reg(w->pointer.reg + 1U);
    EMIT(w->e, "S2R", x, special(SR_CTAID_X));
    EMIT(w->e, "S2R", y, special(SR_CTAID_X + 1));
    EMIT(w->e, "S2R", z, special(SR_CTAID_X + 2));
    EMIT(w->e, "LDC.64", w->a, AT(parameter, origin[0]));
    EMIT(w->e, "LDC.64", w->pointer, AT(parameter, origin[2])); /* and box[0] */
    EMIT(w->e, "LDC", w->tier, AT(parameter, box[1]));
    EMIT(w->e, "IADD3", x, x, negate(w->a), reg(RZ));
    EMIT(w->e, "IADD3", y, y, negate(w->b), reg(RZ));
    EMIT(w->e, "IADD3", z, z, negate(w->pointer), reg(RZ));
    EMIT(w->e, "IMAD", z, z, w->tier, y);
    EMIT(w->e, "IMAD", w->block, z, high, x);
}

/* Returns unless the block still writes. `tier` is the place of its serial after the short one. */
static void emit_open_test(const Writing *w)
{
    uint32_t parameter = w->routine->parameter;
    EMIT(w->e, "LDC.64", w->a, AT(parameter, serial)); /* and long_blocks */
    EMIT(w->e, "LDC.64", w->pointer, AT(parameter, control));
    emit_compare(w->routine, "ISETP.GE.U32.AND", w->block, w->b);
    EMIT(w->e, "SEL", w->tier, reg(RZ), imm(sizeof(uint32_t)), w->is);
    EMIT(w->e, "IADD3", w->pointer, w->pointer, w->tier, reg(RZ));
    EMIT(w->e, "LDG.E", w->b, address(w->pointer.reg, offsetof(TraceControl, short_serial)));
    emit_compare(w->routine, "ISETP.EQ.AND", w->a, w->b);
    emit_return_if_none(w->routine);
}

/* The highest lane that counts takes the room, at `start`. Each has its item's number in `a`. */
static void emit_claim(const Writing *w)
{
    Emitter *e = w->e;
    emit_counting(w->routine);
    EMIT(e, "VOTE.ANY", w->lanes, pred(PT), w->is);
    EMIT(e, "S2R", w->a, special(SR_GTMASK));
    EMIT(e, "POPC", w->b, w->lanes);
    emit_logic(e, w->a, w->a, w->lanes, reg(RZ), LUT_A & LUT_B);
    EMIT(e, "ISETP.EQ.AND", w->is, pred(PT), w->a, reg(RZ), w->is);
    EMIT(e, "IMAD", w->b, w->b, w->size, reg(RZ));
    EMIT(e, "IADD3", w->b, w->b, imm(sizeof(Record) + RECORD_ALIGNMENT - 1), reg(RZ));
    emit_logic(e, w->b, w->b, imm(~(RECORD_ALIGNMENT - 1U)), reg(RZ), LUT_A & LUT_B);
    EMIT(e, "IADD3", w->pointer, w->pointer, negate(w->tier), reg(RZ));
    EMIT_IF(e, w->is, "ATOMG.E.ADD.STRONG.GPU", pred(PT), w->start,
            address(w->pointer.reg, offsetof(TraceControl, used)), w->b);
    EMIT(e, "POPC", w->a, w->a);
    EMIT(e, "FLO.U32", w->b, w->lanes);
    EMIT(e, "SHFL.IDX", pred(PT), w->start, w->start, w->b, imm(WARP_SIZE - 1));
}

/* At its limit a block stops all of its kind. Beyond the last one, no lane counts. */
static void emit_limits(const Writing *w)
{
    Emitter *e = w->e;
    uint32_t parameter = w->routine->parameter;
    EMIT(e, "IADD3", w->pointer, w->pointer, w->tier, reg(RZ));
    EMIT(e, "LDC", w->b, AT(parameter, long_limit));
    emit_compare(w->routine, "ISETP.GE.U32.AND", w->start, w->b);
    emit_leave_out(w->routine, w->is);
    emit_compare(w->routine, "ISETP.EQ.AND", w->tier, reg(RZ));
    EMIT_IF(e, w->is, "LDC", w->b, AT(parameter, short_limit));
    emit_compare(w->routine, "ISETP.GE.U32.AND", w->start, w->b);
    EMIT_IF(e, w->is, "STG.E", address(w->pointer.reg, offsetof(TraceControl, short_serial)),
            reg(RZ));
}

/* Leaves the record's address in `pointer`. */
static void emit_items(const Writing *w)
{
    Emitter *e = w->e;
    Operand item = address(w->a.reg, sizeof(Record)),
            second = address(w->a.reg, sizeof(Record) + 8);
    EMIT(e, "LDC.64", w->pointer, AT(w->routine->parameter, records));
    EMIT(e, "IMAD.WIDE.U32", w->pointer, w->start, imm(1), w->pointer);
    EMIT(e, "IMAD.WIDE.U32", w->a, w->a, w->size, w->pointer);
    emit_counting(w->routine);
    EMIT(e, "SEL", w->size, w->size, reg(RZ), w->is);
    emit_compare(w->routine, "ISETP.EQ.AND", w->size, imm(4));
    EMIT_IF(e, w->is, "STG.E", item, input(w->routine, 0));
    emit_compare(w->routine, "ISETP.GE.AND", w->size, imm(8));
    EMIT_IF(e, w->is, "STG.E.64", item, input(w->routine, 0));
    emit_compare(w->routine, "ISETP.GT.AND", w->size, imm(8));
    EMIT_IF(e, w->is, "STG.E.64", second, input(w->routine, 2));
}

static void emit_head(const Writing *w)
{
    Emitter *e = w->e;
    Operand x = input(w->routine, 0), y = input(w->routine, 1), z = input(w->routine, 2);
    EMIT(e, "S2R", x, special(SR_TID_X));
    EMIT(e, "S2R", y, special(SR_TID_X + 1));
    EMIT(e, "S2R", z, special(SR_TID_X + 2));
    EMIT(e, "LDC.64", w->a, constant(0, e->assembly->program->arch->bank->block_shape));
    EMIT(e, "IMAD", z, z, w->b, y);
    EMIT(e, "IMAD", x, z, w->a, x);
    emit_logic(e, x, x, imm(~(WARP_SIZE - 1U)), reg(RZ), LUT_A & LUT_B);
    EMIT(e, "IMAD", x, x, imm((1U << RECORD_SITE_BITS) / WARP_SIZE), w->site);
    EMIT(e, "MOV", y, w->block);
    EMIT(e, "VOTE.ANY", w->start, pred(PT), pred(PT));
    emit_counting(w->routine);
    EMIT_IF(e, w->is, "STG.E.64", address(w->pointer.reg, 0), x);
    EMIT_IF(e, w->is, "STG.E.64", address(w->pointer.reg, offsetof(Record, lanes)), w->lanes);
}

static void emit_report(const Routine *routine)
{
    const Frame *frame = routine->frame;
    Writing w = {routine,
                 routine->e,
                 .site = reg(frame->site),
                 .size = reg(frame->site + 1U),
                 .block = input(routine, ITEM_WORDS),
                 .tier = input(routine, ITEM_WORDS + 1),
                 .lanes = reg(frame->result),
                 .start = reg(frame->result + 1U),
                 .a = reg(frame->value),
                 .b = reg(frame->value + 1U),
                 .pointer = reg(frame->address),
                 .is = pred(frame->predicate)};
    emit_block_number(&w);
    emit_open_test(&w);
    emit_claim(&w);
    emit_limits(&w);
    emit_items(&w);
    emit_head(&w);
}

const Probe race_probe = {sizeof(TraceParameter), race_select, .emit_examine = emit_examine,
                          .emit_report = emit_report, .emit_gate = emit_gate};
