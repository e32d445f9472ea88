/* Divergent branches: the code with which a warp counts how it takes each. */
#include "tools/diverge/diverge.h"

#include "tools/emit.h"

enum {
    /* SR_VIRTID has the lane, the warp's slot from bit 8, and the multiprocessor 12 bits higher. */
    MULTIPROCESSOR_TO_SLOT = 12,
    LARGEST_OFFSET = (1 << 23) - 1
};

typedef struct {
    Emitter *e;
    Operand p;           /* the frame's predicate */
    Operand own, others; /* masks of the active lanes that go this lane's way, and of the rest */
    Operand place;       /* SR_VIRTID */
    Operand offset;
} Counting;

/* The predicate that holds where both conditions do. Only the first may be uniform. */
static Operand conjunction(const Counting *t, const Operand *conditions, unsigned count)
{
    if (count == 1 && conditions->kind == OPERAND_PRED)
        return *conditions;
    EMIT(t->e, "PLOP3.LUT", t->p, pred(PT), pred(PT), count > 1 ? conditions[1] : pred(PT),
         count ? conditions[0] : pred(PT), imm(LUT_A & LUT_B & LUT_C), imm(0));
    return t->p;
}

/* These two give the predicate of the second side. */
static Operand part_by_condition(const Counting *t, const Site *site, const Operand *inputs)
{
    Operand jumps = conjunction(t, inputs, site->input_count), jumping = t->offset;
    EMIT(t->e, "VOTE.ANY", jumping, pred(PT), jumps);
    EMIT(t->e, "VOTE.ANY", t->others, pred(PT), negate(jumps));
    EMIT(t->e, "SEL", t->own, jumping, t->others, jumps);
    EMIT(t->e, "SEL", t->others, t->others, jumping, jumps);
    return jumps;
}

static Operand part_by_target(const Counting *t, const Site *site, const Operand *inputs)
{
    Operand target = inputs[0];
    if (site->input_count > 1) {
        EMIT(t->e, "SEL", t->own, target, imm(UINT32_MAX),
             conjunction(t, inputs + 1, site->input_count - 1U));
        target = t->own;
    }
    EMIT(t->e, "MATCH.ANY", t->own, target);
    EMIT(t->e, "VOTE.ANY", t->others, pred(PT), pred(PT));
    emit_logic(t->e, t->others, t->others, t->own, reg(RZ), LUT_A ^ LUT_B);
    EMIT(t->e, "ISETP.GT.U32.AND", t->p, pred(PT), t->others, t->own, pred(PT));
    return t->p;
}

/* Leaves the offset of this lane's SideCounters from the site's first record. */
static void find_side(const Counting *t, const Site *site, const Operand *inputs)
{
    Operand is_second = pred(PT);
    if (site->tag == SITE_PASSAGE) {
        EMIT(t->e, "VOTE.ANY", t->own, pred(PT), pred(PT));
    } else {
        is_second = site->tag == SITE_CONDITION ? part_by_condition(t, site, inputs)
                                                : part_by_target(t, site, inputs);
        EMIT(t->e, "VIMNMX.U32", t->others, t->others, imm(1), pred(PT));
    }
    EMIT(t->e, "LEA.HI", t->offset, t->place, t->place, reg(RZ), imm(32 - MULTIPROCESSOR_TO_SLOT));
    emit_logic(t->e, t->offset, t->offset, imm((BRANCH_SHARDS - 1) * TILE_SIZE), reg(RZ),
               LUT_A & LUT_B);
    if (site->tag == SITE_PASSAGE)
        return;
    EMIT(t->e, "IMAD", t->offset, t->others, imm(offsetof(BranchRecord, split)), t->offset);
    EMIT_IF(t->e, is_second, "IADD3", t->offset, t->offset, imm(sizeof(SideCounters)), reg(RZ));
}

static void emit_count_of_side(const Routine *routine, const Site *site, uint32_t number,
                               const Operand *inputs, Operand guard)
{
    (void)guard;
    const Frame *frame = routine->frame;
    Emitter *e = routine->e;
    Counting t = {e,
                  pred(frame->predicate),
                  .own = reg(frame->value),
                  .others = reg(frame->result),
                  .place = reg(frame->value + 1U),
                  .offset = reg(frame->result + 1U)};
    uint64_t record = record_offset(number, 0);
    EMIT(e, "S2R", t.place, special(SR_VIRTID));
    LOAD_PARAMETER(routine, reg(frame->address), state);
    find_side(&t, site, inputs);
    Operand earlier = t.others, amount = t.own, has_later = t.place;
    EMIT(e, "SHF.R.W.U32", earlier, reg(RZ), t.place, t.own);
    EMIT(e, "SHF.R.W.U32.HI", amount, reg(RZ), t.place, t.own);
    EMIT(e, "POPC", amount, amount);
    if (record > LARGEST_OFFSET) {
        EMIT(e, "IADD3", t.offset, t.offset, imm((uint32_t)record), reg(RZ));
        record = 0;
    }
    EMIT(e, "IADD3", amount, amount, imm(UINT32_MAX), reg(RZ));
    EMIT(e, "VIMNMX.U32", has_later, amount, imm(1), pred(PT));
    EMIT(e, "IMAD", earlier, earlier, has_later, reg(RZ));
    EMIT(e, "IMAD", t.offset, has_later, imm(offsetof(SideCounters, further_lanes)), t.offset);
    EMIT(e, "VIMNMX.U32", amount, amount, imm(1), negate(pred(PT)));
    EMIT(e, "ISETP.EQ.AND", t.p, pred(PT), earlier, reg(RZ), pred(PT));
    EMIT(e, "IMAD.WIDE.U32", reg(frame->address), t.offset, imm(1), reg(frame->address));
    EMIT(e, "MOV", reg(amount.reg + 1U), reg(RZ));
    emit_count(routine, record, amount.reg);
}

static uint64_t state_size(const void *settings, uint32_t sites)
{
    (void)settings;
    return records_size(sites);
}

const Probe diverge_probe = {
    sizeof(ProbeParameter),   diverge_select, .emit_direct = emit_count_of_side,
    .state_size = state_size, .counts = true,
};
