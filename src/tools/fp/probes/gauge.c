/* The code that gauges a launch. It sits in the stubs of stores, which other launches pass by. */
#include "tools/fp/probes/analysis.h"
#include "tools/fp/probes/probes.h"

enum {
    CLIMBS = 4 /* each leaves half of the lanes, on average */
};

/* The compiler moves a half by merging it with whatever the other half of a register holds. */
static bool is_moved_half(const FpAnalysis *analysis, FpTag tag, Source source)
{
    enum {
        LOW_HALF = 0x7610
    };
    const Program *program = analysis->program;
    const Insn *move = source.node < program->count ? &program->insns[source.node] : NULL;
    if (tag.picks != FP_PICK_LOW || !move || move->op != OP_PRMT ||
        move->operands[2].kind != OPERAND_IMMEDIATE || move->operands[2].value != LOW_HALF)
        return false;
    FpValue half = fp_value(analysis, fp_source(analysis, source.node, &move->operands[1], 0));
    return half.format == tag.source && !half.unsure && !half.loaded;
}

/* From Blackwell on, the test could not take the parameter as an operand. */
bool fp_can_gauge(const FpAnalysis *analysis, FpTag tag, Source source)
{
    return analysis->program->arch->sm < 100 && tag.operation == FP_STORE && !tag.moved &&
           fp_has_levels(tag.source) && (!tag.unsure || is_moved_half(analysis, tag, source));
}

void fp_emit_gauged_test(Emitter *e, unsigned predicate, unsigned summary, uint32_t parameter)
{
    EMIT(e, "LOP3.LUT", pred(predicate), reg(RZ), reg(summary),
         constant(0, parameter + offsetof(ProbeParameter, is_gauged)), reg(RZ), imm(LUT_A | LUT_B),
         negate(pred(PT)));
}

/* What has no level carries into the sign's place, and so is passed over. */
void fp_emit_gauge(const Routine *routine, const Site *site, uint32_t number, Operand input,
                   Operand guard)
{
    Emitter *e = routine->e;
    FpTag tag = {site->tag};
    FpLayout layout = fp_layouts[tag.source];
    Operand highest = reg(routine->frame->site + 1U), level = reg(routine->frame->value + 1U);
    unsigned kept = layout.exponent_bits + 4U, cut = layout.bits - 1 - kept;
    for (unsigned element = 0; element <= tag.last_element && number < FP_LEVEL_SITES; element++) {
        EMIT(e, "SHF.R.U32.HI", level, reg(RZ), imm(cut + element * layout.bits), input);
        emit_logic(e, level, level, imm((1U << kept) - 1), reg(RZ), LUT_A & LUT_B);
        EMIT(e, "LEA", level, level, imm(fp_level_bias(tag.source) << FP_LEVEL_SHIFT | number),
             imm(FP_LEVEL_SHIFT));
        EMIT_IF(e, guard, "VIMNMX", highest, highest, level, negate(pred(PT)));
    }
}

/* Which site has a level is no reason to tell it again. */
static void emit_round_up(Emitter *e, Operand destination, Operand level)
{
    emit_logic(e, destination, level, imm(FP_LEVEL_SITES - 1), reg(RZ), LUT_A | LUT_B);
}

/* Leaves the predicate in few of the lanes whose level is above `bar`, the highest among them. */
static void emit_climb(const Routine *routine, Operand level, Operand bar)
{
    Emitter *e = routine->e;
    Operand above = pred(routine->frame->predicate), lanes = reg(routine->frame->value);
    Operand leader = reg(routine->frame->value + 1U);
    for (unsigned i = 0; i < CLIMBS; i++) {
        EMIT(e, "ISETP.GT.AND", above, pred(PT), level, bar, pred(PT));
        EMIT(e, "VOTE.ANY", lanes, above, above);
        EMIT_IF(e, above, "FLO.U32", leader, lanes);
        EMIT(e, "SHFL.IDX", pred(PT), bar, level, leader, imm(31));
        emit_round_up(e, bar, bar);
    }
    EMIT(e, "S2R", lanes, special(SR_LANEID));
    EMIT(e, "ISETP.EQ.AND", above, pred(PT), lanes, leader, pred(PT));
    EMIT(e, "ISETP.GT.OR", above, pred(PT), level, bar, above);
}

/* A stale slot from the cache only leads on to the atomic, which renews it there. */
void fp_emit_gauge_report(const Routine *routine)
{
    Emitter *e = routine->e;
    const Frame *frame = routine->frame;
    Operand raises = pred(frame->predicate), bar = reg(frame->site), level = reg(frame->site + 1U);
    Operand known = reg(frame->value), owner = reg(frame->value + 1U);
    Operand pointer = reg(frame->address);
    Operand slot = address(frame->address, SHARED_STATE + FP_LEVELS_START);
    Operand launch = constant(0, routine->parameter + offsetof(ProbeParameter, launch));
    LOAD_PARAMETER(routine, pointer, cursor);
    EMIT(e, "MOV", bar, launch);
    emit_logic(e, known, bar, imm(FP_LEVEL_SLOTS - 1), reg(RZ), LUT_A & LUT_B);
    EMIT(e, "IMAD.WIDE.U32", pointer, known, imm(sizeof(uint64_t)), pointer);
    EMIT(e, "LDG.E.64", known, slot);
    EMIT(e, "ISETP.EQ.AND", raises, pred(PT), owner, bar, pred(PT));
    EMIT(e, "SEL", bar, known, reg(RZ), raises);
    EMIT(e, "ISETP.GT.AND", raises, pred(PT), level, bar, pred(PT));
    emit_return_if_none(routine);

    emit_climb(routine, level, bar);
    emit_round_up(e, bar, level);
    EMIT(e, "MOV", known, bar);
    EMIT(e, "MOV", owner, launch);
    EMIT_IF(e, raises, "ATOMG.E.MAX.64.STRONG.GPU", pred(PT), known, slot, known);
    /* The other lanes still hold their own level and launch. */
    EMIT(e, "ISETP.EQ.AND", raises, pred(PT), owner, launch, pred(PT));
    EMIT(e, "ISETP.LT.AND", raises, pred(PT), known, bar, raises);
    EMIT(e, "ISETP.LT.U32.OR", raises, pred(PT), owner, launch, raises);
    EMIT(e, "SEL", bar, level, reg(RZ), raises);
    emit_return_if_none(routine);
    EMIT(e, "ISETP.NE.AND", raises, pred(PT), bar, reg(RZ), pred(PT));
    fp_emit_send_level(routine);
}
