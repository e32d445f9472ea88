/* The parts of the code that fp inserts. */
#pragma once

#include "tools/emit.h"
#include "tools/fp/probes/operations.h"

extern const Probe fp_probe, screen_probe;
extern const FpSettings fp_defaults;

static inline const FpSettings *settings_of(const Routine *routine)
{
    return routine->settings;
}

static inline const char *fp_fma_spelling(FpFormat format)
{
    return format == FP_F16 ? "HFMA2" : format == FP_BF16 ? "HFMA2.BF16_V2" : "FFMA";
}

/* The format in which a watched value is folded. */
FpFormat fp_folded_format(const Site *site, unsigned number);

typedef enum {
    MOOD_MASK_FACTOR, /* of a tolerated value in the sum: 0, or 1 so that a -Inf stays one */
    MOOD_SUM_LIMIT,   /* these two are for the groups that may be hushed */
    MOOD_SUMMARY_LIMIT
} FpMood;

static inline Operand fp_mood(FpMood which)
{
    return register_of(FIRST_UREG + which);
}

void fp_emit_mood(const Routine *routine);
void fp_emit_strict_mood(Emitter *e);
void fp_emit_group_test(Emitter *e, const GroupCheck *test);

/* In the lanes of the frame's predicate, whose outcomes are not 0. */
void fp_emit_note_store(const Routine *routine, Operand outcomes);

/* Turns a launch's number into the floor from which its kernel's credit counts. */
void fp_emit_credit_floor(Emitter *e, Operand launch);

/* Leaves a lane's outcomes in the word after frame->site, and its result's highest word in
   frame->result + 1. Outcomes with FP_IS_TRACED are for a trace alone. */
void fp_emit_examine(const Routine *routine, const Site *site, const Insn *insn);

/* Counts births, and writes an event for outcomes that have not been sent. */
void fp_emit_report(const Routine *routine);

/* Ends the examination of a loss's site. The outcomes hold the warp's counts, and frame->value the
   mask of the lanes that have lost an element. */
void fp_emit_count_losses(const Routine *routine);

/* The digest of a stub's values. */
bool fp_can_digest(const Site *site);
void fp_emit_recall(const Routine *routine, uint32_t number, const StubSite *sites, unsigned count);
void fp_emit_remember(const Routine *routine);

/* The gauges, which find the stored value that is nearest to its format's limit. */
void fp_emit_gauged_test(Emitter *e, unsigned predicate, unsigned summary, uint32_t parameter);
void fp_emit_gauge(const Routine *routine, const Site *site, uint32_t number, Operand input,
                   Operand guard);
void fp_emit_gauge_report(const Routine *routine);

/* Sends the level in the word after frame->site, from the lanes of the frame's predicate. */
void fp_emit_send_level(const Routine *routine);
