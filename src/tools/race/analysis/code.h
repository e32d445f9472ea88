/* The decoded instructions of one section, wherever their owner keeps them. */
#pragma once

#include "sass/insn.h"

typedef struct {
    const Insn *first;
    size_t stride; /* in bytes */
    uint32_t count;
} Instructions;

/* One that is not known has no form. */
static inline const Insn *instruction_at(Instructions code, uint32_t index)
{
    return (const Insn *)((const char *)code.first + index * code.stride);
}
