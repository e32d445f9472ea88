/* Reads sources of any format as doubles. */
#include "cpu/arith/arith.h"

enum {
    PICK_BOTH,
    PICK_F32,
    PICK_LOW,
    PICK_HIGH
};
#define HALF_SIGNS 0x80008000U

LANEWISE static void widen_lanes(Format format, const Lanes *bits, unsigned shift,
                                 Doubles *restrict value)
{
    EACH_LANE (i)
        value->lane[i] = widen_half(format, bits->lane[i] >> shift);
}

void read_halves(const Warp *warp, const Step *step, unsigned index, Doubles halves[2])
{
    const Operand *source = &step->insn.operands[index];
    Format format = half_format(step);
    unsigned pick = source->suffix;
    Lanes spare;
    const Lanes *bits =
        read_signed(warp, source, 0, pick == PICK_F32 ? SIGN_32 : HALF_SIGNS, &spare);
    if (pick == PICK_F32) {
        EACH_LANE (i)
            spare.lane[i] = narrow(format, as_float(bits->lane[i]), ROUND_TO_ZERO);
        bits = &spare;
    }
    for (unsigned half = 0; half < 2; half++) {
        widen_lanes(format, bits, pick == PICK_HIGH || (pick == PICK_BOTH && half) ? 16 : 0,
                    &halves[half]);
        if (has_flag(step, FLAG_FTZ)) {
            EACH_LANE (i)
                halves[half].lane[i] = flush_subnormal(format, halves[half].lane[i]);
        }
    }
}

void read_scalar(const Warp *warp, const Step *step, Format format, Doubles *value)
{
    const Operand *source = &step->insn.operands[1];
    Lanes spare;
    if (format == F64) {
        read_f64(warp, source, 0, value);
    } else if (format == F32) {
        const Lanes *bits = read_f32(warp, source, has_flag(step, FLAG_FTZ), &spare);
        EACH_LANE (i)
            value->lane[i] = as_float(bits->lane[i]);
    } else {
        const Lanes *bits = read_signed(warp, source, 0, HALF_SIGNS, &spare);
        widen_lanes(format, bits, source->suffix ? 16 : 0, value);
    }
}
