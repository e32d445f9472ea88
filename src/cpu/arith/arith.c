/* Decodes the common modifiers, and finds the file that knows an instruction. */
#include "cpu/arith/arith.h"

void decode_common_modifiers(Step *step)
{
    static const struct {
        const char *name;
        uint32_t flags;
    } modifiers[] = {
        {"FTZ", FLAG_FTZ},         {"FMZ", FLAG_FMZ | FLAG_FTZ},  {"SAT", FLAG_SAT},
        {"RELU", FLAG_RELU},       {"BF16_V2", FLAG_BF16},        {"NAN", FLAG_NAN},
        {"XORSIGN", FLAG_XORSIGN}, {"SATFINITE", FLAG_SATFINITE}, {"NTZ", FLAG_NTZ},
        {"BF", FLAG_BF},           {"H_AND", FLAG_H_AND},
    };
    const Insn *insn = &step->insn;
    step->options[OPTION_FLAGS] = 0;
    for (size_t i = 0; i < sizeof modifiers / sizeof *modifiers; i++)
        if (insn_has(insn, modifiers[i].name))
            step->options[OPTION_FLAGS] |= modifiers[i].flags;
    uint32_t rounding = WHICH(insn, "RM", "RP", "RZ");
    step->options[OPTION_ROUNDING] =
        rounding != ROUND_NEAREST ? rounding : WHICH(insn, "FLOOR", "CEIL", "TRUNC");
}

static Handler (*const choosers[OP_COUNT])(Step *) = {
    [OP_FADD] = choose_single,       [OP_FMUL] = choose_single,
    [OP_FFMA] = choose_single,       [OP_FSEL] = choose_single,
    [OP_FCHK] = choose_single,       [OP_DADD] = choose_double,
    [OP_DMUL] = choose_double,       [OP_DFMA] = choose_double,
    [OP_HADD2] = choose_half,        [OP_HMUL2] = choose_half,
    [OP_HFMA2] = choose_half,        [OP_FSET] = choose_comparison,
    [OP_FSETP] = choose_comparison,  [OP_FMNMX] = choose_comparison,
    [OP_DSETP] = choose_comparison,  [OP_HSET2] = choose_comparison,
    [OP_HSETP2] = choose_comparison, [OP_HMNMX2] = choose_comparison,
    [OP_VHMNMX] = choose_comparison, [OP_F2F] = choose_conversion,
    [OP_F2I] = choose_conversion,    [OP_I2F] = choose_conversion,
    [OP_I2FP] = choose_conversion,   [OP_FRND] = choose_conversion,
    [OP_F2FP] = choose_packing,      [OP_F2IP] = choose_packing,
    [OP_I2I] = choose_narrowing,     [OP_I2IP] = choose_narrowing,
    [OP_MUFU] = choose_mufu,         [OP_FADD2] = choose_split,
    [OP_FMUL2] = choose_split,       [OP_FFMA2] = choose_split,
    [OP_FMNMX3] = choose_split,
};

bool prepare_float(Step *step)
{
    if (!choosers[step->insn.op])
        return false;
    decode_common_modifiers(step);
    step->run = choosers[step->insn.op](step);
    return step->run != NULL;
}
