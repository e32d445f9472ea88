/* Writes one section with its groups' checks. Private to rewrite/. */
#pragma once

#include "rewrite/groups.h"
#include "rewrite/rewrite.h"

typedef struct {
    const KernelPart *part;
    const Subject *subject;
    const Probe *probe;
    const void *settings;
    uint8_t scoreboard;    /* for inserted instructions */
    uint32_t first_number; /* of the section's sites, within the kernel */
    Parameter added;
    uint32_t linkage, parameter; /* the offsets of its two parts in constant bank 0 */
    unsigned cold_registers;     /* the count that stubs may assume; beyond it they spill */
    bool uses_handle;
    const LateCallee *late;
} Layout;

typedef struct {
    uint32_t from, to;
    const Insn *call; /* whose conditions it has; null for none */
} Detour;

typedef VEC(Detour) Detours;

typedef struct {
    NewCode code;
    RegSet written; /* by inserted instructions */
    bool spills;
    Detours detours;
} LaidOut;

LaidOut lay_out(Job *job, const Layout *layout, const Groups *groups);
