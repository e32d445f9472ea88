/* Shorthand in which the instruction tables are written. Private to them. */
#pragma once

#include "sass/table/form.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of initialisers */

/* Modifiers: named values, in one run of bits or two; a flag; a required value; ignored bits.
   Further members of Modifier may follow the last argument. */
#define M(at, bits, ...)                  {.field = {at, bits, 0, 0}, .names = __VA_ARGS__}
#define M2(at, bits, at2, bits2, ...)     {.field = {at, bits, at2, bits2}, .names = __VA_ARGS__}
#define FLAG(at, ...)                     M(at, 1, "|" __VA_ARGS__)
#define IS(at, bits, number, ...)         {.field = {at, bits, 0, 0}, .fixed = true, .value = number, .names = __VA_ARGS__}
#define NAMED(...)                        IS(0, 0, 0, __VA_ARGS__)
#define SPARE(at, bits, ...)              {.field = {at, bits, 0, 0}, .value = __VA_ARGS__}

/* Operands. Further members of OperandSpec may follow the position. */
#define R(at, ...)    {.kind = OPERAND_REG,       .field = {at, 8, 0, 0}, __VA_ARGS__}
#define UR(at, ...)   {.kind = OPERAND_UREG,      .field = {at, 6, 0, 0}, __VA_ARGS__}
#define P(at, ...)    {.kind = OPERAND_PRED,      .field = {at, 3, 0, 0}, .usual = PT, __VA_ARGS__}
#define UP(at, ...)   {.kind = OPERAND_UPRED,     .field = {at, 3, 0, 0}, .usual = PT, __VA_ARGS__}
#define I(at, n, ...) {.kind = OPERAND_IMMEDIATE, .field = {at, n, 0, 0}, __VA_ARGS__}
#define CHOICE(at, n, list) I(at, n, .type = TYPE_NAMED, .text = list)
#define SPECIAL       {.kind = OPERAND_SPECIAL,   .field = {72, 8, 0, 0}}
#define TARGET        {.kind = OPERAND_TARGET,    .field = {16, 8, 34, 48}}
#define BASE(more)    {.kind = OPERAND_BASE,      .field = {16, 8, 34, 48}, .flags = JOINED | (more)}
#define CALLEE_IN_WORDS {.kind = OPERAND_IMMEDIATE, .field = {16, 8, 34, 47}, .in = SINCE(SM90)}, I(34, 47, .in = BEFORE(SM90))

#define RD(...)       R(16, .flags = WRITTEN, __VA_ARGS__)
#define URD(...)      UR(16, .flags = WRITTEN, __VA_ARGS__)
#define PD(at)        P(at, .flags = WRITTEN)
#define UPD(at)       UP(at, .flags = WRITTEN)
#define PD_OPT(at)    P(at, .flags = WRITTEN | OPTIONAL)
#define UPD_OPT(at)   UP(at, .flags = WRITTEN | OPTIONAL)
#define PS(at)        P(at, .negate_bit = (at) + 3)
#define UPS(at)       UP(at, .negate_bit = (at) + 3)
#define PS_OPT        P(87, .negate_bit = 90, .flags = OPTIONAL)
#define W2            .width = 2
#define WIDTH(rule)   .width_of = rule

/* ALU sources, placed by the variant. */
#define A(...)        {.kind = OPERAND_REG, .slot = SLOT_A, __VA_ARGS__}
#define B(...)        {.kind = OPERAND_REG, .slot = SLOT_B, __VA_ARGS__}
#define C(...)        {.kind = OPERAND_REG, .slot = SLOT_C, __VA_ARGS__}
#define ONLY(...)     {.kind = OPERAND_REG, .slot = SLOT_ONLY, __VA_ARGS__}
#define BITS          .type = TYPE_BITS
#define BITS_NEG      .type = TYPE_BITS, .flags = NEGATES
#define BITS_NOT      .type = TYPE_BITS, .flags = NEGATES | COMPLEMENT
#define INT           .type = TYPE_SIGNED
#define INT_NEG       .type = TYPE_SIGNED, .flags = NEGATES
#define INT_NOT       .type = TYPE_SIGNED, .flags = NEGATES | COMPLEMENT
#define WIDE_INT(more) .type = TYPE_SIGNED, .flags = SIGN_EXTENDED | (more), W2
#define F32           .type = TYPE_F32, .flags = NEGATES | ABSOLUTE
#define F64           .type = TYPE_F64, .flags = NEGATES | ABSOLUTE, W2
#define F64_HIGH      .type = TYPE_F64, .flags = NEGATES | ABSOLUTE
#define HALVES        .type = TYPE_HALVES, .flags = NEGATES | ABSOLUTE
#define PICKED(t)     .type = t, .flags = NEGATES | ABSOLUTE | SWIZZLES, .suffix = {.names = "|F32|H0_H0|H1_H1"}
#define H2            PICKED(TYPE_HALVES)
#define H1            .type = TYPE_HALF, .flags = NEGATES | ABSOLUTE | SWIZZLES, .suffix = {.names = "|H1"}

#define B_ANY  (V_REGS | V_B_IMMEDIATE | V_B_CONSTANT | V_B_UNIFORM)
#define C_ANY  (V_REGS | V_C_IMMEDIATE | V_C_CONSTANT | V_C_UNIFORM)
#define BC_ANY (B_ANY | C_ANY)
#define B_IMM  (V_REGS | V_B_IMMEDIATE)
#define BC_IMM (B_IMM | V_C_IMMEDIATE)

/* Addresses. */
#define AT(...)        {.kind = OPERAND_ADDRESS, .field = {24, 8, 0, 0}, __VA_ARGS__}
#define OFFSET         .offset = {40, 24, 0, 0}
#define PLUS_UR(at)    .ureg = {at, 6, 0, 0}
#define STRIDE         .suffix = M(78, 2, "|X4|X8|X16")
#define GLOBAL_UR(at, descriptor, wide) PLUS_UR(at), .ureg_width = 2, .descriptor_bit = descriptor, .wide_bit = wide
#define AT_UR(at, ...) {.kind = OPERAND_ADDRESS, PLUS_UR(at), __VA_ARGS__}
#define BY_HANDLE(...) {.kind = OPERAND_CONSTANT, PLUS_UR(24), .ureg_width = 2, .descriptor_bit = HANDLE_BIT, __VA_ARGS__}
#define CONSTANT(...)  {.kind = OPERAND_CONSTANT, .offset = {38, 16, 0, 0}, .bank = {54, 5, 0, 0}, __VA_ARGS__}

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */
