/* What the kernels of the divergence benchmark write. They take its address, and the number of
   lanes that leave early: those have limits from 31 down, and the others 32. */
#pragma once

enum {
    LOOP_LANES = 32
};

typedef struct {
    unsigned cycles[LOOP_LANES];
    float sums[LOOP_LANES];
} LoopRun;
