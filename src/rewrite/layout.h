/* Writes one section with its groups' checks. Private to rewrite/. */
#pragma once

#include "cubin/kernel.h"
#include "rewrite/groups.h"

typedef struct {
    const Subject *subject;
    const Probe *probe;
    const Settings *settings;
    uint8_t scoreboard;      /* for inserted instructions */
    uint32_t first_number;   /* of the section's sites, within the kernel */
    uint32_t parameter;      /* the added one's offset in constant bank 0 */
    unsigned cold_registers; /* the count that stubs may assume; beyond it they spill */
} Layout;

typedef struct {
    NewCode code;
    RegSet written; /* by inserted instructions */
    bool spills;
} LaidOut;

LaidOut lay_out(Job *job, const Layout *layout, const Groups *groups);
