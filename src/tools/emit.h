/* Spellings that several tools' probes use. */
#pragma once

#include "record/record.h"
#include "rewrite/probe.h"
#include "tools/counters.h"

enum {
    LUT_A = 0xf0,
    LUT_B = 0xcc,
    LUT_C = 0xaa
};

static inline void emit_logic(Emitter *e, Operand result, Operand a, Operand b, Operand c,
                              unsigned table)
{
    EMIT(e, "LOP3.LUT", result, a, b, c, imm(table & 0xff), negate(pred(PT)));
}

/* Sets `predicate` where `value` has any of `bits`. */
static inline void emit_has_any(Emitter *e, Operand predicate, Operand value, uint32_t bits)
{
    EMIT(e, "LOP3.LUT", predicate, reg(RZ), value, imm(bits), reg(RZ), imm(LUT_A & LUT_B),
         negate(pred(PT)));
}

#define LOAD_PARAMETER(routine, destination, member)                                               \
    EMIT((routine)->e, "LDC.64", destination,                                                      \
         constant(0, (routine)->parameter + offsetof(ProbeParameter, member)))

/* Counting. A site has one record of 64-bit counters in each shard of its kernel's state, and a
   multiprocessor keeps to one shard, so that atomics on one address do not hold up the whole GPU.
   The launcher adds the shards up with counter_total(). */

/* `mask` names the lanes that have the frame's predicate set. The first of them alone keeps it, and
   has its multiprocessor's record of the site in frame->address. It overwrites frame->value. */
static inline void emit_find_counters(const Routine *routine, uint32_t record_size, Operand mask)
{
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    Operand record = reg(frame->value), lanes = reg(frame->value + 1U);
    Operand first = pred(frame->predicate), pointer = reg(frame->address);
    EMIT(e, "S2R", record, special(SR_VIRTUALSMID));
    EMIT(e, "S2R", lanes, special(SR_LTMASK));
    LOAD_PARAMETER(routine, pointer, state);
    emit_logic(e, record, record, imm(COUNTER_SHARDS - 1), reg(RZ), LUT_A & LUT_B);
    emit_logic(e, lanes, lanes, mask, reg(RZ), LUT_A & LUT_B);
    EMIT(e, "IMAD", record, reg(frame->site), imm(COUNTER_SHARDS), record);
    EMIT(e, "IMAD.WIDE.U32", pointer, record, imm(record_size), pointer);
    EMIT(e, "ISETP.EQ.AND", first, pred(PT), lanes, reg(RZ), first);
}

/* Adds the register pair `amount` to a counter of that record, where the predicate is set. */
static inline void emit_count(const Routine *routine, size_t offset, unsigned amount)
{
    EMIT_IF(routine->e, pred(routine->frame->predicate), "REDG.E.ADD.64.STRONG.GPU",
            address(routine->frame->address, (int64_t)offset), reg(amount));
}
