/* Reads sources of any format as doubles. */
#include "cpu/arith/arith.h"

enum {
    PICK_BOTH,
    PICK_F32,
    PICK_LOW,
    PICK_HIGH
};
#define HALF_SIGNS 0x80008000U

void read_halves(const Warp *warp, const Step *step, unsigned index, Doubles halves[2])
{
    const Operand *source = &step->insn.operands[index];
    Format format = half_format(step);
    unsigned pick = source->suffix;
    bool flush = has_flag(step, FLAG_FTZ);
    Lanes spare;
    const Lanes *bits =
        read_signed(warp, source, 0, pick == PICK_F32 ? SIGN_32 : HALF_SIGNS, &spare);
    for (unsigned half = 0; half < 2; half++) {
        unsigned shift = pick == PICK_HIGH || (pick == PICK_BOTH && half) ? 16 : 0;
        EACH_LANE (i) {
            uint32_t picked = pick == PICK_F32
                                  ? narrow(format, as_float(bits->lane[i]), ROUND_TO_ZERO)
                                  : bits->lane[i] >> shift;
            double value = widen(format, picked);
            halves[half].lane[i] = flush ? flush_subnormal(format, value) : value;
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
        EACH_LANE (i)
            value->lane[i] = widen(format, bits->lane[i] >> (source->suffix ? 16 : 0));
    }
}
