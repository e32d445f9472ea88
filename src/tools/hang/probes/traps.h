/* Spin loops that can keep their own release from running, found without running them. */
#pragma once

#include "sass/program.h"

typedef struct {
    /* Instructions. */
    uint32_t poll;
    uint32_t meeting; /* where those who would release it wait for those who spin */
    uint32_t release;
} Trap;

typedef VEC(Trap) Traps;

Traps hang_traps(Job *job, const Program *program);
