/* Holds up chosen warps where they start or have synchronised, and before chosen asynchronous
   copies.

   Time is cut into epochs, and every other one has no delays. So a program takes at most about
   twice as long for them, however many barriers it passes. */
#pragma once

#include "rewrite/probe.h"
#include "stress/pattern.h"
#include "tools/fence/probes/renumber.h"

enum {
    EPOCH_SHIFT = 20, /* of nanoseconds */
    /* It holds all patches. A word that warps set when they make stress follows it. */
    DELAY_SCRATCH_SIZE = sizeof(uint32_t) * STRESS_PATCHES * MAX_PATCH_WORDS
};

typedef struct {
    uint64_t scratch;
    uint32_t seed;
    /* A mask of the timer: a warp that starts while it matches is not delayed. A grid that is all
       resident starts only once, so it can do without. */
    uint32_t rest_at_start;
    /* The stress that delayed warps make, where the launch leaves no room for another kernel. */
    uint32_t loads, stores, spread, patch_size;
} Delays;

/* The parameter that a kernel gains. */
typedef struct {
    Renumbering renumbering;
    Delays delays;
} FenceParameter;

/* By instruction, the delays that come before it. `kinds` is a DelayKinds. */
const uint8_t *choose_delays(Job *job, const Program *program, unsigned kinds);
void add_delay_sites(Job *job, Sites *sites, uint32_t index, unsigned delays);

/* A Probe's emit_examine() and emit_report(). */
void emit_delay(const Routine *routine, const Site *site, const Insn *insn);
void emit_waiting(const Routine *routine);
