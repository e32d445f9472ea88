/* The hot path of fp. */
#include "tools/fp/probes/probes.h"

#include "tools/fp/probes/analysis.h"

/* A sum in memory can only overflow by an addend of at least half the last step below Inf. This
   factor takes such an addend past the limit. */
static Operand overflow_factor(FpFormat format)
{
    enum {
        F16_4096 = 0x6c006c00,
        BF16_512 = 0x44004400
    };
    return format == FP_F16    ? imm(F16_4096)
           : format == FP_BF16 ? imm(BF16_512)
                               : f32(0x1p25F); /* more than enough for the high word of an f64 */
}

/* No arithmetic takes bytes. A magnitude that is not finite carries into the sign's place, and that
   then fills its byte, which is again a NaN for the next fold. */
static void emit_byte_fold(Emitter *e, const Site *site, Operand value, Operand summary,
                           Operand previous)
{
    enum {
        SPREAD_SIGNS = 0xba98
    };
    FpTag tag = {site->tag};
    uint32_t ones = 0x01010101U >> 8 * (3 - tag.last_element);
    uint32_t least = tag.source == FP_E4M3 ? 0x7f : 0x7c;
    EMIT_IF(e, site->guard, "LOP3.LUT", summary, value, imm(0x7f * ones), previous,
            imm((LUT_A | LUT_C) & LUT_B), negate(pred(PT)));
    EMIT_IF(e, site->guard, "IADD3", summary, summary, imm((0x80 - least) * ones), reg(RZ));
    EMIT_IF(e, site->guard, "PRMT", summary, summary, imm(SPREAD_SIGNS), reg(RZ));
}

FpFormat fp_folded_format(const Site *site, unsigned number)
{
    FpTag tag = {site->tag};
    if (number == WATCHED_RESULT)
        return tag.result ? tag.result : FP_F16;
    return tag.source != FP_F64 && fp_pick(tag, number) == FP_PICK_F32 ? FP_F32 : tag.source;
}

/* Rounded towards 0, no finite values can make the sum Inf. */
static void emit_pair_fold(Emitter *e, Operand a, Operand b, unsigned sum, unsigned previous)
{
    EMIT(e, "FFMA.RZ", reg(sum), absolute(reg(a.reg)), absolute(reg(b.reg)), reg(previous));
}

/* Inf * 0 and NaN * 0 are NaN, which then sticks, and anything else leaves the summary as it is.
   The high word of an f64 Inf or NaN is an f32 NaN; so is that of a finite f64 above 1e306, which
   only costs a closer look. */
static void emit_fold(Emitter *e, const Site *site, unsigned number, Operand value,
                      unsigned summary, unsigned previous)
{
    FpTag tag = {site->tag};
    FpFormat format = fp_folded_format(site, number);
    FpPick pick = number != WATCHED_RESULT ? fp_pick(tag, number)
                  : tag.last_element       ? FP_PICK_ALL
                                           : FP_PICK_LOW;
    if (site->tolerated >> number & 1) {
        EMIT_IF(e, site->guard, "FFMA.RZ", reg(summary), reg(value.reg), fp_mood(MOOD_MASK_FACTOR),
                reg(previous));
        return;
    }
    if (fp_layouts[format].bits == 8) { /* in a group of their own */
        emit_byte_fold(e, site, value, reg(summary), reg(previous));
        return;
    }
    /* Turing has no bf16. Read as f16, its Inf and NaN stay so, and only huge values join them. */
    bool as_f16 = format == FP_BF16 && e->assembly->program->arch->sm < 80;
    const char *spelling = fp_fma_spelling(as_f16 ? FP_F16 : format);
    value.suffix = fp_layouts[format].bits == 16 ? pick : 0;
    if (tag.operation == FP_ATOMIC && site->summed) {
        EMIT_IF(e, site->guard, spelling, reg(summary), absolute(value), overflow_factor(format),
                reg(previous));
        return;
    }
    if (tag.operation == FP_ATOMIC) { /* it is alone, so the summary is not yet NaN in halves */
        EMIT_IF(e, site->guard, spelling, reg(summary), value, overflow_factor(format),
                reg(previous));
        value = reg(summary);
        previous = RZ;
    }
    EMIT_IF(e, site->guard, spelling, reg(summary), reg(RZ), value, reg(previous));
}

static void emit_test(Emitter *e, unsigned predicate, unsigned summary)
{
    EMIT(e, "ISETP.NE.AND", pred(predicate), pred(PT), reg(summary), reg(RZ), pred(PT));
}

/* The maximum passes over a NaN, from which nothing is born either. Hopper takes that of three only
   in halves, and the high half of an f32 is enough for a bound. */
static void emit_bound(Emitter *e, unsigned bound, unsigned a, unsigned b, unsigned c)
{
    Operand largest = negate(pred(PT));
    if (e->assembly->program->arch->sm == 90) {
        EMIT(e, "VHMNMX.BF16_V2", reg(bound), absolute(reg(a)), absolute(reg(b)), absolute(reg(c)),
             largest);
        return;
    }
    EMIT(e, "FMNMX", reg(bound), absolute(reg(a)), absolute(reg(b)), largest);
    if (c != RZ)
        EMIT(e, "FMNMX", reg(bound), reg(bound), absolute(reg(c)), largest);
}

/* A product of two smaller factors is less than half the last step below Inf, so no sum that is
   rounded to the nearest can overflow by it. The low half of a bound can make a NaN of an Inf. */
static void emit_bound_test(Emitter *e, unsigned predicate, unsigned bound)
{
    EMIT(e, "FSETP.GEU.AND", pred(predicate), pred(PT), reg(bound), f32(0x1p51F), pred(PT));
}

static uint64_t state_size(const void *settings, uint32_t sites)
{
    return fp_sites_offset(settings) + (uint64_t)sites * sizeof(FpState);
}

static const Probe *choose(const void *settings)
{
    return ((const FpSettings *)settings)->screen ? &screen_probe : &fp_probe;
}

const FpSettings fp_defaults = {DEFAULT_KINDS, HEADROOM_PERIOD};

const Probe fp_probe = {
    sizeof(ProbeParameter),
    fp_select,
    emit_fold,
    emit_test,
    fp_emit_examine,
    fp_emit_report,
    .emit_pair_fold = emit_pair_fold,
    .emit_group_test = fp_emit_group_test,
    .emit_mood = fp_emit_mood,
    .emit_strict_mood = fp_emit_strict_mood,
    .emit_bound = emit_bound,
    .emit_bound_test = emit_bound_test,
    .can_digest = fp_can_digest,
    .emit_recall = fp_emit_recall,
    .emit_remember = fp_emit_remember,
    .emit_gauge = fp_emit_gauge,
    .emit_gauge_report = fp_emit_gauge_report,
    .state_size = state_size,
    .shared_size = FP_SHARED_SIZE,
    .defaults = &fp_defaults,
    .settings_size = offsetof(FpSettings, poison),
    .choose = choose,
};
