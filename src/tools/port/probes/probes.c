/* The code that counts the sectors of a warp's request. One whose lanes are in a row, or all at one
   address, passes in registers. The others are measured, and only the wasteful reach memory. */
#include "tools/port/port.h"

#include "tools/emit.h"

/* Leaves 0 unless the request is in a row or at one address. With one register and no predicate,
   the first match decides what the second compares: nothing after a row, else the addresses. */
static void emit_fold(Emitter *e, const Site *site, unsigned number, Operand value,
                      unsigned summary, unsigned previous)
{
    (void)number;
    (void)previous;
    AccessTag tag = {site->tag};
    Operand word = reg(summary), guard = site->guard;
    EMIT_IF(e, guard, "S2R", word, special(SR_LANEID));
    EMIT_IF(e, guard, "IMAD", word, word, imm(-(1U << tag.size_shift)), value);
    EMIT_IF(e, guard, "MATCH.ALL", pred(PT), word, word);
    EMIT_IF(e, guard, "VIMNMX.U32", word, word, imm(1), pred(PT));
    EMIT_IF(e, guard, "IADD3", word, word, imm(UINT32_MAX), reg(RZ));
    EMIT_IF(e, guard, "LOP3.LUT", word, word, value, reg(RZ), imm(LUT_A & LUT_B), negate(pred(PT)));
    EMIT_IF(e, guard, "MATCH.ALL", pred(PT), word, word);
    if (!is_true(guard))
        EMIT(e, "SEL", word, word, imm(1), guard);
}

static void emit_test(Emitter *e, unsigned predicate, unsigned summary)
{
    EMIT(e, "ISETP.EQ.AND", pred(predicate), pred(PT), reg(summary), reg(RZ), pred(PT));
}

/* Where a routine keeps what it works out. The first two are pairs, for 64-bit counters. */
typedef struct {
    Emitter *e;
    Operand touched, needed, place, counting, earlier, stride, scratch, chosen;
} Measure;

static Measure measure_in(const Routine *routine)
{
    const Frame *frame = routine->frame;
    return (Measure){routine->e,
                     .touched = reg(frame->inputs[1]),
                     .needed = reg(frame->inputs[2]),
                     .place = reg(frame->inputs[0]),
                     .counting = reg(frame->result),
                     .earlier = reg(frame->result + 1U), /* those of them before this lane */
                     .stride = reg(frame->site + 1U),
                     .scratch = reg(frame->value),
                     .chosen = pred(frame->predicate)};
}

/* How many different values of `key` the counting lanes have. */
static void count_different(const Measure *m, Operand result, Operand key)
{
    EMIT(m->e, "MATCH.ANY", result, key);
    emit_logic(m->e, result, result, m->earlier, reg(RZ), LUT_A & LUT_B);
    EMIT(m->e, "ISETP.EQ.AND", m->chosen, pred(PT), result, reg(RZ), pred(PT));
    EMIT(m->e, "VOTE.ANY", result, pred(PT), m->chosen);
    emit_logic(m->e, result, result, m->counting, reg(RZ), LUT_A & LUT_B);
    EMIT(m->e, "POPC", result, result);
}

/* Turns a number of elements into the sectors that they fill, plus `spare`. */
static void count_sectors(const Measure *m, Operand count, AccessTag tag, unsigned spare)
{
    EMIT(m->e, "MOV", m->scratch, imm((spare + 1) * SECTOR - 1));
    EMIT(m->e, "IMAD", count, count, imm(1U << tag.size_shift), m->scratch);
    EMIT(m->e, "SHF.R.U32.HI", count, reg(RZ), imm(SECTOR_SHIFT), count);
}

static void emit_examine(const Routine *routine, const Site *site, const Insn *insn)
{
    (void)insn;
    AccessTag tag = {site->tag};
    Measure m = measure_in(routine);
    Operand number = reg(routine->frame->site), addend = reg(m.place.reg + 1U);
    if (tag.is_generic) {
        EMIT(m.e, "QSPC.E.G", m.chosen, reg(RZ), address(m.place.reg, 0));
        EMIT(m.e, "SEL", number, number, imm(UINT32_MAX), m.chosen);
    }
    EMIT(m.e, "S2R", m.earlier, special(SR_LTMASK));
    EMIT(m.e, "ISETP.GE.AND", m.chosen, pred(PT), number, reg(RZ), pred(PT));
    EMIT(m.e, "VOTE.ANY", m.counting, pred(PT), m.chosen);
    EMIT(m.e, "IADD3", m.place, m.place, imm(tag.offset), tag.adds_uniform ? addend : reg(RZ));
    EMIT(m.e, "SHF.R.U32.HI", m.scratch, reg(RZ), imm(SECTOR_SHIFT), m.place);
    emit_logic(m.e, m.earlier, m.earlier, m.counting, reg(RZ), LUT_A & LUT_B);
    count_different(&m, m.touched, m.scratch);
    /* It passes if it costs no more than its lanes would in a row, which may start anywhere. */
    EMIT(m.e, "POPC", m.needed, m.counting);
    count_sectors(&m, m.needed, tag, 1);
    EMIT(m.e, "ISETP.GT.AND", m.chosen, pred(PT), m.touched, m.needed, pred(PT));
    emit_return_if_none(routine);
    count_different(&m, m.needed, m.place);
    count_sectors(&m, m.needed, tag, 0);
    EMIT(m.e, "ISETP.GT.AND", m.chosen, pred(PT), m.touched, m.needed, pred(PT));
}

/* The step from one counting lane to the next, if half of them share it; else 0. */
static void find_stride(const Measure *m)
{
    Operand step = m->stride, lanes = m->scratch, half = reg(m->scratch.reg + 1U);
    EMIT(m->e, "FLO.U32", lanes, m->counting);
    EMIT(m->e, "FLO.U32", half, m->earlier);
    EMIT(m->e, "ISETP.NE.AND", m->chosen, pred(PT), m->earlier, reg(RZ), pred(PT));
    EMIT(m->e, "SEL", lanes, half, lanes, m->chosen);
    EMIT(m->e, "SHFL.IDX", pred(PT), step, m->place, lanes, imm(31));
    EMIT(m->e, "IADD3", step, m->place, negate(step), reg(RZ));
    EMIT(m->e, "MATCH.ANY", lanes, step);
    emit_logic(m->e, lanes, lanes, m->counting, reg(RZ), LUT_A & LUT_B);
    EMIT(m->e, "POPC", lanes, lanes);
    EMIT(m->e, "POPC", half, m->counting);
    EMIT(m->e, "IADD3", lanes, lanes, lanes, reg(RZ));
    EMIT(m->e, "ISETP.GE.AND", m->chosen, pred(PT), lanes, half, m->chosen);
    EMIT(m->e, "VOTE.ANY", lanes, pred(PT), m->chosen);
    emit_logic(m->e, lanes, lanes, m->counting, reg(RZ), LUT_A & LUT_B);
    EMIT(m->e, "ISETP.NE.AND", m->chosen, pred(PT), lanes, reg(RZ), pred(PT));
    EMIT(m->e, "SEL", lanes, lanes, m->counting, m->chosen);
    EMIT(m->e, "FLO.U32", lanes, lanes);
    EMIT(m->e, "SHFL.IDX", pred(PT), step, step, lanes, imm(31));
    EMIT(m->e, "SEL", step, step, reg(RZ), m->chosen);
}

static void emit_report(const Routine *routine)
{
    Measure m = measure_in(routine);
    find_stride(&m);
    EMIT(m.e, "ISETP.GE.AND", m.chosen, pred(PT), reg(routine->frame->site), reg(RZ), pred(PT));
    emit_find_counters(routine, sizeof(AccessCounts), m.counting);
    Operand one = m.place;
    EMIT(m.e, "MOV", one, imm(1));
    EMIT(m.e, "MOV", reg(one.reg + 1U), reg(RZ));
    EMIT(m.e, "MOV", reg(m.touched.reg + 1U), reg(RZ));
    EMIT(m.e, "MOV", reg(m.needed.reg + 1U), reg(RZ));
    emit_count(routine, offsetof(AccessCounts, requests), one.reg);
    emit_count(routine, offsetof(AccessCounts, touched), m.touched.reg);
    emit_count(routine, offsetof(AccessCounts, needed), m.needed.reg);
    EMIT_IF(m.e, m.chosen, "STG.E",
            address(routine->frame->address, offsetof(AccessCounts, stride)), m.stride);
}

static uint64_t state_size(const void *settings, uint32_t sites)
{
    (void)settings;
    return counters_size(sites, sizeof(AccessCounts));
}

const Probe port_probe = {
    sizeof(ProbeParameter),   port_select,    emit_fold, emit_test, emit_examine, emit_report,
    .state_size = state_size, .counts = true,
};
