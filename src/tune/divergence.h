/* The divergence benchmark of Bialas and Strzelecki: one warp runs a loop, or two nested ones, that
   n of its lanes leave early and one by one. The longest path is the same for every n. */
#pragma once

#include "litmus/driver.h"
#include "tune/loops.h"

#include <jansson.h>
#include <stdio.h>

typedef enum {
    LOOP_SINGLE,
    LOOP_NESTED,
    LOOP_KERNELS
} LoopKernel;

typedef struct {
    unsigned cycles;
    unsigned splits; /* these four are the emulated stack's */
    unsigned pushes, depth, spills;
} LoopPoint;

/* cycles = base + slope * splits, by least squares. */
typedef struct {
    double base, slope, worst_residual;
} Fit;

typedef struct {
    LoopPoint points[LOOP_KERNELS][LOOP_LANES]; /* by n */
    Fit fits[LOOP_KERNELS];
    bool is_timed;
} Divergence;

extern const char *const loop_names[LOOP_KERNELS];

Bytes loops_image(void);

/* In emulate.c: runs the kernels under the CPU device's `stack` scheduler. */
Divergence divergence_emulate(Job *job);

/* Adds the GPU's cycles and their fits. */
void divergence_measure(Job *job, const Driver *driver, Divergence *divergence);

Fit fit_cycles(const LoopPoint points[LOOP_LANES]);

/* In plot.c. */
json_t *divergence_json(const Divergence *divergence);
