/* Spellings that several tools' probes use. */
#pragma once

#include "record/record.h"
#include "rewrite/probe.h"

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
