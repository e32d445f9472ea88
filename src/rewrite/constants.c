#include "rewrite/constants.h"

#include "rewrite/linkage.h"

enum {
    SPARE = FIRST_UREG,     /* the compiler leaves four uniform registers alone */
    HANDLE = FIRST_UREG + 2 /* a pair */
};

static unsigned bytes_read(const Insn *insn, const Operand *read)
{
    bool is_load = insn->op == OP_LDC || insn->op == OP_ULDC;
    return 4 * (is_load ? insn->operands[0].width : read->width);
}

static bool overlaps(const Insn *insn, const Operand *read, int64_t start, int64_t size)
{
    return !read->bank && !read->descriptor && read->reg == RZ && read->ureg == URZ &&
           read->value < start + size && read->value + bytes_read(insn, read) > start;
}

static bool reads_bank_address(const Arch *arch, const Insn *insn, const Operand *read)
{
    return overlaps(insn, read, arch->bank->user_constants, sizeof(uint64_t));
}

bool reads_user_constants(const Program *program)
{
    for (const Insn *insn = program->insns; insn < program->insns + program->count; insn++) {
        const Operand *read = insn_operand(insn, OPERAND_CONSTANT);
        if (read && (read->bank == USER_BANK || reads_bank_address(program->arch, insn, read)))
            return true;
    }
    return false;
}

void add_rereads(Job *job, const Program *program, Sites *sites)
{
    Sites merged = {0};
    size_t next = 0;
    for (uint32_t i = 0; i < program->count; i++) {
        size_t first = next;
        while (next < sites->count && sites->items[next].index == i)
            *VEC_ADD(job, &merged) = sites->items[next++];
        if (!insn_reads_user_bank_by_ureg(&program->insns[i]) ||
            !program->blocks.items[program->block_of[i]].reachable)
            continue;
        if (next > first)
            fail(job, REASON_INTERNAL, "a probe watches the load of a constant at 0x%x",
                 i * INSN_SIZE);
        *VEC_ADD(job, &merged) =
            (Site){i, pred(PT), .examining = EXAMINE_INLINE, .scratch = 2, .rereads = true};
    }
    *sites = merged;
}

/* The load may overwrite its own index. */
void emit_reread_index(Emitter *e, const Insn *insn, const uint8_t *scratch)
{
    Operand index = register_of(FIRST_UREG + insn_operand(insn, OPERAND_CONSTANT)->ureg);
    if (!is_true(insn->guard)) {
        EMIT(e, "USEL", register_of(SPARE), index, imm(0), insn->guard);
        index = register_of(SPARE);
    }
    EMIT(e, "MOV", reg(scratch[0]), index);
}

void emit_reread(Emitter *e, const Insn *insn, const uint8_t *scratch)
{
    static const char *const narrow[] = {"LDC.U8", "LDC.S8", "LDC.U16", "LDC.S16"};
    const char *spelling = "LDC";
    for (size_t i = 0; i < COUNT(narrow); i++)
        if (insn_has(insn, narrow[i] + strlen("LDC.")))
            spelling = narrow[i];
    const Operand *result = &insn->operands[0];
    Operand read = *insn_operand(insn, OPERAND_CONSTANT), value = reg(scratch[1]);
    read.ureg = URZ;
    read.reg = scratch[0];
    for (unsigned word = 0; result->reg != URZ && word < result->width; word++, read.value += 4) {
        Operand target = register_of(id_of_register(result) + word);
        EMIT(e, spelling, value, read);
        EMIT(e, "R2UR", is_true(insn->guard) ? target : register_of(SPARE), value);
        if (!is_true(insn->guard))
            EMIT(e, "USEL", target, register_of(SPARE), target, insn->guard);
    }
}

void emit_load_handle(Emitter *e, const Layout *layout)
{
    if (layout->late) {
        EMIT(e, "UMOV", register_of(HANDLE), imm((uint32_t)layout->late->handle));
        EMIT(e, "UMOV", register_of(HANDLE + 1), imm((uint32_t)(layout->late->handle >> 32)));
    } else {
        EMIT(e, "ULDC.64", register_of(HANDLE),
             constant(0, layout->linkage + offsetof(Linkage, constants_handle)));
    }
    emit_drain(e, false);
}

static bool is_own_word(const Layout *layout, const Insn *insn, const Operand *read)
{
    return overlaps(insn, read, layout->parameter, layout->probe->parameter_size) &&
           layout->late->own_words >> (read->value - layout->parameter) / 4 & 1;
}

/* False if it needs a form that does not exist. */
static bool redirect(const Layout *layout, Insn *insn)
{
    const Arch *arch = layout->subject->program->arch;
    Operand *read = (Operand *)insn_operand(insn, OPERAND_CONSTANT);
    if (layout->late) {
        if (!is_own_word(layout, insn, read))
            return true;
        read->value -= layout->parameter;
    } else if (reads_bank_address(arch, insn, read)) {
        int64_t within = read->value - arch->bank->user_constants;
        read->value = (int64_t)(layout->linkage + offsetof(Linkage, constants)) + within;
        return within >= 0 && (size_t)within + bytes_read(insn, read) <= sizeof(uint64_t);
    } else if (read->bank != USER_BANK || insn_reads_user_bank_by_ureg(insn)) {
        return true;
    }
    return insn_read_by_handle(arch, insn, HANDLE - FIRST_UREG);
}

void redirect_constants(Job *job, const Layout *layout, NewCode *code)
{
    for (uint32_t offset = 0; offset < code->text.size; offset += INSN_SIZE) {
        uint8_t *bytes = (uint8_t *)code->text.data + offset;
        Insn insn;
        if (insn_decode(layout->subject->program->arch, bytes, offset, &insn) &&
            insn_operand(&insn, OPERAND_CONSTANT) &&
            (!redirect(layout, &insn) || !insn_encode(&insn, offset, bytes)))
            fail(job, REASON_UNBOUND_VARIABLE, "its %s cannot read the program's own constants",
                 op_name(insn.op));
    }
}
