#include "rewrite/stubs.h"

enum {
    FRAME_PAIRS = offsetof(Frame, predicate)
};

static bool is_tally(const Site *site)
{
    return site->examining == EXAMINE_TALLY;
}

/* How many inputs the site's routine gets. */
static unsigned examined_inputs(const Site *site)
{
    return is_tally(site) ? 1 : site->input_count;
}

/* The registers that a stub may use, and those among them whose values it must first spill. */
typedef struct {
    RegSet allowed;
    RegSet live; /* to put back */
    RegSet held; /* those, and the sites' inputs */
} Room;

static Room find_room(const Writer *w, const Emitter *e, const Group *group, const RegSet *live,
                      unsigned registers, bool may_wait)
{
    Room room = {idle_registers(w->subject, &e->flight, registers, may_wait), *live, {{0}}};
    regset_drop(&room.allowed, group->predicate_copy);
    for (unsigned i = 0; i < group->borrowed_count; i++)
        regset_drop(&room.live, group->borrowed[i]);
    room.held = room.live;
    for (unsigned s = 0; s < group->site_count; s++)
        for (unsigned i = 0; i < examined_inputs(site_of(w, group, s)); i++)
            operand_collect(&group->sites[s].inputs[i], &room.held);
    if (!w->subject->can_spill)
        regset_remove(&room.allowed, &room.held);
    return room;
}

/* How many of the pair need spilling; more than 2 if it cannot be had. */
static unsigned pair_cost(const Room *room, unsigned id)
{
    if (!regset_has(&room->allowed, id) || !regset_has(&room->allowed, id + 1))
        return 2 * FRAME_PAIRS + 1;
    return regset_has(&room->held, id) + regset_has(&room->held, id + 1);
}

static unsigned frame_cost(const Room *room, const Frame *frame)
{
    unsigned cost = 0;
    for (unsigned i = 0; i < FRAME_PAIRS; i++)
        cost += pair_cost(room, ((const uint8_t *)frame)[i]);
    return cost;
}

static bool find_cheapest_pairs(const Room *room, uint8_t *pairs, unsigned wanted)
{
    unsigned count = 0;
    for (unsigned cost = 0; cost <= 2; cost++)
        for (unsigned id = RZ - 1; id && count < wanted; id -= 2)
            if (pair_cost(room, id) == cost)
                pairs[count++] = (uint8_t)id;
    return count == wanted;
}

static bool find_cheapest_frame(const Room *room, Frame *frame)
{
    return find_cheapest_pairs(room, (uint8_t *)frame, FRAME_PAIRS);
}

/* Spills the registers of `taken` that are `held`. `slots` is by register, and 0 for the others. */
static void save_registers(Writer *w, Emitter *e, const RegSet *taken, const RegSet *held,
                           uint8_t *slots)
{
    uint8_t next_slot = MAX_BORROWED;
    REGSET_EACH (id, taken) {
        if (regset_has(held, id)) {
            slots[id] = next_slot++;
            spill(w, e, id, slots[id]);
        }
    }
}

static void restore_registers(Emitter *e, const RegSet *live, const uint8_t *slots)
{
    REGSET_EACH (id, live) {
        if (id < RZ && slots[id])
            EMIT(e, "LDL", reg(id), spill_slot(slots[id]));
    }
}

void emit_return_if_none(const Routine *routine)
{
    Operand any = pred(routine->frame->predicate);
    EMIT(routine->e, "VOTE.ANY", any, any);
    emit_return(routine->e, negate(any), routine->frame->link);
}

void emit_repeat_if_any(const Routine *routine)
{
    Operand any = pred(routine->frame->predicate);
    EMIT(routine->e, "VOTE.ANY", any, any);
    emit_drain(routine->e, true);
    emit_branch(routine->e, any, routine->start);
}

void emit_forget_digest(const Routine *routine)
{
    if (routine->has_digest)
        EMIT_IF(routine->e, pred(routine->frame->predicate), "STL", spill_slot(DIGEST_SLOT),
                reg(RZ));
}

static bool keeps_digests(const Writer *w)
{
    return w->layout->probe->can_digest && w->subject->can_spill;
}

static Routine routine_at(Writer *w, Emitter *e, const Frame *frame)
{
    w->spills |= keeps_digests(w);
    return (Routine){e, frame, w->layout->settings, w->layout->parameter, keeps_digests(w)};
}

static Routine start_routine(Writer *w, Emitter *e, const Frame *frame, Label *label)
{
    *label = assembly_label(&w->assembly);
    emitter_start(e, &w->assembly, STREAM_ROUTINES);
    emit_label(e, *label);
    Routine routine = routine_at(w, e, frame);
    routine.start = *label;
    return routine;
}

/* Each frame needs its own copy of the routines, so one that exists is worth a few spills. */
static Family *choose_family(Writer *w, const Frame *cheapest, const Room *room)
{
    enum {
        TOLERATED_SPILLS = 10
    };
    unsigned added = w->layout->probe->has_hot_stubs ? 0 : TOLERATED_SPILLS;
    unsigned tolerated = MIN(frame_cost(room, cheapest) + added, 2 * FRAME_PAIRS);
    VEC_EACH (known, &w->families) {
        if (known->frame.predicate == cheapest->predicate &&
            frame_cost(room, &known->frame) <= tolerated)
            return known;
    }
    Family *family = VEC_ADD(w->job, &w->families);
    *family = (Family){.frame = *cheapest};
    Emitter e;
    Routine routine = start_routine(w, &e, cheapest, &family->report);
    w->layout->probe->emit_report(&routine);
    emit_return(&e, pred(PT), cheapest->link);
    return family;
}

static Label find_examiner(Writer *w, Family *family, const Site *site)
{
    uint64_t tag = is_tally(site) ? UINT64_MAX : site->tag;
    VEC_EACH (known, &family->examiners) {
        if (known->tag == tag && known->shape == site->shape)
            return known->label;
    }
    Examiner examiner = {tag, site->shape, 0};
    Emitter e;
    Routine routine = start_routine(w, &e, &family->frame, &examiner.label);
    w->layout->probe->emit_examine(&routine, site, &w->subject->program->insns[site->index]);
    emit_return_if_none(&routine);
    emit_drain(&e, true);
    emit_branch(&e, pred(PT), family->report);
    *VEC_ADD(w->job, &family->examiners) = examiner;
    return examiner.label;
}

/* Only PLOP3 reads a uniform predicate, so the stub's own takes its value. */
static Operand in_lanes(Emitter *e, const Frame *frame, Operand operand)
{
    enum {
        ALL_THREE = 0x80
    };
    if (operand.kind != OPERAND_UPRED)
        return operand;
    EMIT(e, "PLOP3.LUT", pred(frame->predicate), pred(PT), pred(PT), pred(PT), operand,
         imm(ALL_THREE), imm(0));
    return pred(frame->predicate);
}

void emit_copy_input(const Routine *routine, Operand destination, Operand input)
{
    copy_input(routine->e, destination, input);
}

static void write_examination(Writer *w, Emitter *e, const Group *group, unsigned number,
                              Family *family, const uint8_t *slots)
{
    const Site *site = site_of(w, group, number);
    const Frame *frame = &family->frame;
    Label back = assembly_label(&w->assembly), examiner = find_examiner(w, family, site);
    for (unsigned i = 0; i < examined_inputs(site); i++) {
        Operand input = group->sites[number].inputs[i], staged = reg(frame_input(frame, i));
        if (input.kind == OPERAND_REG && slots[input.reg])
            EMIT(e, "LDL", staged, spill_slot(slots[input.reg]));
        else
            copy_input(e, staged, in_lanes(e, frame, input));
    }
    emit_label_offset(e, frame->link, back);
    EMIT(e, "MOV", reg(frame->site),
         imm(w->layout->first_number + site->number - site->stands_for));
    if (!is_true(site->guard) && !is_tally(site))
        EMIT(e, "SEL", reg(frame->site), reg(frame->site), imm(UINT32_MAX),
             in_lanes(e, frame, site->guard));
    emit_call(e, examiner);
    emit_label(e, back);
}

/* A stub that every warp takes is worth some occupancy, as long as half of the warps stay. */
static void spare_spills(const Writer *w, const Emitter *e, const Group *group, const RegSet *live,
                         Room *room, Frame *frame)
{
    enum {
        HALF_OCCUPANCY = 64
    };
    unsigned limit = w->subject->register_limit, cost = frame_cost(room, frame);
    Room wider = find_room(w, e, group, live, limit, false);
    Frame other = *frame;
    if (limit <= HALF_OCCUPANCY && find_cheapest_frame(&wider, &other) &&
        frame_cost(&wider, &other) < cost) {
        *room = wider;
        *frame = other;
    }
}

/* The sites that the stub examines, and their number; 0 if they can have no digest. */
static unsigned list_stub_sites(const Writer *w, const Group *group, StubSite *sites)
{
    unsigned count = 0;
    for (unsigned s = 0; s < group->site_count && !group->is_ahead; s++) {
        const Site *site = site_of(w, group, s);
        if (!w->layout->probe->can_digest(site))
            return 0;
        if (!is_tally(site) || group->sites[s].opens_tally)
            sites[count++] = (StubSite){site, group->sites[s].inputs, examined_inputs(site),
                                        group->sites[s].result};
    }
    return count;
}

/* Leaves the stub if every lane's digest is known, and otherwise keeps it in its slots. False if
   there is none. */
static bool write_recall(Writer *w, Emitter *e, const Group *group, Room room, Label back)
{
    Frame frame = {.predicate = group->predicate};
    Routine routine = routine_at(w, e, &frame);
    StubSite sites[MAX_GROUP_SITES];
    unsigned count = routine.has_digest ? list_stub_sites(w, group, sites) : 0;
    RegSet judged = {0}, taken = {0};
    for (const StubSite *s = sites; s < sites + count; s++) {
        for (unsigned i = 0; i < s->input_count; i++)
            operand_collect(&s->inputs[i], &judged);
        if (s->result == RESULT_IN_PLACE)
            regset_add(&judged, s->site->result);
    }
    regset_remove(&room.allowed, &judged);
    uint8_t pairs[3];
    if (!count || !find_cheapest_pairs(&room, pairs, COUNT(pairs)))
        return false;
    frame.site = pairs[0];
    frame.address = pairs[1];
    frame.value = pairs[2];
    for (unsigned i = 0; i < 2 * COUNT(pairs); i++)
        regset_add(&taken, pairs[i / 2] + i % 2);
    emit_await(e, &taken);
    uint8_t slots[RZ + 1] = {0};
    save_registers(w, e, &taken, &room.live, slots);
    w->layout->probe->emit_recall(&routine, w->layout->first_number + sites->site->number, sites,
                                  count);
    Operand unknown = pred(frame.predicate);
    EMIT(e, "VOTE.ANY", unknown, unknown);
    for (unsigned i = 0; i < 2; i++)
        EMIT_IF(e, unknown, "STL", spill_slot(DIGEST_SLOT + i), reg(frame.site + i));
    restore_registers(e, &room.live, slots);
    emit_branch(e, negate(unknown), back);
    return true;
}

static void write_remembering(Writer *w, Emitter *e, const Frame *frame)
{
    for (unsigned i = 0; i < 2; i++)
        EMIT(e, "LDL", reg(frame->site + i), spill_slot(DIGEST_SLOT + i));
    EMIT(e, "ISETP.NE.AND", pred(frame->predicate), pred(PT), reg(frame->site), reg(RZ), pred(PT));
    Routine routine = routine_at(w, e, frame);
    w->layout->probe->emit_remember(&routine);
}

bool is_gauged(const Writer *w, const Group *group)
{
    for (unsigned s = 0; s < group->site_count && w->subject->can_spill; s++)
        if (site_of(w, group, s)->is_gauged)
            return true;
    return false;
}

static Label find_gauge_report(Writer *w, Family *family)
{
    if (!family->gauge_report) {
        Emitter e;
        Routine routine = start_routine(w, &e, &family->frame, &family->gauge_report);
        w->layout->probe->emit_gauge_report(&routine);
        emit_return(&e, pred(PT), family->frame.link);
    }
    return family->gauge_report;
}

static void write_gauging(Writer *w, Emitter *e, const Group *group, Family *family,
                          const RegSet *kept)
{
    const Frame *frame = &family->frame;
    Routine routine = routine_at(w, e, frame);
    Label back = assembly_label(&w->assembly), report = find_gauge_report(w, family);
    const uint8_t pairs[] = {frame->site, frame->address, frame->value, frame->link};
    RegSet taken = {0};
    for (unsigned i = 0; i < 2 * COUNT(pairs); i++)
        regset_add(&taken, pairs[i / 2] + i % 2);
    uint8_t slots[RZ + 1] = {0};
    emit_await(e, &taken);
    save_registers(w, e, &taken, kept, slots);
    EMIT(e, "MOV", reg(frame->site + 1U), reg(RZ));
    for (unsigned s = 0; s < group->site_count; s++) {
        const Site *site = site_of(w, group, s);
        Operand input = group->sites[s].inputs[0];
        if (!site->is_gauged)
            continue;
        if (input.kind != OPERAND_REG || slots[input.reg]) {
            copy_input(e, reg(frame->value),
                       input.kind == OPERAND_REG ? spill_slot(slots[input.reg]) : input);
            input = reg(frame->value);
        }
        w->layout->probe->emit_gauge(&routine, site, w->layout->first_number + site->number,
                                     reg(input.reg), in_lanes(e, frame, site->guard));
    }
    emit_label_offset(e, frame->link, back);
    EMIT(e, "MOV", reg(frame->link + 1U), reg(RZ));
    emit_call(e, report);
    emit_label(e, back);
    restore_registers(e, kept, slots);
}

/* The start of a gauged group's stub. The rest finds everything as the hot code has left it. */
static void write_gauge(Writer *w, Emitter *e, const Group *group, GroupCheck test, Family *family,
                        RegSet kept, Label back)
{
    const Probe *probe = w->layout->probe;
    Operand any = pred(group->predicate);
    Label rest = assembly_label(&w->assembly);
    regset_add(&kept, test.summary);
    regset_add(&kept, test.sum);
    for (unsigned s = 0; s < group->site_count; s++)
        if (group->sites[s].result == RESULT_IN_PLACE)
            regset_add(&kept, site_of(w, group, s)->result);
    probe->emit_group_test(e, &(GroupCheck){test.predicate, RZ, RZ, .gauge = w->layout->parameter});
    EMIT(e, "VOTE.ANY", any, any);
    emit_branch(e, negate(any), rest);
    Emitter gauge;
    emitter_fork(&gauge, e, STREAM_STUBS);
    write_gauging(w, &gauge, group, family, &kept);
    if (is_folded_group(group)) {
        probe->emit_group_test(&gauge, &test);
        EMIT(&gauge, "VOTE.ANY", any, any);
        emit_branch(&gauge, negate(any), back);
    }
    emit_drain(&gauge, true);
    emit_label(e, rest);
}

static void write_direct(Writer *w, Emitter *e, const Group *group, const RegSet *live)
{
    const Site *site = site_of(w, group, 0);
    RegSet inputs = {0}, taken = {0};
    for (unsigned i = 0; i < site->input_count; i++)
        operand_collect(&group->sites->inputs[i], &inputs);
    uint8_t pairs[3], slots[RZ + 1] = {0};
    Room room;
    for (unsigned effort = 0;; effort++) {
        room =
            find_room(w, e, group, live,
                      effort < 2 ? w->layout->cold_registers : w->subject->register_limit, effort);
        regset_remove(&room.allowed, &inputs);
        if (find_cheapest_pairs(&room, pairs, COUNT(pairs)))
            break;
        if (effort == 2)
            fail(w->job, REASON_NO_REGISTERS, "too few idle registers for the probe at 0x%x",
                 group->first * INSN_SIZE);
    }
    Frame frame = {
        .result = pairs[0], .address = pairs[1], .value = pairs[2], .predicate = group->predicate};
    for (unsigned i = 0; i < 2 * COUNT(pairs); i++)
        regset_add(&taken, pairs[i / 2] + i % 2);
    emit_await(e, &taken);
    save_registers(w, e, &taken, &room.live, slots);
    Routine routine = routine_at(w, e, &frame);
    w->layout->probe->emit_direct(&routine, site, w->layout->first_number + site->number,
                                  group->sites->inputs, in_lanes(e, &frame, site->guard));
    restore_registers(e, &room.live, slots);
}

void write_stub(Writer *w, const Emitter *hot, const Group *group, GroupCheck test,
                const RegSet *live, Label entry, Label back)
{
    Emitter e;
    emitter_fork(&e, hot, STREAM_STUBS);
    emit_label(&e, entry);
    if (site_of(w, group, 0)->is_direct) {
        write_direct(w, &e, group, live);
        emit_branch(&e, pred(PT), back);
        return;
    }
    Frame frame = {.predicate = group->predicate};
    /* Waiting for the program's loads costs only this stub; more registers cost the whole kernel.
     */
    Room room = find_room(w, &e, group, live, w->layout->cold_registers, false);
    if (!find_cheapest_frame(&room, &frame))
        room = find_room(w, &e, group, live, w->layout->cold_registers, true);
    if (!find_cheapest_frame(&room, &frame))
        room = find_room(w, &e, group, live, w->subject->register_limit, true);
    if (!find_cheapest_frame(&room, &frame))
        fail(w->job, REASON_NO_REGISTERS, "too few idle registers to examine the checks at 0x%x",
             group->first * INSN_SIZE);
    if (w->layout->probe->has_hot_stubs)
        spare_spills(w, &e, group, live, &room, &frame);
    Family *family = choose_family(w, &frame, &room);
    if (is_gauged(w, group))
        write_gauge(w, &e, group, test, family, room.held, back);
    if (w->subject->has_mood && is_folded_group(group))
        w->layout->probe->emit_strict_mood(&e);
    bool has_digest = write_recall(w, &e, group, room, back);
    uint8_t slots[RZ + 1] = {0};
    RegSet taken = {0}, stack_pointer = regset_range(STACK_POINTER, STACK_POINTER + 1);
    for (unsigned i = 0; i < 2 * FRAME_PAIRS; i++)
        regset_add(&taken, ((const uint8_t *)&family->frame)[i / 2] + i % 2);
    emit_await(&e, &taken);
    save_registers(w, &e, &taken, &room.held, slots);
    /* Without a digest, the routines write to its slot all the same. */
    if (!has_digest && keeps_digests(w) && w->subject->program->spare_stack == URZ)
        emit_await(&e, &stack_pointer);
    EMIT(&e, "MOV", reg(family->frame.link + 1U), reg(RZ));
    for (unsigned s = 0; s < group->site_count; s++)
        if (!is_tally(site_of(w, group, s)) || group->sites[s].opens_tally)
            write_examination(w, &e, group, s, family, slots);
    if (has_digest)
        write_remembering(w, &e, &family->frame);
    restore_registers(&e, &room.live, slots);
    emit_branch(&e, pred(PT), back);
}
