/* Constructors for the operands of insn_assemble(). */
#pragma once

#include "sass/insn.h"

#include <string.h>

enum {
    SR_LANEID = 0x00,
    SR_VIRTID = 0x03,
    SR_TID_X = 0x21,
    SR_CTAID_X = 0x25,
    SR_SWINHI = 0x2f,
    SR_SMEMSZ = 0x32,
    SR_LMEMHIOFF = 0x37,
    SR_EQMASK = 0x38,
    SR_LTMASK = 0x39,
    SR_LEMASK = 0x3a,
    SR_GTMASK = 0x3b,
    SR_GEMASK = 0x3c,
    SR_VIRTUALSMID = 0x43,
    SR_CLOCKLO = 0x50,
    SR_GLOBALTIMERLO = 0x52,
    SR_CGACTAID = 0x88,
    SR_CGASIZE = 0x8a,
    SR_ZERO = 0xff,
    STACK_POINTER = 1,
};

static inline Operand reg(unsigned number)
{
    return (Operand){.kind = OPERAND_REG, .reg = (uint8_t)number, .width = 1};
}

/* By its id in a RegSet: an ordinary register or a uniform one. */
static inline Operand register_of(unsigned id)
{
    return id < FIRST_UREG
               ? reg(id)
               : (Operand){.kind = OPERAND_UREG, .reg = (uint8_t)(id - FIRST_UREG), .width = 1};
}

static inline unsigned id_of_register(const Operand *operand)
{
    return (operand->kind == OPERAND_UREG ? FIRST_UREG : 0U) + operand->reg;
}

static inline Operand pred(unsigned number)
{
    return (Operand){.kind = OPERAND_PRED, .reg = (uint8_t)number, .width = 1};
}

static inline Operand all_predicates(void)
{
    return (Operand){.kind = OPERAND_PREDS};
}

static inline Operand imm(uint32_t bits)
{
    return (Operand){.kind = OPERAND_IMMEDIATE, .value = bits};
}

static inline Operand f32(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return imm(bits);
}

/* Only the high word is encoded. */
static inline Operand f64(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return imm((uint32_t)(bits >> 32));
}

static inline Operand negate(Operand operand)
{
    operand.negated = !operand.negated;
    return operand;
}

static inline Operand absolute(Operand operand)
{
    operand.absolute = true;
    operand.negated = false;
    return operand;
}

/* Of an operand of one word or two. */
static inline Operand highest_word(Operand operand)
{
    if (operand.width == 2 && operand.kind == OPERAND_IMMEDIATE)
        operand.value = (int64_t)((uint64_t)operand.value >> 32);
    else if (operand.width == 2 && operand.reg != RZ)
        operand.reg++;
    operand.width = 1;
    return operand;
}

static inline Operand constant(unsigned bank, size_t offset)
{
    return (Operand){.kind = OPERAND_CONSTANT,
                     .reg = RZ,
                     .ureg = URZ,
                     .bank = (uint8_t)bank,
                     .value = (int64_t)offset};
}

static inline Operand address(unsigned base, int64_t offset)
{
    return (Operand){.kind = OPERAND_ADDRESS, .reg = (uint8_t)base, .ureg = URZ, .value = offset};
}

static inline Operand special(unsigned number)
{
    return (Operand){.kind = OPERAND_SPECIAL, .value = number};
}

static inline Operand target(uint32_t offset)
{
    return (Operand){.kind = OPERAND_TARGET, .value = offset};
}

static inline Operand section_start(void)
{
    return (Operand){.kind = OPERAND_BASE};
}
