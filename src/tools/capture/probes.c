/* The code that marks each page of global memory that a launch touches. */
#include "tools/capture/capture.h"
#include "tools/emit.h"

/* The address is the sum of two pairs of inputs and an offset. */
enum {
    BASE_INPUT = 2,
    OFFSET_INPUT = 4,
    INPUTS,
    WRITES = 1, /* in a tag, as is the next */
    IS_GENERIC = 2
};

static bool is_among(Op op, const uint8_t *ops, size_t count)
{
    return memchr(ops, (int)op, count);
}

#define IS_ONE_OF(insn, ...)                                                                       \
    is_among((insn)->op, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static Site site_for(const Insn *insn, uint32_t index)
{
    const Operand *place = insn_global_address(insn);
    bool has_base = place->ureg != URZ && !place->descriptor;
    Site site = {index, insn->guard, .input_count = INPUTS, EXAMINE_ALWAYS, .blamed = index};
    for (unsigned i = 0; i < 2; i++) {
        site.inputs[i] = reg(place->reg != RZ && i < place->width ? place->reg + i : RZ);
        site.inputs[BASE_INPUT + i] =
            has_base ? register_of(FIRST_UREG + place->ureg + i) : reg(RZ);
    }
    site.inputs[OFFSET_INPUT] = imm((uint32_t)place->value);
    site.tag = (IS_ONE_OF(insn, OP_LD, OP_LDG, OP_LDGSTS) ? 0 : WRITES) |
               (IS_ONE_OF(insn, OP_LD, OP_ST, OP_ATOM) ? IS_GENERIC : 0);
    return site;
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
        if (insn_global_address(insn))
            *VEC_ADD(job, &selection.sites) = site_for(insn, i);
        if (IS_ONE_OF(insn, OP_UBLKCP, OP_UBLKRED, OP_UTMALDG, OP_UTMASTG, OP_UTMAREDG, OP_LDGMC,
                      OP_TEX, OP_TLD, OP_TLD4, OP_SULD, OP_SUST))
            selection.gaps |= CAPTURE_GAP_BULK;
    }
    return selection;
}

/* It does all the work, and leaves nothing to report. */
static void emit_examine(const Routine *routine, const Site *site, const Insn *insn)
{
    (void)insn;
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    Operand low = reg(frame_input(frame, 0)), high = reg(frame_input(frame, 1));
    Operand counts = pred(frame->predicate), one = reg(frame->value), pointer = reg(frame->address);
    EMIT(e, "MOV", one, imm(1));
    EMIT(e, "IMAD.WIDE", low, reg(frame_input(frame, OFFSET_INPUT)), one, low);
    EMIT(e, "IMAD.WIDE.U32", low, reg(frame_input(frame, BASE_INPUT)), one, low);
    EMIT(e, "IADD3", high, high, reg(frame_input(frame, BASE_INPUT + 1)), reg(RZ));
    if (site->tag & IS_GENERIC)
        EMIT(e, "QSPC.E.G", counts, reg(RZ), address(low.reg, 0));
    EMIT(e, "ISETP.GE.AND", counts, pred(PT), reg(frame->site), reg(RZ),
         site->tag & IS_GENERIC ? counts : pred(PT));
    EMIT(e, "SHF.R.U64", low, low, imm(PAGE_SHIFT), high);
    emit_logic(e, low, low, imm(MARKED_PAGES - 1), reg(RZ), LUT_A & LUT_B);
    LOAD_PARAMETER(routine, pointer, cursor);
    EMIT(e, "IMAD.WIDE.U32", pointer, low, imm(sizeof(PageMarks)), pointer);
    size_t mark =
        site->tag & WRITES ? offsetof(PageMarks, is_written) : offsetof(PageMarks, is_read);
    EMIT_IF(e, counts, "STG.E.U8", address(frame->address, (int64_t)(SHARED_STATE + mark)), one);
    EMIT(e, "ISETP.NE.AND", counts, pred(PT), reg(RZ), reg(RZ), pred(PT));
}

static void emit_report(const Routine *routine)
{
    (void)routine;
}

const Probe capture_probe = {
    sizeof(ProbeParameter),       select_accesses,
    .emit_examine = emit_examine, .emit_report = emit_report,
    .has_hot_stubs = true,        .shared_size = MARKED_PAGES * sizeof(PageMarks),
};
