#include "rewrite/layout.h"

enum {
    FRAME_PAIRS = offsetof(Frame, predicate)
};

/* The routine for one shape of site. */
typedef struct {
    uint64_t tag;
    uint64_t shape;
    Label label;
} Examiner;

/* The routines that work in one frame. */
typedef struct {
    Frame frame;
    Label report;
    VEC(Examiner) examiners;
} Family;

typedef struct {
    Job *job;
    const Layout *layout;
    const Subject *subject;
    Assembly assembly;
    VEC(Family) families;
    Position *originals;
    bool spills;
} Writer;

static const Site *site_of(const Writer *w, const Group *group, unsigned number)
{
    return &w->subject->sites.items[group->first_site + number];
}

static void spill(Writer *w, Emitter *e, unsigned id, unsigned slot)
{
    EMIT(e, "STL", spill_slot(slot), reg(id));
    w->spills = true;
}

/* Cold code */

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
        for (unsigned i = 0; i < site_of(w, group, s)->input_count; i++)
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

static bool find_cheapest_frame(const Room *room, Frame *frame)
{
    unsigned count = 0;
    for (unsigned cost = 0; cost <= 2; cost++)
        for (unsigned id = RZ - 1; id && count < FRAME_PAIRS; id -= 2)
            if (pair_cost(room, id) == cost)
                ((uint8_t *)frame)[count++] = (uint8_t)id;
    return count == FRAME_PAIRS;
}

void emit_return_if_none(const Routine *routine)
{
    Operand any = pred(routine->frame->predicate);
    EMIT(routine->e, "VOTE.ANY", any, any);
    emit_return(routine->e, negate(any), routine->frame->link);
}

static Routine start_routine(Writer *w, Emitter *e, const Frame *frame, Label *label)
{
    *label = assembly_label(&w->assembly);
    emitter_start(e, &w->assembly, STREAM_ROUTINES);
    emit_label(e, *label);
    return (Routine){e, frame, w->layout->settings, w->layout->parameter};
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
    VEC_EACH (known, &family->examiners) {
        if (known->tag == site->tag && known->shape == site->shape)
            return known->label;
    }
    Examiner examiner = {site->tag, site->shape, 0};
    Emitter e;
    Routine routine = start_routine(w, &e, &family->frame, &examiner.label);
    w->layout->probe->emit_examine(&routine, site, &w->subject->program->insns[site->index]);
    emit_return_if_none(&routine);
    emit_drain(&e, true);
    emit_branch(&e, pred(PT), family->report);
    *VEC_ADD(w->job, &family->examiners) = examiner;
    return examiner.label;
}

static void copy_input(Emitter *e, Operand destination, Operand input)
{
    if (input.kind == OPERAND_PRED)
        EMIT(e, "SEL", destination, reg(RZ), imm(1), negate(input));
    else
        EMIT(e, "MOV", destination, input);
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

static void write_examination(Writer *w, Emitter *e, const Group *group, unsigned number,
                              Family *family, const uint8_t *slots)
{
    const Site *site = site_of(w, group, number);
    const Frame *frame = &family->frame;
    Label back = assembly_label(&w->assembly), examiner = find_examiner(w, family, site);
    for (unsigned i = 0; i < site->input_count; i++) {
        Operand input = group->sites[number].inputs[i], staged = reg(frame_input(frame, i));
        if (input.kind == OPERAND_REG && slots[input.reg])
            EMIT(e, "LDL", staged, spill_slot(slots[input.reg]));
        else
            copy_input(e, staged, in_lanes(e, frame, input));
    }
    emit_label_offset(e, frame->link, back);
    EMIT(e, "MOV", reg(frame->site),
         imm(w->layout->first_number + group->first_site + number - site->stands_for));
    if (!is_true(site->guard))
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

static void write_stub(Writer *w, const Emitter *hot, const Group *group, const RegSet *live,
                       Label entry, Label back)
{
    Emitter e;
    emitter_fork(&e, hot, STREAM_STUBS);
    emit_label(&e, entry);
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
    uint8_t slots[RZ + 1] = {0}; /* by register; 0 for one that is not spilled */
    RegSet taken = {0};
    for (unsigned i = 0; i < 2 * FRAME_PAIRS; i++)
        regset_add(&taken, ((const uint8_t *)&family->frame)[i / 2] + i % 2);
    emit_await(&e, &taken);
    uint8_t next_slot = MAX_BORROWED;
    REGSET_EACH (id, &taken) {
        if (regset_has(&room.held, id)) {
            slots[id] = next_slot++;
            spill(w, &e, id, slots[id]);
        }
    }
    EMIT(&e, "MOV", reg(family->frame.link + 1U), reg(RZ));
    for (unsigned s = 0; s < group->site_count; s++)
        write_examination(w, &e, group, s, family, slots);
    for (unsigned id = 0; id < RZ; id++)
        if (slots[id] && regset_has(&room.live, id))
            EMIT(&e, "LDL", reg(id), spill_slot(slots[id]));
    emit_branch(&e, pred(PT), back);
}

/* Hot code */

/* A group's hot code, as far as it is written. */
typedef struct {
    const Group *group;
    unsigned next_site;
    bool has_summary;
} Progress;

static void write_fold(Writer *w, Emitter *e, Progress *progress, const Site *site, unsigned number)
{
    unsigned summary = progress->group->summary;
    /* A uniform guard is left to the stub: what is folded in vain only costs a closer look. */
    Site unguarded = *site;
    unguarded.guard = pred(PT);
    if (site->guard.kind == OPERAND_UPRED)
        site = &unguarded;
    if (!progress->has_summary && !is_true(site->guard))
        EMIT(e, "MOV", reg(summary), reg(RZ));
    w->layout->probe->emit_fold(e, site, number,
                                number >= WATCHED_RESULT ? register_of(site->result)
                                                         : site->inputs[number],
                                summary, progress->has_summary ? summary : RZ);
    progress->has_summary = true;
}

static void write_result_folds(Writer *w, Emitter *e, Progress *progress, uint32_t at)
{
    const Group *group = progress->group;
    for (unsigned s = 0; s < progress->next_site; s++)
        if (group->sites[s].fold_at == at && at != NO_FOLD)
            write_fold(w, e, progress, site_of(w, group, s), WATCHED_RESULT);
}

/* Copies and folds what instruction `index` is about to read. */
static void write_inputs(Writer *w, Emitter *e, Progress *progress, uint32_t index)
{
    const Group *group = progress->group;
    e->displaced = &w->subject->program->insns[index];
    for (unsigned s = progress->next_site; s < group->site_count; s++) {
        const Site *site = site_of(w, group, s);
        const SitePlan *plan = &group->sites[s];
        bool looks_here = plan->copies_earlier && site->index - site->look_back == index;
        for (unsigned i = 0; i < site->input_count; i++) {
            if (site->index == index ? plan->copied >> i & 1
                                     : looks_here && i + 2 >= site->input_count)
                copy_input(e, plan->inputs[i], site->inputs[i]);
            if (site->index == index && plan->folded >> i & 1)
                write_fold(w, e, progress, site, i);
        }
        if (site->index == index && plan->folded >> WATCHED_ARRIVAL)
            write_fold(w, e, progress, site, WATCHED_ARRIVAL);
        progress->next_site += site->index == index;
    }
}

static void write_test(Writer *w, Emitter *e, const Progress *progress, const RegSet *live)
{
    const Group *group = progress->group;
    Operand tripped = pred(PT), mask = imm(1U << group->predicate);
    Label stub = assembly_label(&w->assembly), back = assembly_label(&w->assembly);
    if (group->predicate_copy != RZ)
        EMIT(e, "P2R", reg(group->predicate_copy), all_predicates(), reg(RZ), mask);
    if (group->summary != RZ) {
        tripped = pred(group->predicate);
        w->layout->probe->emit_test(e, group->predicate,
                                    progress->has_summary ? group->summary : RZ);
        EMIT(e, "VOTE.ANY", tripped, tripped);
    }
    emit_branch(e, tripped, stub);
    write_stub(w, e, group, live, stub, back);
    emit_label(e, back);
    if (group->predicate_copy != RZ)
        EMIT(e, "R2P", all_predicates(), reg(group->predicate_copy), mask);
}

/* Writes a group's instructions with their checks. The label of the first is already placed. */
static void write_group(Writer *w, Emitter *e, const Group *group, const RegSet *live_after)
{
    const Insn *insns = w->subject->program->insns;
    Progress progress = {group};
    for (uint32_t i = group->lead; i < MAX(group->end, group->first + 1); i++) {
        if (i > group->lead)
            emit_label(e, i);
        for (unsigned b = 0; i == group->first && b < group->borrowed_count; b++)
            spill(w, e, group->borrowed[b], b);
        write_result_folds(w, e, &progress, i);
        write_inputs(w, e, &progress, i);
        if (i < group->end)
            w->originals[i] = emit_original(e, &insns[i], false);
    }
    write_result_folds(w, e, &progress, group->end);
    const Site *site = site_of(w, group, 0);
    if (site->examining == EXAMINE_INLINE)
        w->layout->probe->emit_inline(&(Inline){e, group->scratch, w->layout->parameter}, site,
                                      &insns[site->index]);
    else
        write_test(w, e, &progress, live_after);
    for (unsigned i = 0; i < group->borrowed_count; i++)
        EMIT(e, "LDL", reg(group->borrowed[i]), spill_slot(i));
    emit_drain(e, false);
}

static void write_block(Writer *w, Emitter *e, uint32_t number, const Group **next,
                        const Group *end)
{
    const Subject *subject = w->subject;
    const Program *program = subject->program;
    const Block *block = &program->blocks.items[number];
    e->flight = subject->flights[number];
    if (block->jumped_to) {
        timeline_enter(&e->timeline);
        e->can_stretch = false;
    }
    for (uint32_t i = block->first; i < block->end;) {
        emit_label(e, i);
        if (!i && w->subject->sites.count)
            emit_stack_setup(e);
        /* An instruction with very many sites has several groups. */
        while (end - *next > 1 && (*next)[1].first == i)
            write_group(w, e, (*next)++, &subject->liveness.before[i]);
        const Group *group = *next < end && (*next)->lead == i ? (*next)++ : NULL;
        if (group) {
            write_group(w, e, group,
                        group->end < block->end ? &subject->liveness.before[group->end]
                                                : &subject->liveness.after_block[number]);
            i = group->end;
            if (group->end > group->first)
                continue;
        }
        /* The hardware keeps branch state in the registers that this instruction moves. */
        if (program->insns[i].op == OP_USETMAXREG)
            emit_pause(e, MAX_STALL);
        bool precedes_group = *next < end && (*next)->lead == i + 1;
        bool precedes_detour = i + 1 < block->end && insn_reads_own_address(&program->insns[i + 1]);
        w->originals[i] = emit_original(e, &program->insns[i], !precedes_group && !precedes_detour);
        i++;
    }
}

LaidOut lay_out(Job *job, const Layout *layout, const Groups *groups)
{
    const Program *program = layout->subject->program;
    Writer w = {.job = job, .layout = layout, .subject = layout->subject};
    w.originals = NEW(job, Position, program->count);
    assembly_start(&w.assembly, job, program, layout->scoreboard);
    Emitter e;
    emitter_start(&e, &w.assembly, STREAM_HOT);
    const Group *next = groups->items, *end = next ? next + groups->count : NULL;
    for (uint32_t b = 0; b < program->blocks.count; b++)
        write_block(&w, &e, b, &next, end);

    LaidOut result = {{assembly_finish(&w.assembly), {0}}, w.assembly.written, w.spills};
    for (uint32_t i = 0; i < program->count; i++)
        *VEC_ADD(job, &result.code.moved) = assembly_offset(&w.assembly, w.originals[i]);
    return result;
}
