/* The code of --screen. A summary keeps the gravest class among its values, so nothing is copied,
   and the routine has only the summary to look at. */
#include "tools/fp/probes/probes.h"
#include "tools/fp/probes/screen/screen.h"

typedef struct {
    const char *fold;
    /* The factor that keeps a group's finite values below 2 in all, and then 1. */
    uint32_t tiny, one;
    uint32_t inf;
} Arithmetic;

static const Arithmetic arithmetics[FAMILY_COUNT] = {
    [FAMILY_F32] = {"FFMA", 0x200, 0, 0x7f800000},
    [FAMILY_F16] = {"HFMA2", 0x00010001, 0x3c003c00, 0x7c007c00},
    [FAMILY_BF16] = {"HFMA2.BF16_V2", 0x00010001, 0x3f803f80, 0x7f807f80},
    [FAMILY_F32_INF] = {.inf = 0x7f800000},
    [FAMILY_F64_POSITIVE] = {.inf = 0x7ff00000},
    [FAMILY_F64_NEGATIVE] = {.inf = 0x7ff00000},
};

static FpFamily family_of(const Site *site)
{
    return site->shape % FAMILY_COUNT;
}

static bool is_doubled(const Emitter *e, const Site *site)
{
    return family_of(site) == FAMILY_F64_POSITIVE && screen_drops_sign(e->assembly->program->arch);
}

static Operand half_of(unsigned id, FpPick pick)
{
    Operand half = reg(id);
    half.suffix = pick;
    return half;
}

static void emit_fold(Emitter *e, const Site *site, unsigned number, Operand value,
                      unsigned summary, unsigned previous)
{
    if (site->examining != EXAMINE_TALLY) {
        fp_probe.emit_fold(e, site, number, value, summary, previous);
        return;
    }
    FpFamily family = family_of(site);
    const Arithmetic *own = &arithmetics[family];
    if (own->one && number == WATCHED_RESULT && !(FpTag){site->tag}.last_element)
        value.suffix = FP_PICK_LOW;
    if (own->fold)
        EMIT_IF(e, site->guard, own->fold, reg(summary), absolute(value), imm(own->tiny),
                reg(previous));
    else if (is_doubled(e, site))
        EMIT_IF(e, site->guard, "VIADDMNMX.U32", reg(summary), value, value, reg(previous),
                negate(pred(PT)));
    else if (family == FAMILY_F32_INF)
        EMIT_IF(e, site->guard, "FMNMX", reg(summary), absolute(value), reg(previous),
                negate(pred(PT)));
    else
        EMIT_IF(e, site->guard, family == FAMILY_F64_POSITIVE ? "VIMNMX" : "VIMNMX.U32",
                reg(summary), value, reg(previous), negate(pred(PT)));
}

static void emit_test(Emitter *e, unsigned predicate, unsigned summary)
{
    fp_probe.emit_test(e, predicate, summary);
}

static void emit_tally_test(Emitter *e, const Site *site, unsigned predicate, unsigned summary,
                            Operand before)
{
    enum {
        TWO = 0x40000000 /* in f32, and in the high half of either kind */
    };
    FpFamily family = family_of(site);
    const Arithmetic *own = &arithmetics[family];
    if (own->one)
        EMIT(e, own->fold, reg(summary), half_of(summary, FP_PICK_LOW), imm(own->one),
             half_of(summary, FP_PICK_HIGH));
    uint32_t least = own->fold                       ? TWO
                     : is_doubled(e, site)           ? own->inf << 1
                     : family == FAMILY_F64_NEGATIVE ? 1U << 31 | own->inf
                                                     : own->inf;
    EMIT(e,
         family == FAMILY_F64_POSITIVE && !is_doubled(e, site) ? "ISETP.GE.OR" : "ISETP.GE.U32.OR",
         pred(predicate), pred(PT), reg(summary), imm(least), before);
}

/* Gives the lanes where the predicate is set the signal of one class, and the others `otherwise`.
 */
static void emit_signal(const Routine *routine, Operand destination, const Site *site,
                        FpClass class, Operand otherwise)
{
    uint32_t outcome = fp_signalled((FpTag){site->tag}.signal, class) | FP_AT_BOUNDARY;
    EMIT(routine->e, "SEL", destination, otherwise, imm(outcome),
         negate(pred(routine->frame->predicate)));
}

static void examine_in_full(const Routine *routine, const Site *site, const Insn *insn)
{
    Operand found = pred(routine->frame->predicate), outcomes = reg(routine->frame->site + 1U);
    Operand so_far = reg(routine->frame->value);
    fp_emit_examine(routine, site, insn);
    emit_signal(routine, so_far, site, CLASS_INF, reg(RZ));
    uint32_t nans = 0;
    for (FpClass seen = CLASS_INF; seen <= CLASS_NAN; seen++)
        nans |= fp_any_operand(seen, CLASS_NAN);
    emit_has_any(routine->e, found, outcomes, nans | fp_birth(FP_BORN_NAN));
    emit_signal(routine, outcomes, site, CLASS_NAN, so_far);
}

static void examine_tally(const Routine *routine, const Site *site)
{
    Operand found = pred(routine->frame->predicate), outcomes = reg(routine->frame->site + 1U);
    Operand magnitude = reg(routine->frame->value), inf = imm(arithmetics[family_of(site)].inf);
    Operand summary = reg(frame_input(routine->frame, 0));
    if (is_doubled(routine->e, site))
        EMIT(routine->e, "SHF.R.U32.HI", magnitude, reg(RZ), imm(1), summary);
    else
        emit_logic(routine->e, magnitude, summary, imm(INT32_MAX), reg(RZ), LUT_A & LUT_B);
    EMIT(routine->e, "ISETP.EQ.AND", found, pred(PT), magnitude, inf, pred(PT));
    emit_signal(routine, outcomes, site, CLASS_INF, reg(RZ));
    EMIT(routine->e, "ISETP.GT.AND", found, pred(PT), magnitude, inf, pred(PT));
    emit_signal(routine, outcomes, site, CLASS_NAN, outcomes);
}

static void emit_examine(const Routine *routine, const Site *site, const Insn *insn)
{
    if (site->examining == EXAMINE_TALLY)
        examine_tally(routine, site);
    else
        examine_in_full(routine, site, insn);
    emit_has_any(routine->e, pred(routine->frame->predicate), reg(routine->frame->site + 1U),
                 FP_OUTCOMES);
}

/* All that it remembers is shared between kernels. */
static uint64_t state_size(const void *settings, uint32_t sites)
{
    (void)settings;
    (void)sites;
    return sizeof(FpState);
}

const Probe screen_probe = {
    sizeof(ProbeParameter),
    screen_select,
    emit_fold,
    emit_test,
    emit_examine,
    fp_emit_report,
    .emit_tally_test = emit_tally_test,
    .can_digest = fp_can_digest,
    .emit_recall = fp_emit_recall,
    .emit_remember = fp_emit_remember,
    .state_size = state_size,
    .shared_size = FP_SHARED_SIZE,
    .defaults = &fp_defaults,
    .settings_size = offsetof(FpSettings, poison),
};
