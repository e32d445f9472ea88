#include "rewrite/layout.h"

enum {
    FRAME_PAIRS = offsetof(Frame, predicate)
};

typedef struct {
    Frame frame;
    Label label;
} Routine;

typedef struct {
    Job *job;
    const Layout *layout;
    const Subject *subject;
    Assembly assembly;
    VEC(Routine) routines;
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

/* Each frame needs its own copy of the report routine, so one that exists is worth a few spills. */
static Routine choose_routine(Writer *w, const Frame *cheapest, const Room *room)
{
    enum {
        TOLERATED_SPILLS = 6
    };
    Routine routine = {.frame = *cheapest};
    unsigned tolerated = MIN(frame_cost(room, &routine.frame) + TOLERATED_SPILLS, 2 * FRAME_PAIRS);
    VEC_EACH (known, &w->routines) {
        if (known->frame.predicate == cheapest->predicate &&
            frame_cost(room, &known->frame) <= tolerated)
            return *known;
    }
    const Frame *frame = &routine.frame;
    routine.label = assembly_label(&w->assembly);
    Emitter e;
    emitter_start(&e, &w->assembly, STREAM_ROUTINES);
    emit_label(&e, routine.label);
    EMIT(&e, "ISETP.GE.AND", pred(frame->predicate), pred(PT), reg(frame->result), reg(RZ),
         pred(PT));
    w->layout->probe->emit_report(&e, frame, w->layout->parameter);
    emit_return(&e, frame->link);
    return *VEC_ADD(w->job, &w->routines) = routine;
}

static void write_examination(Writer *w, Emitter *e, const Group *group, unsigned number,
                              const Routine *routine, const uint8_t *slots)
{
    enum {
        A_AND_B = 0xc0
    };
    const Site *site = site_of(w, group, number);
    const Frame *frame = &routine->frame;
    Operand found = pred(frame->predicate);
    Label back = assembly_label(&w->assembly);
    for (unsigned i = 0; i < site->input_count; i++) {
        Operand input = group->sites[number].inputs[i], staged = reg(frame_input(frame, i));
        if (input.kind == OPERAND_REG && slots[input.reg])
            EMIT(e, "LDL", staged, spill_slot(slots[input.reg]));
        else
            EMIT(e, "MOV", staged, input);
    }
    emit_label_offset(e, frame->link, back);
    w->layout->probe->emit_examine(e, site, &w->subject->program->insns[site->index], frame);
    if (!is_true(site->guard))
        EMIT(e, "PLOP3.LUT", found, pred(PT), found, site->guard, pred(PT), imm(A_AND_B), imm(0));
    EMIT(e, "MOV", reg(frame->result), imm(w->layout->first_number + group->first_site + number));
    EMIT(e, "SEL", reg(frame->result), reg(frame->result), imm(UINT32_MAX), found);
    EMIT(e, "VOTE.ANY", found, found);
    emit_call(e, found, routine->label);
    emit_label(e, back);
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
    Routine routine = choose_routine(w, &frame, &room);
    uint8_t slots[RZ + 1] = {0}; /* by register; 0 for one that is not spilled */
    RegSet taken = {0};
    for (unsigned i = 0; i < 2 * FRAME_PAIRS; i++)
        regset_add(&taken, ((const uint8_t *)&routine.frame)[i / 2] + i % 2);
    emit_await(&e, &taken);
    uint8_t next_slot = MAX_BORROWED;
    REGSET_EACH (id, &taken) {
        if (regset_has(&room.held, id)) {
            slots[id] = next_slot++;
            spill(w, &e, id, slots[id]);
        }
    }
    EMIT(&e, "MOV", reg(routine.frame.link + 1U), reg(RZ));
    for (unsigned s = 0; s < group->site_count; s++)
        write_examination(w, &e, group, s, &routine, slots);
    for (unsigned id = 0; id < RZ; id++)
        if (slots[id] && regset_has(&room.live, id))
            EMIT(&e, "LDL", reg(id), spill_slot(slots[id]));
    emit_branch(&e, pred(PT), back);
}

/* Hot code */

static void write_folds(Writer *w, Emitter *e, const Group *group, uint32_t at, bool *started)
{
    for (unsigned s = 0; s < group->site_count; s++) {
        const Site *site = site_of(w, group, s);
        if (group->sites[s].fold_at != at || at == NO_FOLD)
            continue;
        if (!*started && !is_true(site->guard))
            EMIT(e, "MOV", reg(group->summary), reg(RZ));
        w->layout->probe->emit_fold(e, site->guard, group->summary, site->watched,
                                    *started ? group->summary : RZ);
        *started = true;
    }
}

static void write_copies(Emitter *e, const Site *site, const SitePlan *plan, const Insn *insn)
{
    e->displaced = insn;
    for (unsigned i = 0; i < site->input_count; i++)
        if (plan->copied >> i & 1)
            EMIT(e, "MOV", plan->inputs[i], site->inputs[i]);
}

static void write_test(Writer *w, Emitter *e, const Group *group, const RegSet *live)
{
    Operand tripped = pred(PT), mask = imm(1U << group->predicate);
    Label stub = assembly_label(&w->assembly), back = assembly_label(&w->assembly);
    if (group->predicate_copy != RZ)
        EMIT(e, "P2R", reg(group->predicate_copy), all_predicates(), reg(RZ), mask);
    if (group->summary != RZ) {
        tripped = pred(group->predicate);
        w->layout->probe->emit_test(e, group->predicate, group->summary);
        EMIT(e, "VOTE.ANY", tripped, tripped);
    }
    emit_branch(e, tripped, stub);
    write_stub(w, e, group, live, stub, back);
    emit_label(e, back);
    if (group->predicate_copy != RZ)
        EMIT(e, "R2P", all_predicates(), reg(group->predicate_copy), mask);
    for (unsigned i = 0; i < group->borrowed_count; i++)
        EMIT(e, "LDL", reg(group->borrowed[i]), spill_slot(i));
    emit_drain(e, false);
}

/* Writes a group's instructions with their checks. The label of the first is already placed. */
static void write_group(Writer *w, Emitter *e, const Group *group, const RegSet *live_after)
{
    const Insn *insns = w->subject->program->insns;
    for (unsigned i = 0; i < group->borrowed_count; i++)
        spill(w, e, group->borrowed[i], i);
    bool started = false;
    unsigned next = 0;
    for (uint32_t i = group->first; i < group->end; i++) {
        if (i > group->first)
            emit_label(e, i);
        write_folds(w, e, group, i, &started);
        if (site_of(w, group, next)->index == i) {
            write_copies(e, site_of(w, group, next), &group->sites[next], &insns[i]);
            next++;
        }
        w->originals[i] = emit_original(e, &insns[i], false);
    }
    write_folds(w, e, group, group->end, &started);
    write_test(w, e, group, live_after);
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
        const Group *group = *next < end && (*next)->first == i ? (*next)++ : NULL;
        if (group) {
            write_group(w, e, group,
                        group->end < block->end ? &subject->liveness.before[group->end]
                                                : &subject->liveness.after_block[number]);
            if (group->end > i) {
                i = group->end;
                continue;
            }
        }
        /* The hardware keeps branch state in the registers that this instruction moves. */
        if (program->insns[i].op == OP_USETMAXREG)
            emit_pause(e, MAX_STALL);
        bool precedes_group = *next < end && (*next)->first == i + 1;
        w->originals[i] = emit_original(e, &program->insns[i], !precedes_group);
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
