/* Comparisons, minima and maxima in every format. */
#include "cpu/arith/arith.h"

enum {
    OPTION_RELATIONS = OPTION_FIRST,
    OPTION_COMBINE = OPTION_SECOND
};
enum {
    LESS = 1,
    EQUAL = 2,
    GREATER = 4,
    UNORDERED = 8
};
enum {
    COMBINE_AND,
    COMBINE_OR,
    COMBINE_XOR
};

static inline uint32_t relation(bool less, bool equal, bool greater)
{
    uint32_t ordered = less * LESS | equal * EQUAL | greater * GREATER;
    return ordered ? ordered : UNORDERED;
}

static inline uint32_t compare_doubles(const Step *step, const Doubles *a, const Doubles *b)
{
    uint32_t lanes = 0, wanted = step->options[OPTION_RELATIONS];
    EACH_LANE (i) {
        double x = a->lane[i], y = b->lane[i];
        lanes |= (uint32_t)((relation(x<y, x == y, x> y) & wanted) != 0) << i;
    }
    return lanes;
}

static inline uint32_t compare_floats(const Warp *warp, const Step *step, const Operand *sources)
{
    Lanes spare[2];
    const Lanes *a = read_f32(warp, &sources[0], has_flag(step, FLAG_FTZ), &spare[0]);
    const Lanes *b = read_f32(warp, &sources[1], has_flag(step, FLAG_FTZ), &spare[1]);
    uint32_t lanes = 0, wanted = step->options[OPTION_RELATIONS];
    EACH_LANE (i) {
        float x = as_float(a->lane[i]), y = as_float(b->lane[i]);
        lanes |= (uint32_t)((relation(x<y, x == y, x> y) & wanted) != 0) << i;
    }
    return lanes;
}

static inline uint32_t last_predicate(const Warp *warp, const Step *step)
{
    return read_predicate(warp, &step->insn.operands[step->insn.operand_count - 1]);
}

static inline uint32_t combine(const Warp *warp, const Step *step, uint32_t lanes)
{
    uint32_t other = last_predicate(warp, step), how = step->options[OPTION_COMBINE];
    return how == COMBINE_AND ? lanes & other : how == COMBINE_OR ? lanes | other : lanes ^ other;
}

static inline void set_predicates(Warp *warp, const Step *step, uint32_t mask, uint32_t first,
                                  uint32_t second)
{
    first = combine(warp, step, first);
    second = combine(warp, step, second);
    write_predicate(warp, &step->insn.operands[0], mask, first);
    write_predicate(warp, &step->insn.operands[1], mask, second);
}

LANEWISE static void run_fsetp(Warp *warp, const Step *step, uint32_t mask)
{
    uint32_t lanes = compare_floats(warp, step, &step->insn.operands[2]);
    set_predicates(warp, step, mask, lanes, ~lanes);
}

LANEWISE static void run_fset(Warp *warp, const Step *step, uint32_t mask)
{
    uint32_t lanes = combine(warp, step, compare_floats(warp, step, &step->insn.operands[1]));
    Lanes result;
    EACH_LANE (i)
        result.lane[i] = lanes >> i & 1 ? ONE_32 : 0;
    write_result(warp, &step->insn.operands[0], 0, mask, &result);
}

LANEWISE static void run_dsetp(Warp *warp, const Step *step, uint32_t mask)
{
    Doubles a, b;
    read_f64(warp, &step->insn.operands[2], 0, &a);
    read_f64(warp, &step->insn.operands[3], 0, &b);
    uint32_t lanes = compare_doubles(step, &a, &b);
    set_predicates(warp, step, mask, lanes, ~lanes);
}

static void run_hsetp2(Warp *warp, const Step *step, uint32_t mask)
{
    Doubles a[2], b[2];
    read_halves(warp, step, 2, a);
    read_halves(warp, step, 3, b);
    uint32_t low = compare_doubles(step, &a[0], &b[0]), high = compare_doubles(step, &a[1], &b[1]);
    if (has_flag(step, FLAG_H_AND))
        set_predicates(warp, step, mask, low & high, ~(low & high));
    else
        set_predicates(warp, step, mask, low, high);
}

static void run_hset2(Warp *warp, const Step *step, uint32_t mask)
{
    Doubles a[2], b[2];
    read_halves(warp, step, 1, a);
    read_halves(warp, step, 2, b);
    uint32_t truth = has_flag(step, FLAG_BF) ? narrow(half_format(step), 1, ROUND_NEAREST) : 0xffff;
    Lanes result = {{0}};
    for (unsigned half = 0; half < 2; half++) {
        uint32_t lanes = combine(warp, step, compare_doubles(step, &a[half], &b[half]));
        EACH_LANE (i)
            result.lane[i] |= (lanes >> i & 1) * truth << 16 * half;
    }
    write_result(warp, &step->insn.operands[0], 0, mask, &result);
}

/* A number beats a NaN, and -0 is less than +0. */
static bool first_wins(double a, double b, bool minimum)
{
    if (isnan(a) || isnan(b))
        return !isnan(a);
    return (a == b ? signbit(a) != 0 : a < b) == minimum;
}

/* The first result picks the source; the second says that both are NaN. */
static void run_dsetp_extreme(Warp *warp, const Step *step, uint32_t mask)
{
    Doubles a, b;
    read_f64(warp, &step->insn.operands[2], 0, &a);
    read_f64(warp, &step->insn.operands[3], 0, &b);
    uint32_t first = 0, both_nan = 0;
    EACH_LANE (i) {
        first |= (uint32_t)first_wins(a.lane[i], b.lane[i], step->options[OPTION_RELATIONS] == LESS)
                 << i;
        both_nan |= (uint32_t)(isnan(a.lane[i]) && isnan(b.lane[i])) << i;
    }
    set_predicates(warp, step, mask, first, both_nan);
}

/* Orders numbers as signed integers. */
static inline int32_t ordinal(uint32_t bits)
{
    return (int32_t)(bits & SIGN_32 ? bits ^ ~SIGN_32 : bits);
}

LANEWISE static void run_fmnmx(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *operands = step->insn.operands;
    Lanes spare[2], result;
    const Lanes *a = read_f32(warp, &operands[1], has_flag(step, FLAG_FTZ), &spare[0]);
    const Lanes *b = read_f32(warp, &operands[2], has_flag(step, FLAG_FTZ), &spare[1]);
    uint32_t minimum = last_predicate(warp, step), nan_wins = has_flag(step, FLAG_NAN);
    EACH_LANE (i) {
        uint32_t x = a->lane[i], y = b->lane[i];
        uint32_t x_nan = isnan(as_float(x)) != 0, y_nan = isnan(as_float(y)) != 0;
        uint32_t first = y_nan | (~x_nan & ((ordinal(x) >= ordinal(y)) ^ (minimum >> i & 1)));
        uint32_t picked = first ? x : y;
        result.lane[i] = (x_nan & y_nan) | (nan_wins & (x_nan | y_nan)) ? NAN_32 : picked;
    }
    if (has_flag(step, FLAG_XORSIGN)) {
        /* The signs are those before |x|. */
        a = read_source(warp, &operands[1], 0, &spare[0]);
        b = read_source(warp, &operands[2], 0, &spare[1]);
        uint32_t flip = operands[1].negated != operands[2].negated ? SIGN_32 : 0;
        EACH_LANE (i)
            if (result.lane[i] != NAN_32)
                result.lane[i] =
                    (result.lane[i] & ~SIGN_32) | ((a->lane[i] ^ b->lane[i] ^ flip) & SIGN_32);
    }
    write_result(warp, &operands[0], 0, mask, &result);
}

/* Gives each number in `best` the product of the signs that the sources had before |x|. */
static void multiply_signs(const Warp *warp, const Step *step, Doubles best[2])
{
    Step plain = *step;
    for (unsigned index = 1; index + 1 < step->insn.operand_count; index++) {
        Doubles source[2];
        plain.insn.operands[index].absolute = false;
        read_halves(warp, &plain, index, source);
        for (unsigned half = 0; half < 2; half++) {
            EACH_LANE (i) {
                double so_far = index == 1 ? fabs(best[half].lane[i]) : best[half].lane[i];
                best[half].lane[i] = signbit(source[half].lane[i]) ? -so_far : so_far;
            }
        }
    }
}

/* Of two sources or three. */
static void run_half_extreme(Warp *warp, const Step *step, uint32_t mask)
{
    uint32_t minimum = last_predicate(warp, step);
    Doubles best[2], next[2];
    read_halves(warp, step, 1, best);
    for (unsigned index = 2; index + 1 < step->insn.operand_count; index++) {
        read_halves(warp, step, index, next);
        for (unsigned half = 0; half < 2; half++) {
            EACH_LANE (i) {
                double a = best[half].lane[i], b = next[half].lane[i];
                if (has_flag(step, FLAG_NAN) && isunordered(a, b))
                    best[half].lane[i] = NAN;
                else if (!first_wins(a, b, minimum >> i & 1))
                    best[half].lane[i] = b;
            }
        }
    }
    if (has_flag(step, FLAG_XORSIGN))
        multiply_signs(warp, step, best);
    Lanes result;
    EACH_LANE (i)
        result.lane[i] = narrow(half_format(step), best[0].lane[i], ROUND_NEAREST) |
                         narrow(half_format(step), best[1].lane[i], ROUND_NEAREST) << 16;
    write_result(warp, &step->insn.operands[0], 0, mask, &result);
}

Handler choose_comparison(Step *step)
{
    const Insn *insn = &step->insn;
    /* In this order, a name's index is the set of relations that make it true. */
    step->options[OPTION_RELATIONS] = WHICH(insn, "F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM",
                                            "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU");
    step->options[OPTION_COMBINE] = WHICH(insn, "AND", "OR");
    switch (insn->op) {
    case OP_FSET:
        return run_fset;
    case OP_FSETP:
        return run_fsetp;
    case OP_FMNMX:
        return run_fmnmx;
    case OP_HSET2:
        return run_hset2;
    case OP_HSETP2:
        return run_hsetp2;
    case OP_DSETP:
        if (!insn_has(insn, "MIN") && !insn_has(insn, "MAX"))
            return run_dsetp;
        step->options[OPTION_RELATIONS] = insn_has(insn, "MIN") ? LESS : GREATER;
        return run_dsetp_extreme;
    default:
        return run_half_extreme;
    }
}
