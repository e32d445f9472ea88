/* Divergent branches: the code with which a warp counts how it takes each. */
#include "tools/diverge/diverge.h"

#include "tools/emit.h"

/* What a site's routine leaves for the counting. */
typedef struct {
    Emitter *e;
    Operand p;      /* the frame's predicate */
    Operand active; /* a mask of lanes, as is the next */
    Operand parts;  /* has as many bits as BranchCounters.parts gains */
    Operand way;
} Counting;

static Counting counting_of(const Routine *routine)
{
    const Frame *frame = routine->frame;
    return (Counting){routine->e, pred(frame->predicate), reg(frame->result),
                      reg(frame->result + 1U), reg(frame->site + 1U)};
}

static void compare(const Counting *t, const char *spelling, Operand a, Operand b)
{
    EMIT(t->e, spelling, t->p, pred(PT), a, b, pred(PT));
}

/* Sets the predicate in the lanes that meet the conditions from input `first` on. */
static void find_jumping(const Counting *t, const Frame *frame, const Site *site, unsigned first)
{
    for (unsigned i = first; i < site->input_count; i++)
        EMIT(t->e, "ISETP.NE.AND", t->p, pred(PT), reg(frame_input(frame, i)), reg(RZ),
             i == first ? pred(PT) : t->p);
}

static void examine_condition(const Counting *t, const Frame *frame, const Site *site)
{
    find_jumping(t, frame, site, 0);
    EMIT(t->e, "VOTE.ANY", t->parts, pred(PT), t->p);
    EMIT(t->e, "MOV", t->way, imm(WAY_SPLIT));
    compare(t, "ISETP.NE.AND", t->parts, t->active);
    EMIT(t->e, "SEL", t->way, t->way, imm(WAY_TAKEN), t->p);
    compare(t, "ISETP.NE.AND", t->parts, reg(RZ));
    EMIT(t->e, "SEL", t->way, t->way, imm(WAY_NOT_TAKEN), t->p);
}

/* The first lane of each path stands for it. */
static void examine_indirect(const Counting *t, const Frame *frame, const Site *site)
{
    Operand target = reg(frame_input(frame, 0));
    Operand alike = reg(frame->value), earlier = reg(frame->value + 1U);
    find_jumping(t, frame, site, 1);
    if (site->input_count > 1)
        EMIT(t->e, "SEL", target, target, imm(UINT32_MAX), t->p);
    EMIT(t->e, "MATCH.ANY", alike, target);
    EMIT(t->e, "S2R", earlier, special(SR_LTMASK));
    emit_logic(t->e, earlier, earlier, alike, reg(RZ), LUT_A & LUT_B);
    compare(t, "ISETP.EQ.AND", earlier, reg(RZ));
    EMIT(t->e, "VOTE.ANY", t->parts, pred(PT), t->p);
    EMIT(t->e, "MOV", t->way, imm(WAY_SPLIT));
    compare(t, "ISETP.NE.AND", alike, t->active);
    EMIT(t->e, "SEL", t->way, t->way, imm(WAY_TAKEN), t->p);
}

static void emit_examine(const Routine *routine, const Site *site, const Insn *insn)
{
    (void)insn;
    Counting t = counting_of(routine);
    EMIT(t.e, "VOTE.ANY", t.active, pred(PT), pred(PT));
    if (site->tag == SITE_CONDITION)
        examine_condition(&t, routine->frame, site);
    else if (site->tag == SITE_INDIRECT)
        examine_indirect(&t, routine->frame, site);
    else
        EMIT(t.e, "MOV", t.way, imm(WAY_NOT_TAKEN));
    compare(&t, "ISETP.EQ.AND", reg(RZ), reg(RZ));
}

/* Each addition has a pair of its own, so that none waits until another has been sent. */
static void emit_report(const Routine *routine)
{
    enum {
        WAY_SIZE = sizeof((BranchCounters *)0)->ways[0]
    };
    const Frame *frame = routine->frame;
    Counting t = counting_of(routine);
    unsigned one = frame->inputs[0], idle = frame->inputs[1], parts = frame->inputs[2];
    EMIT(t.e, "POPC", reg(idle), negate(t.active));
    EMIT(t.e, "POPC", reg(parts), t.parts);
    EMIT(t.e, "MOV", reg(one), imm(1));
    for (unsigned i = 0; i < COUNT(frame->inputs); i++)
        EMIT(t.e, "MOV", reg(frame->inputs[i] + 1U), reg(RZ));
    emit_find_counters(routine, sizeof(BranchCounters), t.active);
    EMIT(t.e, "IMAD.WIDE.U32", reg(frame->address), t.way, imm(WAY_SIZE), reg(frame->address));
    emit_count(routine, offsetof(BranchCounters, ways[0].executions), one);
    EMIT(t.e, "SEL", t.way, t.way, imm(WAY_NOT_TAKEN), t.p);
    EMIT(t.e, "ISETP.NE.AND", t.p, pred(PT), reg(idle), reg(RZ), t.p);
    emit_count(routine, offsetof(BranchCounters, ways[0].idle_lanes), idle);
    compare(&t, "ISETP.EQ.AND", t.way, imm(WAY_SPLIT));
    emit_count(routine, offsetof(BranchCounters, parts) - offsetof(BranchCounters, ways[WAY_SPLIT]),
               parts);
}

static uint64_t state_size(const void *settings, uint32_t sites)
{
    (void)settings;
    return counters_size(sites, sizeof(BranchCounters));
}

const Probe diverge_probe = {
    sizeof(ProbeParameter),
    diverge_select,
    .emit_examine = emit_examine,
    .emit_report = emit_report,
    .has_hot_stubs = true,
    .state_size = state_size,
    .counts = true,
};
