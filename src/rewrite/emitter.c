#include "rewrite/emitter.h"

enum {
    SECTION_ALIGNMENT = 128,
    PREFETCH_PADDING = 128,
    SHORT_STALL = 2
};

/* In the place of a label: the operand keeps its value, or goes with the old offsets. */
#define KEEPS_VALUE UINT32_MAX
#define IS_OLD_OFFSET (UINT32_MAX - 1)

/* A return says from where its address counts. Other jumps to an old offset cannot be told. */
static bool can_move_old_offsets(const Program *program)
{
    for (const Insn *insn = program->insns; insn < program->insns + program->count; insn++)
        if (insn_reads_own_address(insn) || insn->flow == FLOW_INDIRECT_BRANCH ||
            insn->flow == FLOW_INDIRECT_CALL || insn->flow == FLOW_FAR_CALL ||
            insn->flow == FLOW_FAR_RETURN)
            return false;
    return program->listing->is_kernel;
}

void assembly_start(Assembly *assembly, Job *job, const Program *program, uint8_t scoreboard)
{
    *assembly = (Assembly){.job = job, .program = program, .scoreboard = scoreboard};
    assembly->hot_start = can_move_old_offsets(program) ? 0 : program->count * INSN_SIZE;
    for (uint32_t i = 0; i < program->count; i++)
        assembly_label(assembly);
}

Label assembly_label(Assembly *assembly)
{
    *VEC_ADD(assembly->job, &assembly->labels) = (Position){0};
    return (Label)assembly->labels.count - 1;
}

uint32_t assembly_offset(const Assembly *assembly, Position position)
{
    size_t offset = assembly->hot_start + (size_t)position.index * INSN_SIZE;
    for (Stream stream = 0; stream < position.stream; stream++)
        offset += assembly->streams[stream].count;
    return (uint32_t)offset;
}

uint32_t assembly_old_offsets(const Assembly *assembly)
{
    return assembly->hot_start ? 0 : assembly_offset(assembly, (Position){STREAM_COUNT, 0});
}

static void schedule(const Assembly *assembly, Insn *insn)
{
    if (insn->pipe == PIPE_BRANCH)
        insn->control.stall = assembly->program->arch->latencies->branch;
    insn->control.keep_warp = true;
}

static Insn assemble(const Assembly *assembly, const char *spelling, const Operand *operands,
                     size_t count)
{
    Insn insn;
    if (!insn_assemble(assembly->program->arch, spelling, operands, count, &insn))
        fail(assembly->job, REASON_INTERNAL, "no form of %s takes a probe's operands", spelling);
    schedule(assembly, &insn);
    return insn;
}

static void encode(const Assembly *assembly, const Insn *insn, uint32_t offset, uint8_t *bytes)
{
    if (!insn_encode(insn, offset, bytes))
        fail(assembly->job, REASON_INTERNAL, "%s does not encode", op_name(insn->op));
}

static void apply_fixup(const Assembly *assembly, const Fixup *fixup, uint8_t *text)
{
    uint32_t offset = assembly_offset(assembly, fixup->position);
    Insn insn;
    /* Streams are encoded as if each instruction lay at 0, which keeps a base's value. */
    insn_decode(assembly->program->arch, text + offset, 0, &insn);
    Operand *named = (Operand *)insn_operand(&insn, fixup->kind);
    if (fixup->label == IS_OLD_OFFSET)
        named->value += assembly_old_offsets(assembly);
    else if (fixup->label != KEEPS_VALUE)
        named->value = assembly_offset(assembly, assembly->labels.items[fixup->label]);
    encode(assembly, &insn, offset, text + offset);
}

Bytes assembly_finish(Assembly *assembly)
{
    const Program *program = assembly->program;
    uint32_t old = assembly_old_offsets(assembly);
    size_t end = MAX(assembly_offset(assembly, (Position){STREAM_COUNT, 0}),
                     old + program->count * INSN_SIZE);
    size_t size = align_up(end + PREFETCH_PADDING, SECTION_ALIGNMENT);
    uint8_t *text = job_alloc(assembly->job, size, 1);

    /* Return addresses and jump tables hold old offsets, and no relocation marks them. */
    Insn jump = assemble(assembly, "BRA", (const Operand[]){target(0)}, 1);
    Operand *destination = (Operand *)insn_operand(&jump, OPERAND_TARGET);
    for (uint32_t i = 0; i < program->count; i++) {
        destination->value = assembly_offset(assembly, assembly->labels.items[i]);
        bool stays = insn_reads_own_address(&program->insns[i]);
        encode(assembly, stays ? &program->insns[i] : &jump, old + i * INSN_SIZE,
               text + old + (size_t)i * INSN_SIZE);
    }
    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        const Buffer *code = &assembly->streams[stream];
        if (code->count)
            memcpy(text + assembly_offset(assembly, (Position){stream, 0}), code->items,
                   code->count);
    }
    VEC_EACH (fixup, &assembly->fixups)
        apply_fixup(assembly, fixup, text);
    Insn nop = assemble(assembly, "NOP", NULL, 0);
    for (size_t offset = end; offset < size; offset += INSN_SIZE)
        encode(assembly, &nop, 0, text + offset);
    return (Bytes){text, size};
}

void emitter_start(Emitter *e, Assembly *assembly, Stream stream)
{
    *e = (Emitter){.assembly = assembly, .stream = stream};
    timeline_start(&e->timeline, assembly->program);
}

void emitter_fork(Emitter *e, const Emitter *from, Stream stream)
{
    *e = *from;
    e->stream = stream;
    e->can_stretch = false;
}

static Position here(const Emitter *e)
{
    return (Position){e->stream, (uint32_t)(e->assembly->streams[e->stream].count / INSN_SIZE)};
}

void emit_label(Emitter *e, Label label)
{
    e->assembly->labels.items[label] = here(e);
}

/* A reuse flag is a promise about the next instruction, which an inserted one would break. */
static void withdraw_reuse(Emitter *e)
{
    if (!e->last.control.reuse || e->last.op == OP_DEPBAR || e->stream != STREAM_HOT)
        return;
    Buffer *code = &e->assembly->streams[e->stream];
    e->last.control.reuse = 0;
    encode(e->assembly, &e->last, 0, code->items + code->count - INSN_SIZE);
}

static void append(Emitter *e, const Insn *insn, bool inserted)
{
    if (inserted)
        withdraw_reuse(e);
    Buffer *code = &e->assembly->streams[e->stream];
    size_t at = buffer_append(e->assembly->job, code, NULL, INSN_SIZE);
    encode(e->assembly, insn, 0, code->items + at);
    timeline_issue(&e->timeline, insn, inserted);
    (inserted ? inflight_insert : inflight_issue)(&e->flight, insn);
    e->last = *insn;
    /* A stall of 0 drains the pipes, and a branch's stall delays only the path that it is on. */
    e->can_stretch = insn->control.stall && insn->flow == FLOW_NEXT;
}

static void set_stall(Control *control, unsigned stall)
{
    control->stall = (uint8_t)stall;
    if (stall > SHORT_STALL) {
        control->keep_warp = false;
        control->reuse = 0;
    }
}

void emit_pause(Emitter *e, unsigned cycles)
{
    while (cycles) {
        unsigned room = e->can_stretch ? MAX_STALL - e->last.control.stall : 0;
        if (!room || (e->last.op == OP_DEPBAR && e->last.control.reuse)) {
            Insn nop = assemble(e->assembly, "NOP", NULL, 0);
            append(e, &nop, true);
            cycles--;
            continue;
        }
        unsigned added = MIN(room, cycles);
        Buffer *code = &e->assembly->streams[e->stream];
        set_stall(&e->last.control, e->last.control.stall + added);
        encode(e->assembly, &e->last, 0, code->items + code->count - INSN_SIZE);
        e->timeline.now += (int32_t)added;
        cycles -= added;
    }
}

static void insert(Emitter *e, Insn *insn)
{
    Control *control = &insn->control;
    uint8_t own = e->assembly->scoreboard;
    RegSet reads = insn->uses;
    if (e->displaced) {
        /* Once its waits are over, all that the displaced instruction reads has arrived. */
        control->wait |= e->displaced->control.wait;
        RegSet arrived = inflight_proven(&e->flight, e->displaced, &e->displaced->uses);
        regset_remove(&reads, &arrived);
    }
    inflight_wait(&e->flight, control->wait);
    unsigned conflicts = inflight_conflicts(&e->flight, &reads, &insn->defs);
    if (conflicts >> UNMARKED)
        fail(e->assembly->job, REASON_NO_REGISTERS,
             "a probe's %s needs a register whose load has no scoreboard", op_name(insn->op));
    control->wait |= (uint8_t)conflicts;
    if (control->wait >> own & 1) {
        e->own_in_flight = false;
        e->own_busy = (RegSet){0};
    }
    if (insn->is_queued) {
        if (regset_next(&insn->defs, 0) < REG_ID_COUNT)
            control->write_scoreboard = own;
        else if (insn->operand_count)
            control->read_scoreboard = own;
        else
            set_stall(control, MAX_STALL); /* a fence */
        e->own_in_flight = true;
        regset_merge(&e->own_busy, &insn->uses);
        regset_merge(&e->own_busy, &insn->defs);
        if (e->assembly->program->spare_stack == URZ)
            regset_drop(&e->own_busy, STACK_POINTER);
    }
    emit_pause(e, timeline_delay(&e->timeline, insn, true));
    regset_merge(&e->assembly->written, &insn->defs);
    append(e, insn, true);
}

/* Where the program has no stack pointer, spills go by the spare one. */
static void rebase_spill(const Program *program, Operand *operand)
{
    if (operand->kind == OPERAND_ADDRESS && operand->reg == STACK_POINTER &&
        program->spare_stack != URZ) {
        operand->reg = RZ;
        operand->ureg = program->spare_stack;
    }
}

void emit_stack_setup(Emitter *e)
{
    const Program *program = e->assembly->program;
    if (program->spare_stack == URZ)
        return;
    EMIT(e, "ULDC", register_of(FIRST_UREG + program->spare_stack),
         constant(0, program->arch->bank->stack_top));
    emit_drain(e, true);
}

void emit_spelled(Emitter *e, Operand guard, const char *spelling, const Operand *operands,
                  size_t count)
{
    Insn insns[MAX_LOWERED];
    Operand rebased[MAX_OPERANDS];
    for (size_t i = 0; i < count; i++) {
        rebased[i] = operands[i];
        rebase_spill(e->assembly->program, &rebased[i]);
    }
    size_t lowered = insn_lower(e->assembly->program->arch, spelling, rebased, count, insns);
    if (!lowered || guard.kind != OPERAND_PRED)
        fail(e->assembly->job, REASON_INTERNAL, "no form of %s takes a probe's operands", spelling);
    for (Insn *insn = insns; insn < insns + lowered; insn++) {
        schedule(e->assembly, insn);
        insn_set_guard(insn, guard);
        insert(e, insn);
    }
}

/* The stalls are the compiler's. */
void emit_fence(Emitter *e, FenceScope scope)
{
    static const char *const barriers[] = {NULL, "MEMBAR.SC.CTA", "MEMBAR.SC.GPU", "MEMBAR.SC.SYS"};
    const struct {
        const char *spelling;
        uint8_t stall;
    } parts[] = {{barriers[scope], 6}, {"ERRBAR", 0}, {"CGAERRBAR", 6}, {"CCTL.IVALL", 4}};
    for (size_t i = 0; i < (scope == FENCE_BLOCK ? 1 : COUNT(parts)); i++) {
        Insn insn;
        /* Only clusters need CGAERRBAR, and only their architectures have it. */
        if (!insn_assemble(e->assembly->program->arch, parts[i].spelling, NULL, 0, &insn))
            continue;
        insn.control.stall = parts[i].stall;
        insn.control.keep_warp = parts[i].stall;
        append(e, &insn, true);
    }
}

static void add_fixup(Emitter *e, OperandKind kind, Label label)
{
    Position position = here(e);
    position.index--;
    *VEC_ADD(e->assembly->job, &e->assembly->fixups) = (Fixup){position, label, kind};
}

/* Such an instruction stays at its old offset, and the jump that follows it there leads back. */
static Position emit_detour(Emitter *e, const Insn *insn)
{
    uint32_t offset = (uint32_t)(insn - e->assembly->program->insns) * INSN_SIZE;
    Insn jump = assemble(e->assembly, "BRA", (const Operand[]){target(offset)}, 1);
    emit_pause(e, timeline_delay(&e->timeline, insn, false));
    Position position = here(e);
    Buffer *code = &e->assembly->streams[e->stream];
    size_t at = buffer_append(e->assembly->job, code, NULL, INSN_SIZE);
    encode(e->assembly, &jump, 0, code->items + at);
    add_fixup(e, OPERAND_TARGET, KEEPS_VALUE);
    timeline_issue(&e->timeline, insn, false);
    inflight_issue(&e->flight, insn);
    e->can_stretch = false;
    e->displaced = NULL;
    return position;
}

Position emit_original(Emitter *e, const Insn *insn, bool keep_reuse)
{
    if (insn_reads_own_address(insn))
        return emit_detour(e, insn);
    if (regset_meets(&e->own_busy, &insn->uses) || regset_meets(&e->own_busy, &insn->defs))
        emit_drain(e, false);
    Insn copy = *insn;
    if (!keep_reuse && copy.op != OP_DEPBAR) /* whose reuse bits mean something else */
        copy.control.reuse = 0;
    emit_pause(e, timeline_delay(&e->timeline, &copy, false));
    Position position = here(e);
    append(e, &copy, false);
    e->displaced = NULL;
    const Operand *named = insn_operand(insn, OPERAND_TARGET);
    if (named)
        add_fixup(e, OPERAND_TARGET, (Label)(named->value / INSN_SIZE));
    else if (insn_operand(insn, OPERAND_BASE))
        add_fixup(e, OPERAND_BASE, IS_OLD_OFFSET);
    return position;
}

void emit_await(Emitter *e, const RegSet *registers)
{
    Insn nop = assemble(e->assembly, "NOP", NULL, 0);
    nop.control.wait =
        (uint8_t)(inflight_conflicts(&e->flight, registers, registers) & ~(1U << UNMARKED));
    if (nop.control.wait)
        insert(e, &nop);
}

void emit_await_all(Emitter *e)
{
    timeline_enter(&e->timeline);
    Insn nop = assemble(e->assembly, "NOP", NULL, 0);
    nop.control.wait = (1U << SCOREBOARDS) - 1;
    insert(e, &nop);
    emit_drain(e, true);
}

Position emit_placeholder(Emitter *e)
{
    Insn nop = assemble(e->assembly, "NOP", NULL, 0);
    Position position = here(e);
    append(e, &nop, true);
    e->can_stretch = false;
    return position;
}

void emit_drain(Emitter *e, bool everything)
{
    if (e->own_in_flight) {
        Insn nop = assemble(e->assembly, "NOP", NULL, 0);
        nop.control.wait = (uint8_t)(1U << e->assembly->scoreboard);
        insert(e, &nop);
    }
    emit_pause(e, timeline_pending(&e->timeline, !everything));
}

void emit_branch(Emitter *e, Operand guard, Label label)
{
    emit_drain(e, false);
    EMIT_IF(e, guard, "BRA", target(0));
    add_fixup(e, OPERAND_TARGET, label);
}

void emit_branch_if_any(Emitter *e, Operand guard, Label label)
{
    if (!arch_votes_in_branches(e->assembly->program->arch)) {
        EMIT(e, "VOTE.ANY", pred(guard.reg), guard);
        emit_branch(e, pred(guard.reg), label);
        return;
    }
    emit_drain(e, false);
    EMIT_IF(e, guard, "BRA.U.ANY", target(0));
    add_fixup(e, OPERAND_TARGET, label);
}

void emit_call(Emitter *e, Label label)
{
    emit_drain(e, true);
    EMIT(e, "CALL.REL.NOINC", target(0));
    add_fixup(e, OPERAND_TARGET, label);
}

void emit_return(Emitter *e, Operand guard, unsigned link)
{
    emit_drain(e, true);
    EMIT_IF(e, guard, "RET.REL.NODEC", reg(link), section_start());
    add_fixup(e, OPERAND_BASE, KEEPS_VALUE);
}

void emit_label_offset(Emitter *e, unsigned destination, Label label)
{
    EMIT(e, "MOV", reg(destination), imm(0));
    add_fixup(e, OPERAND_IMMEDIATE, label);
}
