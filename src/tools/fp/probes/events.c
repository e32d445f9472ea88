/* The routine that sends the host a site's outcomes. The device remembers what it has sent, so a
   known outcome costs one cached load. */
#include "tools/fp/probes/probes.h"

/* Kept above the outcomes in their word. */
enum {
    UNSENT = FP_IS_FIRST,
    LANES_SHIFT = 24,
    LANES = 63 << LANES_SHIFT
};

typedef struct {
    const Routine *routine;
    Emitter *e;
    Operand active; /* the lanes that take part in a step */
    Operand site, outcomes;
    Operand word; /* the low one of the frame's result */
    Operand pointer, low, high;
} EventWriter;

static void compare(const EventWriter *t, const char *spelling, Operand a, Operand b,
                    Operand previous)
{
    EMIT(t->e, spelling, t->active, pred(PT), a, b, previous);
}

static void take_lanes_with(const EventWriter *t, uint32_t bits)
{
    emit_has_any(t->e, t->active, t->outcomes, bits);
}

static void load_number(const EventWriter *t, Operand launch)
{
    LOAD_PARAMETER(t->routine, t->low, base);
    EMIT_IF(t->e, t->active, "LDG.E", t->low,
            address(t->low.reg, offsetof(LaunchBase, launches_before)));
    EMIT(t->e, "LDC", t->high,
         constant(0, t->routine->parameter + offsetof(ProbeParameter, launch)));
    EMIT(t->e, "IADD3", launch, t->high, t->low, reg(RZ));
}

/* Leaves 1 in `high` if the launcher is half of the ring behind, and else 0. */
static void ask_if_behind(const EventWriter *t)
{
    LOAD_PARAMETER(t->routine, t->pointer, window);
    EMIT_IF(t->e, t->active, "LDG.E.STRONG.SYS", t->high,
            address(t->pointer.reg, offsetof(DeviceWindow, read)));
    LOAD_PARAMETER(t->routine, t->pointer, cursor);
    EMIT_IF(t->e, t->active, "LDG.E.STRONG.GPU", t->low, address(t->pointer.reg, 0));
    EMIT(t->e, "IADD3", t->high, t->low, imm((uint32_t) - (EVENT_CAPACITY / 2)), negate(t->high));
    EMIT(t->e, "VIMNMX", t->high, t->high, reg(RZ), negate(pred(PT)));
    EMIT(t->e, "VIMNMX", t->high, t->high, imm(1), pred(PT));
}

/* Leaves `pointer` at the credit that the outcomes draw on. */
static void find_credit(const EventWriter *t)
{
    LOAD_PARAMETER(t->routine, t->pointer, state);
    emit_logic(t->e, t->low, t->outcomes, imm(FP_WITH_NAN), reg(RZ), LUT_A & LUT_B);
    EMIT(t->e, "VIMNMX.U32", t->low, t->low, imm(1), pred(PT));
    EMIT(t->e, "IMAD.WIDE.U32", t->pointer, t->low, imm(sizeof(uint32_t)), t->pointer);
}

/* It rises with the launches, by more than all resident threads can overdraw. */
void fp_emit_credit_floor(Emitter *e, Operand launch)
{
    enum {
        FLOOR_PER_LAUNCH = 16
    };
    emit_logic(e, launch, launch, imm(-(uint32_t)FP_TRACE_RENEWAL), reg(RZ), LUT_A & LUT_B);
    EMIT(e, "IMAD", launch, launch, imm(FLOOR_PER_LAUNCH), reg(RZ));
}

static void load_floor(const EventWriter *t)
{
    load_number(t, t->word);
    fp_emit_credit_floor(t->e, t->word);
}

/* Marks the lanes that seem to have credit. The others lose what is only for a trace. */
static void mark_traced(const EventWriter *t)
{
    take_lanes_with(t, FP_OUTCOMES);
    find_credit(t);
    EMIT_IF(t->e, t->active, "LDG.E", t->pointer, address(t->pointer.reg, 0));
    load_floor(t);
    EMIT(t->e, "IADD3", t->low, t->pointer, negate(t->word), reg(RZ));
    compare(t, "ISETP.LT.AND", t->low, imm(FP_TRACE_CREDIT), t->active);
    emit_logic(t->e, t->low, t->outcomes, imm(FP_IS_TRACED), reg(RZ), LUT_A | LUT_B);
    EMIT(t->e, "SEL", t->low, t->low, reg(RZ), t->active);
    take_lanes_with(t, FP_IS_TRACED);
    EMIT(t->e, "SEL", t->outcomes, reg(RZ), t->outcomes, t->active);
    emit_logic(t->e, t->outcomes, t->outcomes, t->low, reg(RZ), LUT_A | LUT_B);
}

/* Each marked lane spends one, or finds that others came first. If the launcher is behind, the next
   is made the last. */
static void spend_credit(const EventWriter *t)
{
    Operand floor = t->word, spent = address(t->pointer.reg, 0);
    take_lanes_with(t, FP_IS_TRACED);
    emit_forget_digest(t->routine);
    load_floor(t);
    ask_if_behind(t);
    EMIT(t->e, "IMAD", t->high, t->high, imm(FP_TRACE_CREDIT - 1), floor);
    find_credit(t);
    EMIT_IF(t->e, t->active, "ATOMG.E.MAX.STRONG.GPU", pred(PT), t->low, spent, t->high);
    EMIT(t->e, "MOV", t->high, imm(1));
    EMIT_IF(t->e, t->active, "ATOMG.E.ADD.STRONG.GPU", pred(PT), t->low, spent, t->high);
    EMIT(t->e, "IADD3", t->low, t->low, negate(floor), reg(RZ));
    compare(t, "ISETP.LT.U32.AND", t->low, imm(FP_TRACE_CREDIT), t->active);
    /* The sign says that it is the last. */
    EMIT(t->e, "IADD3", t->low, negate(t->low), imm(FP_TRACE_CREDIT - 2), reg(RZ));
    emit_logic(t->e, t->low, t->low, imm(FP_ENDS_TRACE), t->outcomes, (LUT_A & LUT_B) | LUT_C);
    emit_logic(t->e, t->outcomes, t->outcomes, imm(FP_IS_TRACED), reg(RZ), LUT_A & ~LUT_B);
    EMIT(t->e, "SEL", t->outcomes, t->low, t->outcomes, t->active);
}

/* Gives `launch` the number under which the outcomes are sent, which is 0 for those sent once. */
static void load_launch(const EventWriter *t, Operand launch)
{
    take_lanes_with(t, FP_SENT_EACH_LAUNCH);
    load_number(t, t->high);
    EMIT(t->e, "SEL", launch, t->high, reg(RZ), t->active);
}

/* Leaves `pointer` at the FpSent, and in `word` the launch that it is for. */
static void find_sent(const EventWriter *t)
{
    load_launch(t, t->word);
    LOAD_PARAMETER(t->routine, t->pointer, state);
    EMIT_IF(t->e, t->active, "LDC.64", t->pointer,
            constant(0, t->routine->parameter + offsetof(ProbeParameter, cursor)));
    EMIT(t->e, "IMAD", t->low, t->word, imm(FP_SENT_STRIDE),
         settings_of(t->routine)->screen ? reg(RZ) : t->site);
    emit_logic(t->e, t->low, t->low, imm(FP_SENT_SLOTS - 1), reg(RZ), LUT_A & LUT_B);
    EMIT(t->e, "IADD3", t->low, t->low, imm(SHARED_STATE / sizeof(FpSent)), reg(RZ));
    EMIT(t->e, "MOV", t->high, imm(fp_sites_offset(t->routine->settings) / sizeof(FpSent)));
    EMIT_IF(t->e, negate(t->active), "IMAD", t->low, t->site, imm(sizeof(FpState) / sizeof(FpSent)),
            t->high);
    EMIT(t->e, "IMAD.WIDE.U32", t->pointer, t->low, imm(sizeof(FpSent)), t->pointer);
}

/* A stale value from the cache only leads on to the atomics. */
static void mark_unsent(const EventWriter *t)
{
    find_sent(t);
    take_lanes_with(t, FP_OUTCOMES);
    EMIT_IF(t->e, t->active, "LDG.E.64", t->low, address(t->pointer.reg, 0));
    emit_logic(t->e, t->low, t->outcomes, t->low, reg(RZ), LUT_A & ~LUT_B);
    compare(t, "ISETP.LT.U32.AND", t->high, t->word, t->active);
    compare(t, "ISETP.NE.OR", t->low, reg(RZ), t->active);
    EMIT_IF(t->e, t->active, "IADD3", t->outcomes, t->outcomes, imm(UNSENT), reg(RZ));
}

/* Of the lanes with equal outcomes the first goes on, with their number. The others keep only
   their part in a trace. */
static void choose_leaders(const EventWriter *t)
{
    EMIT(t->e, "MATCH.ANY", t->low, t->outcomes);
    EMIT(t->e, "S2R", t->high, special(SR_LTMASK));
    emit_logic(t->e, t->high, t->low, t->high, reg(RZ), LUT_A & LUT_B);
    compare(t, "ISETP.EQ.AND", t->high, reg(RZ), pred(PT));
    EMIT(t->e, "POPC", t->low, t->low);
    EMIT_IF(t->e, t->active, "IMAD", t->outcomes, t->low, imm(1 << LANES_SHIFT), t->outcomes);
    EMIT_IF(t->e, negate(t->active), "LOP3.LUT", t->outcomes, t->outcomes, imm(~(uint32_t)UNSENT),
            reg(RZ), imm(LUT_A & LUT_B), negate(pred(PT)));
}

/* The counter of a lane's gravest birth, with `low` as its base. */
static Operand find_counter(const EventWriter *t, Operand scratch)
{
    emit_logic(t->e, scratch, t->outcomes, imm(FP_BIRTHS), reg(RZ), LUT_A & LUT_B);
    EMIT(t->e, "FLO.U32", scratch, scratch);
    LOAD_PARAMETER(t->routine, t->low, state);
    EMIT(t->e, "IMAD.WIDE.U32", t->low, t->site, imm(sizeof(FpState)), t->low);
    EMIT(t->e, "IMAD.WIDE.U32", t->low, scratch, imm(sizeof(uint64_t)), t->low);
    take_lanes_with(t, FP_BIRTHS);
    return address(t->low.reg, fp_sites_offset(t->routine->settings) +
                                   (int64_t)offsetof(FpState, births) -
                                   8 * (int64_t)FP_FIRST_BIRTH_BIT);
}

/* Whoever first marks a birth in a launch has read its counter before any warp of that launch has
   added to it, which lets the launcher split the count between launches. */
static void claim(const EventWriter *t)
{
    Operand counter = find_counter(t, t->word);
    EMIT_IF(t->e, t->active, "LDG.E.STRONG.GPU", t->word, counter);
    load_launch(t, t->high);
    emit_logic(t->e, t->low, t->word, reg(RZ), reg(RZ),
               LUT_A & LUT_B); /* 0, once that load is over */
    take_lanes_with(t, UNSENT);
    EMIT_IF(t->e, t->active, "ATOMG.E.MAX.64.STRONG.GPU", pred(PT), t->low,
            address(t->pointer.reg, 0), t->low);
    emit_logic(t->e, t->high, t->outcomes, imm(FP_OUTCOMES), reg(RZ), LUT_A & LUT_B);
    EMIT_IF(t->e, t->active, "ATOMG.E.OR.STRONG.GPU", pred(PT), t->low, address(t->pointer.reg, 0),
            t->high);
    emit_logic(t->e, t->low, t->high, t->low, reg(RZ), LUT_A & ~LUT_B);
    compare(t, "ISETP.EQ.AND", t->low, reg(RZ), t->active);
    EMIT_IF(t->e, t->active, "IADD3", t->outcomes, t->outcomes, imm((uint32_t)-UNSENT), reg(RZ));
}

static void count_births(const EventWriter *t)
{
    Operand counter = find_counter(t, t->pointer);
    emit_logic(t->e, t->pointer, t->outcomes, imm(LANES), reg(RZ), LUT_A & LUT_B);
    compare(t, "ISETP.NE.AND", t->pointer, reg(RZ), t->active);
    EMIT(t->e, "SHF.R.U32.HI", t->pointer, reg(RZ), imm(LANES_SHIFT), t->pointer);
    EMIT(t->e, "MOV", reg(t->pointer.reg + 1U), reg(RZ));
    EMIT_IF(t->e, t->active, "ATOMG.E.ADD.64.STRONG.GPU", pred(PT), t->pointer, counter,
            t->pointer);
}

static void store_pair(const EventWriter *t, size_t member, unsigned pair)
{
    EMIT_IF(t->e, t->active, "STG.E.64.STRONG.SYS",
            address(t->pointer.reg, (int64_t)(offsetof(DeviceWindow, events) + member)), reg(pair));
}

/* Gives `low` the number of events before this one. */
static void count_event(const EventWriter *t)
{
    LOAD_PARAMETER(t->routine, t->pointer, cursor);
    EMIT(t->e, "MOV", t->high, imm(1));
    EMIT_IF(t->e, t->active, "ATOMG.E.ADD.STRONG.GPU", pred(PT), t->low, address(t->pointer.reg, 0),
            t->high);
    LOAD_PARAMETER(t->routine, t->pointer, window);
}

static void find_event(const EventWriter *t)
{
    emit_logic(t->e, t->high, t->low, imm(EVENT_CAPACITY - 1), reg(RZ), LUT_A & LUT_B);
    EMIT(t->e, "IMAD.WIDE.U32", t->pointer, t->high, imm(sizeof(Event)), t->pointer);
}

static void store_place(const EventWriter *t)
{
    for (unsigned i = 0; i < 6; i++) {
        EMIT(t->e, "S2R", reg(t->site.reg + i % 2),
             special(i < 3 ? SR_TID_X + i : SR_CTAID_X + i - 3));
        if (i % 2)
            store_pair(t, offsetof(Event, place) + sizeof(uint32_t) * (i - 1), t->site.reg);
    }
}

static void publish_event(const EventWriter *t)
{
    LOAD_PARAMETER(t->routine, t->site, launch);
    store_pair(t, offsetof(Event, launch), t->site.reg);
    LOAD_PARAMETER(t->routine, t->site, sites);
    EMIT(t->e, "IADD3", t->outcomes, t->low, imm(1), reg(RZ));
    emit_spelled(t->e, t->active, "MEMBAR.SC.SYS", NULL, 0);
    store_pair(t, offsetof(Event, sites), t->site.reg);
}

static void write_event(const EventWriter *t)
{
    const Frame *frame = t->routine->frame;
    take_lanes_with(t, UNSENT | FP_IS_TRACED);
    count_event(t);
    EMIT_IF(t->e, t->active, "STG.E.STRONG.SYS",
            address(t->pointer.reg, offsetof(DeviceWindow, has_events)), t->high);
    find_event(t);
    store_pair(t, offsetof(Event, site), frame->site);
    store_pair(t, offsetof(Event, count_before), frame->result);
    for (size_t i = 0; i < COUNT(frame->inputs); i++)
        store_pair(t, offsetof(Event, inputs) + 8 * i, frame->inputs[i]);
    store_place(t);
    LOAD_PARAMETER(t->routine, t->site, base);
    for (size_t i = 0; i < sizeof(LaunchBase) / 8; i++) {
        EMIT_IF(t->e, t->active, "LDG.E.64", reg(frame->inputs[i]),
                address(frame->site, 8 * (int64_t)i));
        store_pair(t, offsetof(Event, base) + 8 * i, frame->inputs[i]);
    }
    publish_event(t);
}

static EventWriter writer_of(const Routine *routine)
{
    const Frame *frame = routine->frame;
    return (EventWriter){routine,
                         routine->e,
                         pred(frame->predicate),
                         reg(frame->site),
                         reg(frame->site + 1U),
                         reg(frame->result),
                         reg(frame->address),
                         reg(frame->value),
                         reg(frame->value + 1U)};
}

/* A level is no sign of trouble, so it neither sets `has_events` nor crowds out other events. No
   graph is gauged, so the base is 0. */
void fp_emit_send_level(const Routine *routine)
{
    const EventWriter writer = writer_of(routine), *t = &writer;
    ask_if_behind(t);
    compare(t, "ISETP.EQ.AND", t->high, reg(RZ), t->active);
    count_event(t);
    find_event(t);
    store_pair(t, offsetof(Event, count_before), t->site.reg);
    emit_logic(t->e, t->site, t->outcomes, imm(FP_LEVEL_SITES - 1), reg(RZ), LUT_A & LUT_B);
    EMIT(t->e, "MOV", t->outcomes, imm(FP_LEVEL_EVENT));
    store_pair(t, offsetof(Event, site), t->site.reg);
    store_place(t);
    for (size_t i = 0; i < sizeof(LaunchBase) / 8; i++)
        store_pair(t, offsetof(Event, base) + 8 * i, RZ);
    publish_event(t);
}

/* One lane goes on for the warp: the last that has lost an element, or else the last that counts.
 */
static void choose_loser(const EventWriter *t)
{
    compare(t, "ISETP.GE.AND", t->site, reg(RZ), pred(PT));
    EMIT(t->e, "VOTE.ANY", t->high, pred(PT), t->active);
    compare(t, "ISETP.NE.AND", t->low, reg(RZ), pred(PT));
    EMIT(t->e, "SEL", t->low, t->low, t->high, t->active);
    EMIT(t->e, "FLO.U32", t->low, t->low);
    EMIT(t->e, "S2R", t->high, special(SR_LANEID));
    compare(t, "ISETP.EQ.AND", t->low, t->high, pred(PT));
    EMIT(t->e, "SEL", t->outcomes, t->outcomes, reg(RZ), t->active);
    compare(t, "ISETP.NE.AND", t->outcomes, reg(RZ), pred(PT));
}

/* As in claim(), whoever first marks a launch has read the counter before that launch adds to it.
 */
void fp_emit_count_losses(const Routine *routine)
{
    const EventWriter writer = writer_of(routine), *t = &writer;
    int64_t state = fp_sites_offset(routine->settings);
    Operand counter = address(t->pointer.reg, state + (int64_t)offsetof(FpState, births));
    Operand mark = address(t->pointer.reg, state + (int64_t)offsetof(FpState, ever.launch));
    choose_loser(t);
    LOAD_PARAMETER(routine, t->pointer, state);
    EMIT(t->e, "IMAD.WIDE.U32", t->pointer, t->site, imm(sizeof(FpState)), t->pointer);
    EMIT_IF(t->e, t->active, "LDG.E.64.STRONG.GPU", t->word, counter);
    load_number(t, t->high);
    EMIT(t->e, "SHF.R.U32.HI", t->low, reg(RZ), imm(FP_LOST_SHIFT), t->outcomes);
    EMIT(t->e, "VIMNMX.U32", t->low, t->low, imm(1), pred(PT));
    EMIT(t->e, "IMAD", t->high, t->high, imm(2), t->low);
    emit_logic(t->e, t->high, t->high, t->word, reg(RZ), LUT_A); /* once that load is over */
    EMIT_IF(t->e, t->active, "ATOMG.E.MAX.STRONG.GPU", pred(PT), t->low, mark, t->high);
    EMIT(t->e, "IADD3", t->low, t->high, negate(t->low), reg(RZ));
    EMIT(t->e, "VIMNMX", t->low, t->low, reg(RZ), negate(pred(PT)));
    EMIT(t->e, "VIMNMX", t->low, t->low, imm(2), pred(PT));
    EMIT_IF(t->e, t->active, "IMAD", t->outcomes, t->low, imm(1 << FP_LOSS_NEWS_SHIFT),
            t->outcomes);
    emit_logic(t->e, t->low, t->outcomes, imm(FP_WARP_ELEMENTS), reg(RZ), LUT_A & LUT_B);
    EMIT(t->e, "SHF.R.U32.HI", t->high, reg(RZ), imm(FP_LOST_SHIFT), t->outcomes);
    EMIT_IF(t->e, t->active, "ATOMG.E.ADD.64.STRONG.GPU", pred(PT), t->low, counter, t->low);
    take_lanes_with(t, 3 << FP_LOSS_NEWS_SHIFT);
    EMIT_IF(t->e, t->active, "IADD3", t->outcomes, t->outcomes, imm(UNSENT), reg(RZ));
    emit_return_if_none(routine);
    write_event(t);
    compare(t, "ISETP.NE.AND", reg(RZ), reg(RZ), pred(PT)); /* nothing is left to report */
}

void fp_emit_report(const Routine *routine)
{
    EventWriter t = writer_of(routine);
    bool traces = !settings_of(routine)->screen;
    if (traces) {
        mark_traced(&t);
        take_lanes_with(&t, FP_OUTCOMES);
        emit_return_if_none(routine);
    }
    mark_unsent(&t);
    take_lanes_with(&t, UNSENT | FP_BIRTHS | FP_IS_TRACED);
    emit_return_if_none(routine);
    if (traces) {
        spend_credit(&t);
        find_sent(&t);
    }
    take_lanes_with(&t, FP_BIRTHS); /* which are counted every time */
    emit_forget_digest(routine);
    choose_leaders(&t);
    claim(&t);
    count_births(&t);
    take_lanes_with(&t, UNSENT | FP_IS_TRACED);
    emit_return_if_none(routine);
    write_event(&t);
}
