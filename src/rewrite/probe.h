/* What a tool tells the rewriter. A tool picks sites and writes their checks; it never picks a
   register, a scoreboard or a stall.

   Nearby sites form a group. On the hot path each watched value is folded into one summary, which
   is tested once after the group. If any active lane fails the test, the whole warp goes to a cold
   stub that examines the group's sites in order, each with the inputs that it had. */
#pragma once

#include "rewrite/emitter.h"

enum {
    MAX_SITE_INPUTS = 6
};

typedef struct {
    uint32_t index; /* of the instruction; one site each */
    Operand guard;  /* the lanes that count */
    /* 32-bit values as the instruction sees them: registers, immediates or constants. */
    Operand inputs[MAX_SITE_INPUTS];
    uint8_t input_count;
    /* The register, written by the instruction, to fold into the summary. With RZ the site is
       examined whenever it is reached, before the instruction runs. */
    uint8_t watched;
    /* A mask of the inputs that, if they would fail the test, make `watched` fail it too. */
    uint8_t carried;
    uint32_t tag; /* the tool's own */
} Site;

typedef VEC(Site) Sites;

/* Registers that cold code may use. Each is the first of an aligned pair. */
typedef struct {
    uint8_t inputs[MAX_SITE_INPUTS / 2]; /* the site's inputs, two a pair */
    uint8_t result;
    uint8_t address, value;
    uint8_t link; /* the rewriter's own */
    uint8_t predicate;
} Frame;

static inline unsigned frame_input(const Frame *frame, unsigned number)
{
    return frame->inputs[number / 2] + number % 2;
}

typedef struct {
    /* The size of the parameter that the kernel gains for the tool's state. */
    uint32_t parameter_size;

    /* Adds the sites of reachable code in order of index, and gives the tool's own mask of what it
       saw and cannot check. Null for a tool with no sites. */
    unsigned (*select)(Job *job, const Program *program, Sites *sites);

    /* summary = previous combined with value, in the lanes of `guard`. RZ is the empty summary. */
    void (*emit_fold)(Emitter *e, Operand guard, unsigned summary, unsigned value,
                      unsigned previous);

    /* Sets `predicate` in the lanes whose summary calls for a closer look. */
    void (*emit_test)(Emitter *e, unsigned predicate, unsigned summary);

    /* Sets frame->predicate in the lanes that have something to report, and leaves a word about it
       in frame->result + 1. It must keep the inputs and the link. */
    void (*emit_examine)(Emitter *e, const Site *site, const Insn *insn, const Frame *frame);

    /* The routine that all active lanes enter if any has something to report. Those lanes have
       frame->predicate set, and the site's number in the kernel in frame->result. `parameter` is
       the added parameter's offset in constant bank 0. */
    void (*emit_report)(Emitter *e, const Frame *frame, uint32_t parameter);
} Probe;
