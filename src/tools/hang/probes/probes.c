/* Deadlocks and livelocks: the code with which warps note their place for the watchdog. */
#include "tools/emit.h"
#include "tools/hang/probes/sites.h"

enum {
    /* A sampled site is noted while these bits of the clock are set: 256 cycles in 262,144. */
    WINDOW = 0x3ff00,
    BEAT_IN_CLOCK = 18,
    BEAT_SHIFT = 21,
    STATE_SHIFT = 30,
    WARP_IN_VIRTID = 8,
};

static void emit_fold(Emitter *e, const Site *site, unsigned number, Operand value,
                      unsigned summary, unsigned previous)
{
    (void)number;
    (void)value;
    (void)previous;
    HangTag tag = {site->tag};
    if (!tag.sampled) {
        EMIT_IF(e, site->guard, "MOV", reg(summary), imm(WINDOW));
        return;
    }
    EMIT(e, "CS2R.32", reg(summary), special(SR_CLOCKLO));
    emit_logic(e, reg(summary), reg(summary), imm(WINDOW), reg(RZ), LUT_A & LUT_B);
}

static void emit_test(Emitter *e, unsigned predicate, unsigned summary)
{
    EMIT(e, "ISETP.EQ.AND", pred(predicate), pred(PT), reg(summary), imm(WINDOW), pred(PT));
}

/* Leaves the lane's state in the word after its site. */
static void emit_examine(const Routine *routine, const Site *site, const Insn *insn)
{
    (void)insn;
    const Frame *frame = routine->frame;
    HangTag tag = {site->tag};
    EMIT(routine->e, "MOV", reg(frame->site + 1U), imm(tag.state));
    EMIT(routine->e, "ISETP.GE.AND", pred(frame->predicate), pred(PT), reg(frame->site), reg(RZ),
         pred(PT));
}

static void store(const Routine *routine, const char *spelling, unsigned base, size_t offset,
                  unsigned value)
{
    EMIT_IF(routine->e, pred(routine->frame->predicate), spelling, address(base, (int64_t)offset),
            reg(value));
}

/* Leaves frame->address at the warp's notes, and frame->result at the lane's. */
static void find_notes(const Routine *routine)
{
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    Operand place = reg(frame->value), slot = reg(frame->value + 1U), warp = reg(frame->result);
    EMIT(e, "S2R", place, special(SR_VIRTID));
    EMIT(e, "S2R", slot, special(SR_VIRTUALSMID));
    LOAD_PARAMETER(routine, reg(frame->address), state);
    LOAD_PARAMETER(routine, reg(frame->inputs[1]), base);
    EMIT(e, "SHF.R.U32.HI", warp, reg(RZ), imm(WARP_IN_VIRTID), place);
    emit_logic(e, warp, warp, imm(WATCHED_WARPS - 1), reg(RZ), LUT_A & LUT_B);
    EMIT(e, "IMAD", slot, slot, imm(WATCHED_WARPS), warp);
    emit_logic(e, slot, slot, imm(WARP_SLOTS - 1), reg(RZ), LUT_A & LUT_B);
    emit_logic(e, place, place, imm(WARP_SIZE - 1), reg(RZ), LUT_A & LUT_B);
    EMIT(e, "IMAD.WIDE.U32", reg(frame->address), slot, imm(sizeof(WarpNotes)),
         reg(frame->address));
    EMIT(e, "IMAD.WIDE.U32", reg(frame->result), place, imm(sizeof(LaneNote)), reg(frame->address));
}

static void note_site(const Routine *routine)
{
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    Operand active = pred(frame->predicate), state = reg(frame->site + 1U);
    Operand clock = reg(frame->value), word = reg(frame->value + 1U);
    Operand launch = reg(frame->inputs[2] + 1U), before = reg(frame->inputs[2]);
    EMIT(e, "LDG.E", before, address(frame->inputs[1], offsetof(LaunchBase, launches_before)));
    EMIT(e, "LDC", launch, constant(0, routine->parameter + offsetof(ProbeParameter, launch)));
    EMIT(e, "CS2R.32", clock, special(SR_CLOCKLO));
    EMIT(e, "IMAD", word, clock, imm(1 << (BEAT_SHIFT - BEAT_IN_CLOCK)), reg(RZ));
    emit_logic(e, word, word, imm((1 << STATE_SHIFT) - (1 << BEAT_SHIFT)), reg(frame->site),
               (LUT_A & LUT_B) | LUT_C);
    EMIT(e, "IMAD", word, state, imm(1 << STATE_SHIFT), word);
    EMIT(e, "IADD3", launch, launch, before, reg(RZ));
    EMIT(e, "MOV", before, constant(0, routine->parameter + offsetof(ProbeParameter, sites)));
    store(routine, "STG.E.64", frame->address, offsetof(WarpNotes, sites), before.reg);
    store(routine, "STG.E", frame->result, 0, word.reg);
    EMIT(e, "ISETP.LE.AND", active, pred(PT), state, imm(LANE_WORKS), active);
    store(routine, "STG.E", frame->address, offsetof(WarpNotes, advanced), clock.reg);
}

/* Who it is, which matters only for a lane that has not ended. */
static void note_thread(const Routine *routine)
{
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    Operand active = pred(frame->predicate);
    unsigned x = frame->value, y = x + 1, z = frame->inputs[2];
    EMIT(e, "ISETP.GE.AND", active, pred(PT), reg(frame->site), reg(RZ), pred(PT));
    EMIT(e, "S2R", reg(x), special(SR_TID_X));
    EMIT(e, "S2R", reg(y), special(SR_TID_X + 1));
    EMIT(e, "S2R", reg(z), special(SR_TID_X + 2));
    EMIT(e, "IMAD", reg(y), reg(z), imm(1 << 10), reg(y));
    EMIT(e, "IMAD", reg(frame->site), reg(y), imm(1 << 10), reg(x));
    EMIT(e, "S2R", reg(x), special(SR_CTAID_X));
    EMIT(e, "S2R", reg(y), special(SR_CTAID_X + 1));
    EMIT(e, "S2R", reg(z), special(SR_CTAID_X + 2));
    EMIT(e, "LDG.E", reg(z + 1), address(frame->inputs[1], offsetof(LaunchBase, replay)));
    store(routine, "STG.E", frame->result, offsetof(LaneNote, thread), frame->site);
    store(routine, "STG.E.64", frame->address, offsetof(WarpNotes, block), x);
    store(routine, "STG.E.64", frame->address, offsetof(WarpNotes, block[2]), z);
    EMIT(e, "ISETP.EQ.AND", active, pred(PT), reg(frame->site + 1U), imm(LANE_SPINS), active);
    store(routine, "STG.E.64", frame->address, offsetof(WarpNotes, polled), frame->inputs[0]);
}

static void emit_report(const Routine *routine)
{
    const Frame *frame = routine->frame;
    find_notes(routine);
    note_site(routine);
    EMIT(routine->e, "ISETP.NE.AND", pred(frame->predicate), pred(PT), reg(frame->site + 1U),
         imm(LANE_ENDS), pred(PT));
    emit_return_if_none(routine);
    note_thread(routine);
}

const Probe hang_probe = {
    sizeof(ProbeParameter), hang_select, emit_fold, emit_test, emit_examine, emit_report,
};
