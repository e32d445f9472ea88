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
    if (tag.if_parted) {
        EMIT(e, "VOTE.ANY", reg(summary), pred(PT), pred(PT));
        EMIT(e, "IADD3", reg(summary), reg(summary), imm(1), reg(RZ));
        EMIT(e, "VIMNMX.U32", reg(summary), reg(summary), imm(1), pred(PT));
        EMIT(e, "IMAD", reg(summary), reg(summary), imm(WINDOW), reg(RZ));
        return;
    }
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
    EMIT(e, "SHF.R.U32.HI", warp, reg(RZ), imm(WARP_IN_VIRTID), place);
    emit_logic(e, slot, slot, imm(WATCHED_MULTIPROCESSORS - 1), reg(RZ), LUT_A & LUT_B);
    emit_logic(e, place, place, imm(WARP_SIZE - 1), reg(RZ), LUT_A & LUT_B);
    emit_logic(e, warp, warp, imm(WATCHED_WARPS - 1), reg(RZ), LUT_A & LUT_B);
    EMIT(e, "IMAD", slot, slot, imm(WATCHED_WARPS), warp);
    EMIT(e, "IMAD.WIDE.U32", reg(frame->address), slot, imm(sizeof(WarpNotes)),
         reg(frame->address));
    EMIT(e, "IMAD.WIDE.U32", reg(frame->result), place, imm(sizeof(LaneNote)), reg(frame->address));
}

static void find_active(const Routine *routine)
{
    EMIT(routine->e, "ISETP.GE.AND", pred(routine->frame->predicate), pred(PT),
         reg(routine->frame->site), reg(RZ), pred(PT));
}

/* An ordinary load would not do: the state lies in a cache of its own.
   It leaves the inputs as those of a spin whose address is not known. */
static void note_mbarrier(const Routine *routine)
{
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    unsigned bits = frame->inputs[0], place = frame->inputs[2];
    EMIT(e, "IADD3", reg(place), reg(frame_input(frame, 0)), reg(frame_input(frame, 1)),
         reg(frame_input(frame, 2)));
    EMIT(e, "MOV", reg(place + 1), reg(frame->site));
    find_active(routine);
    EMIT_IF(e, pred(frame->predicate), "SYNCS.LD.64", reg(bits), address(place, 0));
    find_notes(routine);
    store(routine, "STG.E.64", frame->address, offsetof(WarpNotes, awaited.bits), bits);
    store(routine, "STG.E.64", frame->address, offsetof(WarpNotes, awaited.address), place);
    for (unsigned i = 0; i < 2; i++)
        EMIT(e, "MOV", reg(bits + i), reg(RZ));
}

/* A block's first thread clears what an earlier launch has left, and then adds 1. */
static void count_block(const Routine *routine)
{
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    Operand first = pred(frame->predicate), slot = reg(frame->site + 1U);
    Operand low = reg(frame->value), launch = reg(frame->value + 1U);
    Operand ids[] = {reg(frame->result), reg(frame->result + 1U), reg(frame->inputs[2])};
    LOAD_PARAMETER(routine, reg(frame->inputs[1]), base);
    LOAD_PARAMETER(routine, reg(frame->address), state);
    EMIT(e, "LDC", launch, constant(0, routine->parameter + offsetof(ProbeParameter, launch)));
    for (unsigned i = 0; i < COUNT(ids); i++)
        EMIT(e, "S2R", ids[i], special(SR_TID_X + i));
    EMIT(e, "LDG.E", low, address(frame->inputs[1], offsetof(LaunchBase, launches_before)));
    emit_logic(e, ids[0], ids[0], ids[1], ids[2], LUT_A | LUT_B | LUT_C);
    EMIT(e, "ISETP.EQ.AND", first, pred(PT), ids[0], reg(RZ), pred(PT));
    EMIT(e, "IADD3", launch, launch, low, reg(RZ));
    emit_logic(e, slot, launch, imm(COUNTED_LAUNCHES - 1), reg(RZ), LUT_A & LUT_B);
    EMIT(e, "IMAD.WIDE.U32", reg(frame->address), slot, imm(sizeof(StartCount)),
         reg(frame->address));
    EMIT(e, "MOV", low, reg(RZ));
    store(routine, "REDG.E.MAX.64.STRONG.GPU", frame->address, offsetof(Notes, started), low.reg);
    EMIT(e, "MOV", low, imm(1));
    EMIT(e, "MOV", launch, reg(RZ));
    emit_count(routine, offsetof(Notes, started), low.reg);
}

/* Leaves the lane's state in the word after its site. */
static void emit_examine(const Routine *routine, const Site *site, const Insn *insn)
{
    (void)insn;
    HangTag tag = {site->tag};
    if (tag.reads_mbarrier)
        note_mbarrier(routine);
    if (tag.counts_blocks)
        count_block(routine);
    EMIT(routine->e, "MOV", reg(routine->frame->site + 1U), imm(tag.state));
    find_active(routine);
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
    LOAD_PARAMETER(routine, reg(frame->inputs[1]), base);
    find_notes(routine);
    note_site(routine);
    EMIT(routine->e, "ISETP.NE.AND", pred(frame->predicate), pred(PT), reg(frame->site + 1U),
         imm(LANE_ENDS), pred(PT));
    emit_return_if_none(routine);
    note_thread(routine);
}

/* Only a wait within a spin needs the beat. */
static void note_wait(const Routine *routine, HangTag tag, uint32_t number, Operand guard)
{
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    Operand word = reg(frame->value), fixed = reg(frame->value + 1U);
    find_notes(routine);
    EMIT(e, "MOV", tag.spin ? fixed : word, imm(number | (uint32_t)LANE_WAITS << STATE_SHIFT));
    if (tag.spin) {
        EMIT(e, "CS2R.32", word, special(SR_CLOCKLO));
        EMIT(e, "IMAD", word, word, imm(1 << (BEAT_SHIFT - BEAT_IN_CLOCK)), reg(RZ));
        emit_logic(e, word, word, imm((1 << STATE_SHIFT) - (1 << BEAT_SHIFT)), fixed,
                   (LUT_A & LUT_B) | LUT_C);
    }
    EMIT_IF(e, guard, "STG.E", address(frame->result, 0), word);
}

/* Its key is that of announcement_key(). */
static void note_announcement(const Routine *routine, uint32_t number, const Operand *inputs,
                              Operand guard)
{
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    Operand key = reg(frame->value), what = reg(frame->value + 1U), place = reg(frame->result);
    Operand ids[] = {what, place, reg(frame->result + 1U)};
    for (unsigned i = 0; i < COUNT(ids); i++)
        EMIT(e, "S2R", ids[i], special(SR_CTAID_X + i));
    EMIT(e, "LDC", key, constant(0, routine->parameter + offsetof(ProbeParameter, sites)));
    LOAD_PARAMETER(routine, reg(frame->address), state);
    for (unsigned i = 0; i < COUNT(ids); i++)
        EMIT(e, "IMAD", key, key, imm(KEY_FACTOR), ids[i]);
    EMIT(e, "MOV", place, inputs[0]);
    for (unsigned i = 1; i < ADDRESS_INPUTS; i++)
        EMIT(e, "IADD3", place, place, inputs[i], reg(RZ));
    EMIT(e, "IMAD", key, key, imm(KEY_FACTOR * KEY_FACTOR), reg(RZ));
    EMIT(e, "MOV", what, imm(number));
    EMIT(e, "IMAD", key, place, imm(KEY_FACTOR << 8), key);
    EMIT(e, "IMAD", what, inputs[ADDRESS_INPUTS], imm(1 << ANNOUNCER_BITS), what);
    EMIT(e, "SHF.R.U32.HI", place, reg(RZ), imm(32 - ANNOUNCEMENT_BITS), key);
    EMIT(e, "IMAD.WIDE.U32", reg(frame->address), place, imm(sizeof(AnnouncementNote)),
         reg(frame->address));
    EMIT_IF(e, guard, "STG.E.64", address(frame->address, offsetof(Notes, announcements)), key);
}

static void emit_direct(const Routine *routine, const Site *site, uint32_t number,
                        const Operand *inputs, Operand guard)
{
    if (!(HangTag){site->tag}.announces)
        note_wait(routine, (HangTag){site->tag}, number, guard);
    else if (number < 1 << ANNOUNCER_BITS)
        note_announcement(routine, number, inputs, guard);
}

const Probe hang_probe = {
    sizeof(ProbeParameter),     hang_select, emit_fold, emit_test, emit_examine, emit_report,
    .emit_direct = emit_direct,
};
