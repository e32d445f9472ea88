/* The code that marks each page of global memory that a launch touches. */
#include "machine/tensor_map.h"
#include "tools/capture/capture.h"
#include "tools/emit.h"

/* The address is the sum of two pairs of inputs and an offset. */
enum {
    BASE_INPUT = 2,
    OFFSET_INPUT = 4,
    EXTRA_INPUT,
    INPUTS
};

/* A site's tag. */
enum {
    WRITES = 1,
    IS_GENERIC = 2,
    HAS_CONDITION = 4, /* the extra input, without which the instruction loads zeros */
    IS_RANGE = 8,      /* the extra input's low half counts its pieces */
    IS_TENSOR = 16     /* the address is that of its map */
};

enum {
    PIECE_SHIFT = 4, /* bulk copies and strides count pieces of 16 bytes */
    KNOWN_MAPS_SM = 90
};

static bool is_among(Op op, const uint8_t *ops, size_t count)
{
    return memchr(ops, (int)op, count);
}

#define IS_ONE_OF(insn, ...)                                                                       \
    is_among((insn)->op, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static Site site_at(const Insn *insn, uint32_t index, const Operand *place, uint64_t tag)
{
    bool has_base = place->ureg != URZ && !place->descriptor;
    Site site = {index,          insn->guard,     .input_count = EXTRA_INPUT,
                 EXAMINE_ALWAYS, .blamed = index, .tag = tag};
    for (unsigned i = 0; i < 2; i++) {
        site.inputs[i] = reg(place->reg != RZ && i < place->width ? place->reg + i : RZ);
        site.inputs[BASE_INPUT + i] =
            has_base ? register_of(FIRST_UREG + place->ureg + i) : reg(RZ);
    }
    site.inputs[OFFSET_INPUT] = imm((uint32_t)place->value);
    return site;
}

static Site site_of_access(const Insn *insn, uint32_t index)
{
    bool loads = IS_ONE_OF(insn, OP_LD, OP_LDG, OP_LDGSTS);
    Site site =
        site_at(insn, index, insn_global_address(insn),
                (loads ? 0 : WRITES) | (IS_ONE_OF(insn, OP_LD, OP_ST, OP_ATOM) ? IS_GENERIC : 0));
    for (const Operand *each = insn->operands; loads && each < insn->operands + MAX_OPERANDS;
         each++) {
        if (each->kind != OPERAND_PRED || each->written || is_true(*each))
            continue;
        site.inputs[EXTRA_INPUT] = *each;
        site.input_count = INPUTS;
        site.tag |= HAS_CONDITION;
    }
    return site;
}

static void add_range(Job *job, Sites *sites, const Insn *insn, uint32_t index)
{
    char text[INSN_TEXT_SIZE];
    insn_spelling(insn, text);
    if (strstr(text, ".S.S"))
        return;
    bool loads = strstr(text, ".S.G");
    Site site = site_at(insn, index, &insn->operands[loads], IS_RANGE | (loads ? 0 : WRITES));
    site.inputs[site.input_count++] = register_of(FIRST_UREG + insn->operands[2].reg);
    *VEC_ADD(job, sites) = site;
}

static Selection select_accesses(Job *job, const Program *program, const Liveness *liveness,
                                 const void *settings)
{
    (void)liveness, (void)settings;
    Selection selection = {0};
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        if (!program_may_run(program, i))
            continue;
        bool is_range = IS_ONE_OF(insn, OP_UBLKCP, OP_UBLKRED);
        bool is_tensor = IS_ONE_OF(insn, OP_UTMALDG, OP_UTMASTG, OP_UTMAREDG);
        bool is_known = program->arch->sm == KNOWN_MAPS_SM && !insn_has(insn, "IM2COL");
        if (insn_global_address(insn))
            *VEC_ADD(job, &selection.sites) = site_of_access(insn, i);
        else if (is_range && is_known)
            add_range(job, &selection.sites, insn, i);
        else if (is_tensor && is_known)
            *VEC_ADD(job, &selection.sites) = site_at(
                insn, i, &insn->operands[1], IS_TENSOR | (insn->op == OP_UTMALDG ? 0 : WRITES));
        else if (is_range || is_tensor ||
                 IS_ONE_OF(insn, OP_LDGMC, OP_TEX, OP_TLD, OP_TLD4, OP_SULD, OP_SUST))
            selection.gaps |= CAPTURE_GAP_BULK;
    }
    return selection;
}

/* Below, the frame's predicate has the lanes that count, and its first input the address. */

static Operand in_marks(const Frame *frame, size_t offset)
{
    return address(frame->address, (int64_t)(SHARED_STATE + offset));
}

static void emit_tell_banks(const Routine *routine)
{
    const Frame *frame = routine->frame;
    const BankLayout *bank = routine->e->assembly->program->arch->bank;
    const uint16_t places[] = {bank->bank_address, bank->parameters_address};
    LOAD_PARAMETER(routine, reg(frame->address), cursor);
    for (size_t i = 0; i < COUNT(places); i++) {
        if (!places[i])
            continue;
        EMIT(routine->e, "LDC.64", reg(frame->value), constant(0, places[i]));
        EMIT_IF(routine->e, pred(frame->predicate), "STG.E.64",
                in_marks(frame, offsetof(Marks, banks) + i * sizeof(uint64_t)), reg(frame->value));
    }
}

/* Leaves frame->address for in_marks(). */
static void emit_mark(const Routine *routine, bool writes)
{
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    Operand page = reg(frame->value), one = reg(frame->value + 1U), pointer = reg(frame->address);
    EMIT(e, "SHF.R.U64", page, reg(frame_input(frame, 0)), imm(PAGE_SHIFT),
         reg(frame_input(frame, 1)));
    emit_logic(e, page, page, imm(MARKED_PAGES - 1), reg(RZ), LUT_A & LUT_B);
    EMIT(e, "MOV", one, imm(1));
    LOAD_PARAMETER(routine, pointer, cursor);
    EMIT(e, "IMAD.WIDE.U32", pointer, page, imm(sizeof(PageMarks)), pointer);
    size_t mark = writes ? offsetof(Marks, pages[0].is_written) : offsetof(Marks, pages[0].is_read);
    EMIT_IF(e, pred(frame->predicate), "STG.E.U8", in_marks(frame, mark), one);
}

static void emit_read_map(const Routine *routine, Operand destination, unsigned offset)
{
    EMIT_IF(routine->e, pred(routine->frame->predicate), "LDG.E.STRONG.GPU", destination,
            address(frame_input(routine->frame, 0), offset));
}

/* Two bits for each type. */
static uint32_t element_shifts(void)
{
    uint32_t shifts = 0;
    for (TensorType type = 0; type < 16; type++)
        shifts |= (type < TENSOR_TYPES ? (uint32_t)__builtin_ctz(tensor_element_size(type)) : 3)
                  << 2 * type;
    return shifts;
}

/* Goes from a map to its tensor's address, and leaves the index of the tensor's last piece in the
   pair frame->result. A kernel may change a map, so this is the only time to read it. */
static void emit_follow_map(const Routine *routine)
{
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    Operand last = reg(frame->result), last_high = reg(frame->result + 1U);
    Operand size = reg(frame->value), stride = reg(frame->value + 1U);
    Operand flags = reg(frame_input(frame, BASE_INPUT)), shift = reg(frame->address);
    emit_read_map(routine, flags, MAP_AT_FLAGS);
    emit_read_map(routine, size, MAP_AT_SIZES);
    EMIT(e, "SHF.R.U32.HI", shift, reg(RZ), imm(MAP_BIT_TYPE - 1), flags);
    emit_logic(e, shift, shift, imm(15 << 1), reg(RZ), LUT_A & LUT_B);
    EMIT(e, "MOV", stride, imm(element_shifts()));
    EMIT(e, "SHF.R.U32.HI", shift, reg(RZ), shift, stride);
    emit_logic(e, shift, shift, imm(3), reg(RZ), ~LUT_A & LUT_B);
    EMIT(e, "IADD3", shift, shift, imm(PIECE_SHIFT - 3), reg(RZ));
    EMIT(e, "SHF.R.U32.HI", last, reg(RZ), shift, size);
    EMIT(e, "MOV", last_high, reg(RZ));
    for (unsigned axis = 1; axis < TENSOR_RANKS; axis++) {
        emit_read_map(routine, size, MAP_AT_SIZES + 4 * axis);
        emit_read_map(routine, stride, MAP_AT_STRIDES + 4 * (axis - 1));
        EMIT(e, "IMAD.WIDE.U32", last, size, stride, last);
    }
    /* An interleaved tensor, or one with strides of 64 GiB, is taken to have no end. */
    emit_read_map(routine, stride, MAP_AT_STRIDE_TOPS);
    emit_logic(e, flags, flags, imm(3 << MAP_BIT_INTERLEAVE), reg(RZ), LUT_A & LUT_B);
    emit_logic(e, flags, stride, imm(UINT16_MAX), flags, (LUT_A & LUT_B) | LUT_C);
    EMIT(e, "SHF.L.U32", flags, flags, imm(PAGE_SHIFT - PIECE_SHIFT), reg(RZ));
    emit_logic(e, last_high, last_high, flags, reg(RZ), LUT_A | LUT_B);
    EMIT_IF(e, pred(frame->predicate), "LDG.E.64.STRONG.GPU", reg(frame_input(frame, 0)),
            address(frame_input(frame, 0), 0));
}

static void emit_last_of_range(const Routine *routine)
{
    const Frame *frame = routine->frame;
    Operand last = reg(frame->result);
    emit_logic(routine->e, last, reg(frame_input(frame, EXTRA_INPUT)), imm(UINT16_MAX), reg(RZ),
               LUT_A & LUT_B);
    EMIT(routine->e, "ISETP.NE.AND", pred(frame->predicate), pred(PT), last, reg(RZ),
         pred(frame->predicate));
    EMIT(routine->e, "IADD3", last, last, imm(UINT32_MAX), reg(RZ));
    EMIT(routine->e, "MOV", reg(frame->result + 1U), reg(RZ));
}

/* Raises the reach of the page just marked, up to the piece in the pair frame->result. */
static void emit_reach(const Routine *routine)
{
    enum {
        SHIFT = PAGE_SHIFT - PIECE_SHIFT
    };
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    Operand last = reg(frame->result), excess = reg(frame->result + 1U);
    Operand first = reg(frame->value), one = reg(frame->value + 1U);
    emit_logic(e, first, reg(frame_input(frame, 0)), imm(PAGE_BYTES - 1), reg(RZ), LUT_A & LUT_B);
    EMIT(e, "SHF.R.U32.HI", first, reg(RZ), imm(PIECE_SHIFT), first);
    EMIT(e, "MOV", one, imm(1));
    EMIT(e, "IMAD.WIDE.U32", last, first, one, last);
    EMIT(e, "SHF.R.U64", last, last, imm(SHIFT), excess);
    EMIT(e, "SHF.R.U32.HI", excess, reg(RZ), imm(SHIFT), excess);
    EMIT(e, "VIMNMX.U32", excess, excess, one, pred(PT));
    EMIT(e, "IMAD", excess, excess, imm(UINT32_MAX), reg(RZ));
    emit_logic(e, last, last, excess, reg(RZ), LUT_A | LUT_B);
    EMIT_IF(e, pred(frame->predicate), "REDG.E.MAX.STRONG.GPU",
            in_marks(frame, offsetof(Marks, pages[0].reach)), last);
}

/* It does all the work, and leaves nothing to report. */
static void emit_examine(const Routine *routine, const Site *site, const Insn *insn)
{
    (void)insn;
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    Operand low = reg(frame_input(frame, 0)), high = reg(frame_input(frame, 1));
    Operand counts = pred(frame->predicate), one = reg(frame->value);
    EMIT(e, "MOV", one, imm(1));
    EMIT(e, "IMAD.WIDE", low, reg(frame_input(frame, OFFSET_INPUT)), one, low);
    EMIT(e, "IMAD.WIDE.U32", low, reg(frame_input(frame, BASE_INPUT)), one, low);
    EMIT(e, "IADD3", high, high, reg(frame_input(frame, BASE_INPUT + 1)), reg(RZ));
    if (site->tag & IS_GENERIC)
        EMIT(e, "QSPC.E.G", counts, reg(RZ), address(low.reg, 0));
    EMIT(e, "ISETP.GE.AND", counts, pred(PT), reg(frame->site), reg(RZ),
         site->tag & IS_GENERIC ? counts : pred(PT));
    if (site->tag & HAS_CONDITION)
        EMIT(e, "ISETP.NE.AND", counts, pred(PT), reg(frame_input(frame, EXTRA_INPUT)), reg(RZ),
             counts);
    if (site->tag & IS_TENSOR || !(site->tag & WRITES))
        emit_tell_banks(routine);
    if (site->tag & IS_TENSOR) {
        emit_mark(routine, false);
        emit_follow_map(routine);
    }
    if (site->tag & IS_RANGE)
        emit_last_of_range(routine);
    emit_mark(routine, site->tag & WRITES);
    if (site->tag & (IS_TENSOR | IS_RANGE))
        emit_reach(routine);
    EMIT(e, "ISETP.NE.AND", counts, pred(PT), reg(RZ), reg(RZ), pred(PT));
}

static void emit_report(const Routine *routine)
{
    (void)routine;
}

const Probe capture_probe = {
    sizeof(ProbeParameter),     select_accesses,       .emit_examine = emit_examine,
    .emit_report = emit_report, .has_hot_stubs = true, .shared_size = sizeof(Marks),
};
