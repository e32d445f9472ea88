#include "rewrite/detours.h"

#include "rewrite/linkage.h"

/* A callee may overwrite these, so at a call none of them is in flight. */
enum {
    FOUND = 4, /* a pair, like the next two; also the first argument and the result of a call */
    POINTER = 6,
    PLACE = 8,
    SLOT = 10,
    PREDICATES = 11,
    BORROWED_END = 12,
    LUT_OR = 0xf0 | 0xcc,
    LUT_AND = 0xf0 & 0xcc
};

static Operand saved(unsigned id)
{
    return spill_slot(id - FOUND);
}

static Label start_detour(Writer *w, Emitter *e)
{
    Label label = assembly_label(&w->assembly);
    emitter_start(e, &w->assembly, STREAM_ROUTINES);
    emit_label(e, label);
    emit_await_all(e);
    for (unsigned id = FOUND; id < BORROWED_END; id += 2)
        EMIT(e, "STL.64", saved(id), reg(id));
    w->spills = true;
    return label;
}

static void save_predicate(Emitter *e)
{
    EMIT(e, "P2R", reg(PREDICATES), all_predicates(), reg(RZ), imm(1));
}

static void restore_from(Emitter *e, unsigned first)
{
    EMIT(e, "ISETP.NE.AND", pred(0), pred(PT), reg(PREDICATES), reg(RZ), pred(PT));
    for (unsigned id = first; id < BORROWED_END; id += 2)
        EMIT(e, "LDL.64", reg(id), saved(id));
    emit_drain(e, true);
}

static Label place_label(Writer *w, Emitter *e)
{
    Label label = assembly_label(&w->assembly);
    emit_drain(e, true);
    emit_label(e, label);
    e->can_stretch = false;
    return label;
}

static void branch_if(Emitter *e, Operand condition, Label label)
{
    emit_drain(e, true);
    emit_branch(e, condition, label);
}

static Operand linkage_member(const Writer *w, size_t offset)
{
    return constant(0, w->layout->linkage + offset);
}

/* Sets P0 in the lanes where FOUND is 0. */
static void test_for_none(Emitter *e)
{
    EMIT(e, "ISETP.EQ.AND", pred(0), pred(PT), reg(FOUND), reg(RZ), pred(PT));
    EMIT(e, "ISETP.EQ.AND", pred(0), pred(PT), reg(FOUND + 1), reg(RZ), pred(0));
}

/* Leaves SLOT and PLACE at the slot that holds POINTER, or at an empty one. */
static void search_table(Writer *w, Emitter *e)
{
    EMIT(e, "LDC", reg(PLACE), linkage_member(w, offsetof(Linkage, first_slots)));
    EMIT(e, "IMAD", reg(SLOT), reg(POINTER), imm(CALLEE_HASH), reg(RZ));
    EMIT(e, "IMAD.HI.U32", reg(SLOT), reg(SLOT), reg(PLACE), reg(RZ));
    Label again = place_label(w, e);
    EMIT(e, "LDC.64", reg(PLACE), linkage_member(w, offsetof(Linkage, callees)));
    EMIT(e, "IMAD.WIDE.U32", reg(PLACE), reg(SLOT), imm(sizeof(CalleeSlot)), reg(PLACE));
    EMIT(e, "LDG.E.64", reg(FOUND), address(PLACE, offsetof(CalleeSlot, pointer)));
    EMIT(e, "ISETP.NE.AND", pred(0), pred(PT), reg(FOUND), reg(POINTER), pred(PT));
    EMIT(e, "ISETP.NE.OR", pred(0), pred(PT), reg(FOUND + 1), reg(POINTER + 1), pred(0));
    EMIT(e, "LOP3.LUT", reg(FOUND), reg(FOUND), reg(FOUND + 1), reg(RZ), imm(LUT_OR),
         negate(pred(PT)));
    EMIT(e, "ISETP.NE.AND", pred(0), pred(PT), reg(FOUND), reg(RZ), pred(0));
    EMIT_IF(e, pred(0), "IADD3", reg(SLOT), reg(SLOT), imm(1), reg(RZ));
    EMIT(e, "VOTE.ANY", pred(0), pred(0));
    branch_if(e, pred(0), again);
}

/* Votes keep the lanes together until each has its answer. */
static void ask_host(Writer *w, Emitter *e)
{
    const int64_t slots = offsetof(Mailbox, slots);
    Label answered = assembly_label(&w->assembly), again = place_label(w, e);
    test_for_none(e);
    EMIT(e, "VOTE.ANY", pred(0), pred(0));
    branch_if(e, negate(pred(0)), answered);
    test_for_none(e);
    EMIT(e, "LDC.64", reg(PLACE), linkage_member(w, offsetof(Linkage, mailbox)));
    EMIT_IF(e, pred(0), "STG.E.64.STRONG.SYS", address(PLACE, offsetof(Mailbox, has_mail)),
            reg(PLACE));
    EMIT(e, "IMAD.WIDE.U32", reg(PLACE), reg(SLOT), imm(sizeof(MailSlot)), reg(PLACE));
    EMIT_IF(e, pred(0), "STG.E.64.STRONG.SYS",
            address(PLACE, slots + (int64_t)offsetof(MailSlot, asked)), reg(PLACE));
    EMIT_IF(e, pred(0), "LDG.E.64.STRONG.SYS", reg(FOUND),
            address(PLACE, slots + (int64_t)offsetof(MailSlot, answer)));
    branch_if(e, pred(PT), again);
    emit_label(e, answered);
}

/* Gives FOUND what stands for the pointer in `held`. Where that is the pointer itself, it goes to
   `call` with everything as it was. */
static void translate(Writer *w, Emitter *e, unsigned held, Label call)
{
    for (unsigned half = 0; half < 2; half++)
        EMIT(e, "MOV", reg(POINTER + half), reg(held + half));
    save_predicate(e);
    search_table(w, e);
    EMIT(e, "LDG.E.64", reg(FOUND), address(PLACE, offsetof(CalleeSlot, entrance)));
    ask_host(w, e);
    Label has_twin = assembly_label(&w->assembly);
    EMIT(e, "LOP3.LUT", pred(0), reg(RZ), reg(FOUND), imm(CALL_ORIGINAL), reg(RZ), imm(LUT_AND),
         negate(pred(PT)));
    branch_if(e, negate(pred(0)), has_twin);
    restore_from(e, FOUND);
    emit_branch(e, pred(PT), call);
    emit_label(e, has_twin);
    restore_from(e, POINTER);
}

/* A kernel that the device launches gets the added parameter of the one that launched it. */
static Label write_inheritance(Writer *w, uint32_t next)
{
    const Layout *layout = w->layout;
    Emitter e;
    Label label = start_detour(w, &e);
    save_predicate(&e);
    test_for_none(&e);
    for (uint32_t at = 0; at < layout->added.size; at += sizeof(uint64_t)) {
        EMIT(&e, "LDC.64", reg(POINTER), linkage_member(w, at));
        EMIT_IF(&e, negate(pred(0)), "STG.E.64", address(FOUND, layout->added.offset + at),
                reg(POINTER));
    }
    restore_from(&e, POINTER);
    emit_branch(&e, pred(PT), next);
    return label;
}

static bool lists(const Indices *offsets, uint32_t index)
{
    VEC_EACH (offset, offsets) {
        if (*offset == index * INSN_SIZE)
            return true;
    }
    return false;
}

void write_detour(Writer *w, Emitter *hot, uint32_t index)
{
    const KernelPart *part = w->layout->part;
    const Insn *call = &w->subject->program->insns[index];
    bool launches = call->flow == FLOW_FAR_CALL && lists(&part->launch_calls, index);
    if (!launches && (call->flow != FLOW_FAR_CALL || !lists(&part->pointer_calls, index)))
        return;
    emit_drain(hot, false);
    Position placeholder = emit_placeholder(hot);
    Label back = assembly_label(&w->assembly);
    emit_label(hot, back);

    Emitter e;
    *VEC_ADD(w->job, &w->detours) = (PendingDetour){placeholder, start_detour(w, &e), call};
    translate(w, &e, launches ? FOUND : insn_operand(call, OPERAND_REG)->reg, back);
    if (!launches) {
        EMIT(&e, "CALL.ABS.NOINC", reg(FOUND));
        return;
    }
    emit_branch(&e, pred(PT), back);
    Label inheritance = write_inheritance(w, index + 1);
    *VEC_ADD(w->job, &w->detours) = (PendingDetour){.label = inheritance, .returns_to = index + 1};
}

Label write_entrance(Writer *w)
{
    Emitter e;
    emitter_start(&e, &w->assembly, STREAM_ROUTINES);
    Label label = place_label(w, &e);
    EMIT(&e, "LDL.64", reg(FOUND), saved(FOUND));
    branch_if(&e, pred(PT), 0);
    return label;
}

void open_detours(Job *job, const Arch *arch, const Detours *detours, NewCode *code)
{
    VEC_EACH (detour, detours) {
        const Insn *call = detour->call;
        const Operand operands[] = {call ? *insn_operand(call, OPERAND_PRED) : pred(PT),
                                    target(detour->to)};
        Insn jump;
        bool is_made = insn_assemble(arch, "BRA", operands, COUNT(operands), &jump);
        jump.control.stall = arch->latencies->branch;
        if (is_made && call) {
            jump.control.wait = call->control.wait;
            insn_set_guard(&jump, call->guard);
        }
        if (!is_made ||
            !insn_encode(&jump, detour->from, (uint8_t *)code->text.data + detour->from))
            fail(job, REASON_INTERNAL, "the jump to a detour does not encode");
    }
}
