/* Conversions that pack or unpack narrow numbers: F2FP and F2IP. */
#include "cpu/arith/arith.h"

enum {
    OPTION_FORMAT = OPTION_FIRST,
    OPTION_SIGNED = OPTION_FIRST,
    OPTION_PACKER = OPTION_SECOND
};

/* One lane's result, from its sources in printed order. */
typedef uint32_t (*Packer)(const Step *step, const uint32_t *sources);

static uint32_t convert(const Step *step, Format format, double value)
{
    if (has_flag(step, FLAG_RELU) && value <= 0)
        value = 0;
    if (has_flag(step, FLAG_SATFINITE) && fabs(value) > largest_finite(format))
        value = copysign(largest_finite(format), value);
    return narrow(format, value, step->options[OPTION_ROUNDING]);
}

static uint32_t from_f32(const Step *step, uint32_t bits)
{
    return convert(step, step->options[OPTION_FORMAT], as_float(bits));
}

static uint32_t pack_halves(const Step *step, const uint32_t *sources)
{
    return from_f32(step, sources[0]) << 16 | from_f32(step, sources[1]);
}

static uint32_t merge_half(const Step *step, const uint32_t *sources)
{
    return sources[1] << 16 | from_f32(step, sources[0]);
}

static uint32_t pack_tf32(const Step *step, const uint32_t *sources)
{
    return from_f32(step, sources[0]) << 13;
}

static uint32_t pack_quarters(const Step *step, const uint32_t *sources)
{
    return sources[2] << 16 | from_f32(step, sources[0]) << 8 | from_f32(step, sources[1]);
}

static uint32_t halves_to_quarters(const Step *step, const uint32_t *sources)
{
    Format format = step->options[OPTION_FORMAT];
    return sources[1] << 16 | convert(step, format, widen(F16, sources[0] >> 16)) << 8 |
           convert(step, format, widen(F16, sources[0]));
}

static uint32_t quarters_to_halves(const Step *step, const uint32_t *sources)
{
    Format format = step->options[OPTION_FORMAT];
    return convert(step, F16, widen(format, sources[0] >> 8)) << 16 |
           convert(step, F16, widen(format, sources[0]));
}

static uint32_t to_byte(const Step *step, uint32_t bits)
{
    float value = as_float(bits);
    if (isnan(value))
        return has_flag(step, FLAG_NTZ) ? 0 : 0x80;
    bool is_signed = step->options[OPTION_SIGNED];
    value = step->options[OPTION_ROUNDING] == ROUND_TO_ZERO ? truncf(value) : nearbyintf(value);
    value = fmaxf(value, is_signed && !has_flag(step, FLAG_RELU) ? INT8_MIN : 0);
    return (uint32_t)(int32_t)fminf(value, is_signed ? INT8_MAX : UINT8_MAX) & 0xff;
}

static uint32_t pack_bytes(const Step *step, const uint32_t *sources)
{
    return sources[2] << 16 | to_byte(step, sources[0]) << 8 | to_byte(step, sources[1]);
}

/* In the order of the names in choose_packing(); F2IP has none of them. */
static const Packer packers[] = {pack_halves,        merge_half,         pack_tf32, pack_quarters,
                                 halves_to_quarters, quarters_to_halves, pack_bytes};

static void run_packing(Warp *warp, const Step *step, uint32_t mask)
{
    const Insn *insn = &step->insn;
    uint32_t sources[LANES][MAX_OPERANDS];
    Lanes spare, result;
    for (unsigned index = 1; index < insn->operand_count; index++) {
        const Lanes *bits = read_source(warp, &insn->operands[index], 0, &spare);
        EACH_LANE (i)
            sources[i][index - 1] = bits->lane[i] >> (insn->operands[index].suffix ? 16 : 0);
    }
    EACH_LANE (i)
        result.lane[i] = packers[step->options[OPTION_PACKER]](step, sources[i]);
    write_result(warp, &insn->operands[0], 0, mask, &result);
}

/* The common case of pack_halves(). */
LANEWISE static void run_plain_pair(Warp *warp, const Step *step, uint32_t mask)
{
    Format format = step->options[OPTION_FORMAT];
    Lanes spare[2], result;
    const Lanes *a = read_source(warp, &step->insn.operands[1], 0, &spare[0]);
    const Lanes *b = read_source(warp, &step->insn.operands[2], 0, &spare[1]);
    EACH_LANE (i)
        result.lane[i] = narrow_half(format, as_float(a->lane[i])) << 16 |
                         narrow_half(format, as_float(b->lane[i]));
    write_result(warp, &step->insn.operands[0], 0, mask, &result);
}

Handler choose_packing(Step *step)
{
    static const Format formats[] = {E5M2, E4M3, TF32, BF16, F16};
    const Insn *insn = &step->insn;
    if (WHICH(insn, "E2M1", "E3M2", "E8") < 3)
        return NULL;
    step->options[OPTION_PACKER] = WHICH(insn, "PACK_AB", "MERGE_C", "PACK_B", "PACK_AB_MERGE_C",
                                         "UNPACK_B_MERGE_C", "UNPACK_B");
    if (insn->op == OP_F2IP)
        step->options[OPTION_SIGNED] = insn_has(insn, "S8");
    else
        step->options[OPTION_FORMAT] = formats[WHICH(insn, "E5M2", "E4M3", "TF32", "BF16")];
    bool plain = !step->options[OPTION_FLAGS] && step->options[OPTION_ROUNDING] == ROUND_NEAREST;
    return plain && insn_has(insn, "PACK_AB") ? run_plain_pair : run_packing;
}
