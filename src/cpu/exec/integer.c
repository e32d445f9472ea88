/* Integer and predicate instructions. The uniform datapath shares them: its operands read as 32
   equal lanes. */
#include "cpu/warp.h"

enum {
    OPTION_SIGNED,
    OPTION_CARRY,
    OPTION_MODE,
    OPTION_MORE
};

#define HANDLER(name) VECTORISED static void name(Warp *warp, const Step *step, uint32_t mask)
#define OPERAND(number) (&step->insn.operands[number])
#define SOURCE(name, number) SOURCE_WORD(name, number, 0)
#define SOURCE_WORD(name, number, word)                                                            \
    Lanes name##_spare;                                                                            \
    const uint32_t *const name = read_source(warp, OPERAND(number), word, &name##_spare)->lane

/* Gives operand 0 the value of `expression` in each lane i. */
#define RESULT(expression) RESULT_IN(0, expression)
#define RESULT_IN(number, expression)                                                              \
    Lanes result;                                                                                  \
    EACH_LANE (i)                                                                                  \
        result.lane[i] = (uint32_t)(expression);                                                   \
    write_result(warp, OPERAND(number), 0, mask, &result)

#define LANES_WHERE(lanes, condition)                                                              \
    uint32_t lanes = 0; /* NOLINT(bugprone-macro-parentheses) */                                   \
    EACH_LANE (i)                                                                                  \
    (lanes) |= (uint32_t)(condition) << i

static uint32_t flip(const Operand *operand)
{
    return operand->negated ? UINT32_MAX : 0;
}

/* A negated operand is its complement plus 1, except where a carry comes in instead. */
static uint32_t negation_carry(const Step *step, unsigned number)
{
    return OPERAND(number)->negated && !step->options[OPTION_CARRY];
}

static uint32_t carry_in(const Warp *warp, const Step *step, unsigned from_end)
{
    return step->options[OPTION_CARRY]
               ? read_predicate(warp, OPERAND(step->insn.operand_count - from_end))
               : 0;
}

HANDLER(move)
{
    SOURCE(a, 1);
    RESULT(a[i]);
}

HANDLER(choose)
{
    SOURCE(a, 1);
    SOURCE(b, 2);
    uint32_t first = read_predicate(warp, OPERAND(3));
    RESULT(first >> i & 1 ? a[i] : b[i]);
}

HANDLER(add_three)
{
    SOURCE(a, 3);
    SOURCE(b, 4);
    SOURCE(c, 5);
    uint32_t x = flip(OPERAND(3)), y = flip(OPERAND(4)), z = flip(OPERAND(5));
    uint32_t ones = negation_carry(step, 3) + negation_carry(step, 4) + negation_carry(step, 5);
    uint32_t p = carry_in(warp, step, 1), q = carry_in(warp, step, 2);
    if (OPERAND(1)->reg != PT || OPERAND(2)->reg != PT) {
        uint32_t carries[LANES];
        EACH_LANE (i)
            carries[i] = (uint32_t)(((uint64_t)(a[i] ^ x) + (b[i] ^ y) + (c[i] ^ z) +
                                     (ones + (p >> i & 1) + (q >> i & 1))) >>
                                    32);
        LANES_WHERE(one, carries[i] >= 1);
        LANES_WHERE(two, carries[i] >= 2);
        write_predicate(warp, OPERAND(1), mask, one);
        write_predicate(warp, OPERAND(2), mask, OPERAND(1)->reg == PT ? one : two);
    }
    RESULT((a[i] ^ x) + (b[i] ^ y) + (c[i] ^ z) + ones + (p >> i & 1) + (q >> i & 1));
}

HANDLER(add_two)
{
    SOURCE(a, 1);
    SOURCE(b, 2);
    uint32_t y = flip(OPERAND(2));
    RESULT(a[i] + (b[i] ^ y) - y);
}

HANDLER(multiply_add)
{
    SOURCE(a, 1);
    SOURCE(b, 2);
    SOURCE(c, 3);
    uint32_t z = flip(OPERAND(3)), one = negation_carry(step, 3), p = carry_in(warp, step, 1);
    RESULT(a[i] * b[i] + (c[i] ^ z) + one + (p >> i & 1));
}

/* IMAD.WIDE, and IMAD.HI, which keeps only the high word. */
HANDLER(multiply_add_wide)
{
    SOURCE(a, 2);
    SOURCE(b, 3);
    SOURCE_WORD(c_low, 4, 0);
    SOURCE_WORD(c_high, 4, 1);
    uint32_t z = flip(OPERAND(4)), one = negation_carry(step, 4), p = carry_in(warp, step, 1);
    uint32_t sign = step->options[OPTION_SIGNED] ? UINT32_MAX : 0, carries = 0;
    Lanes low, high;
    EACH_LANE (i) {
        uint64_t product = (uint64_t)a[i] * b[i];
        uint32_t top =
            (uint32_t)(product >> 32) - (sign & (((uint32_t)((int32_t)a[i] >> 31) & b[i]) +
                                                 ((uint32_t)((int32_t)b[i] >> 31) & a[i])));
        uint64_t lower = (uint64_t)(uint32_t)product + (c_low[i] ^ z) + (one + (p >> i & 1));
        uint64_t upper = (uint64_t)top + (c_high[i] ^ z) + (lower >> 32);
        low.lane[i] = (uint32_t)lower;
        high.lane[i] = (uint32_t)upper;
        carries |= (uint32_t)(upper >> 32 & 1) << i;
    }
    write_predicate(warp, OPERAND(1), mask, carries);
    if (OPERAND(0)->width == 2)
        write_result(warp, OPERAND(0), 0, mask, &low);
    write_result(warp, OPERAND(0), OPERAND(0)->width - 1U, mask, &high);
}

enum {
    LEA_HIGH_FROM_C,
    LEA_HIGH_SIGN,
    LEA_LOW
};

HANDLER(shift_add)
{
    uint32_t mode = step->options[OPTION_MODE];
    SOURCE(a, 2);
    SOURCE(b, 3);
    SOURCE(c, 4);
    unsigned shift = (unsigned)OPERAND(mode == LEA_HIGH_FROM_C ? 5 : 4)->value;
    uint32_t x = flip(OPERAND(2)), y = flip(OPERAND(3)), p = carry_in(warp, step, 1);
    uint32_t ones = negation_carry(step, 2) + negation_carry(step, 3), shifted[LANES];
    EACH_LANE (i) {
        uint32_t top = mode == LEA_LOW         ? a[i]
                       : mode == LEA_HIGH_SIGN ? (uint32_t)((int32_t)a[i] >> 31)
                                               : c[i];
        shifted[i] = (top << shift | (mode == LEA_LOW ? 0 : a[i] >> 1 >> (31 - shift))) ^ x;
    }
    if (OPERAND(1)->reg != PT) {
        LANES_WHERE(carries,
                    ((uint64_t)shifted[i] + (b[i] ^ y) + (ones + (p >> i & 1))) >> 32 != 0);
        write_predicate(warp, OPERAND(1), mask, carries);
    }
    RESULT(shifted[i] + (b[i] ^ y) + ones + (p >> i & 1));
}

static inline uint32_t mix(uint32_t chooser, uint32_t set, uint32_t clear)
{
    return (chooser & set) | (~chooser & clear);
}

static inline uint32_t look_up(uint32_t table, uint32_t a, uint32_t b, uint32_t c)
{
#define ROW(number) mix(c, -(table >> ((number) + 1) & 1), -(table >> (number)&1))
    return mix(a, mix(b, ROW(6), ROW(4)), mix(b, ROW(2), ROW(0)));
#undef ROW
}

HANDLER(logic)
{
    SOURCE(a, 2);
    SOURCE(b, 3);
    SOURCE(c, 4);
    uint32_t table = (uint32_t)OPERAND(5)->value, other = read_predicate(warp, OPERAND(6));
    RESULT_IN(1, look_up(table, a[i], b[i], c[i]));
    if (OPERAND(0)->reg != PT) {
        LANES_WHERE(set, result.lane[i] != 0);
        write_predicate(warp, OPERAND(0), mask,
                        step->options[OPTION_MODE] ? set & other : set | other);
    }
}

static void predicate_logic(Warp *warp, const Step *step, uint32_t mask)
{
    uint32_t inputs[3];
    for (unsigned number = 0; number < 3; number++) {
        if (OPERAND(2 + number)->kind != OPERAND_REG) {
            inputs[number] = read_predicate(warp, OPERAND(2 + number));
            continue;
        }
        SOURCE(value, 2 + number);
        LANES_WHERE(negative, value[i] >> 31);
        inputs[number] = negative;
    }
    for (unsigned number = 0; number < 2; number++)
        write_predicate(
            warp, OPERAND(number), mask,
            look_up((uint32_t)OPERAND(5 + number)->value, inputs[0], inputs[1], inputs[2]));
}

enum {
    SHIFT_LEFT = 1,
    SHIFT_WRAPS = 2,
    SHIFT_HIGH = 4,
    SHIFT_64 = 8
};

HANDLER(funnel_shift)
{
    SOURCE(a, 1);
    SOURCE(b, 2);
    SOURCE(c, 3);
    uint32_t mode = step->options[OPTION_MODE], limit = mode & SHIFT_64 ? 64 : 32;
    uint64_t shifted[LANES];
    EACH_LANE (i) {
        uint32_t by = mode & SHIFT_WRAPS ? b[i] & (limit - 1) : MIN(b[i], limit);
        uint64_t both = (uint64_t)c[i] << 32 | a[i];
        uint64_t fill = step->options[OPTION_SIGNED] && !(mode & SHIFT_LEFT) ? -(both >> 63) : 0;
        shifted[i] = by == 64            ? fill
                     : mode & SHIFT_LEFT ? both << by
                                         : ((both ^ fill) >> by) ^ fill;
    }
    RESULT(mode & SHIFT_HIGH ? shifted[i] >> 32 : shifted[i]);
}

/* The mode is a mask of the outcomes that count: less, equal, greater. */
HANDLER(compare)
{
    SOURCE(a, 2);
    SOURCE(b, 3);
    uint32_t bias = step->options[OPTION_SIGNED] ? 1U << 31 : 0,
             wanted = step->options[OPTION_MODE];
    LANES_WHERE(less, (a[i] ^ bias) < (b[i] ^ bias));
    LANES_WHERE(equal, a[i] == b[i]);
    uint32_t when_equal =
        step->insn.operand_count == 6 ? read_predicate(warp, OPERAND(5)) : -(wanted >> 1 & 1);
    uint32_t holds = mix(equal, when_equal, mix(less, -(wanted & 1), -(wanted >> 2 & 1)));
    uint32_t other = read_predicate(warp, OPERAND(4)), joiner = step->options[OPTION_MORE];
    for (unsigned number = 0; number < 2; number++, holds = ~holds)
        write_predicate(warp, OPERAND(number), mask,
                        joiner == 0   ? holds & other
                        : joiner == 1 ? holds | other
                                      : holds ^ other);
}

static inline uint32_t extreme(uint32_t a, uint32_t b, uint32_t bias, uint32_t least)
{
    return ((a ^ bias) < (b ^ bias)) == least ? a : b;
}

/* Of two values, of three, or of a sum and a value. */
HANDLER(minimum_or_maximum)
{
    unsigned last = step->insn.operand_count - 1U;
    SOURCE(a, 1);
    SOURCE(b, 2);
    SOURCE(c, last - 1);
    uint32_t bias = step->options[OPTION_SIGNED] ? 1U << 31 : 0, y = flip(OPERAND(2));
    uint32_t least = read_predicate(warp, OPERAND(last)),
             floor = step->options[OPTION_MODE] ? 0 : bias;
    bool adds = step->insn.op == OP_VIADDMNMX;
    RESULT(extreme(extreme(adds ? a[i] + (b[i] ^ y) - y : extreme(a[i], b[i], bias, least >> i & 1),
                           c[i], bias, least >> i & 1),
                   floor, bias, 0));
}

/* The rarer operations, one lane at a time. */

/* Each half is moved to the top of a word, where the 32-bit operations suit it. */
static uint32_t on_halves(const Step *step, uint32_t a, uint32_t b, uint32_t c, bool least)
{
    uint32_t bias = insn_has(&step->insn, "S16x2") ? 1U << 31 : 0, y = flip(OPERAND(2)), result = 0;
    uint32_t floor = step->options[OPTION_MODE] ? 0 : bias;
    for (unsigned at = 0; at < 32; at += 16) {
        uint32_t first = a >> at << 16, second = b >> at << 16, value = first + (second ^ y) - y;
        if (step->insn.op != OP_VIADD && step->insn.op != OP_VIADDMNMX)
            value = extreme(first, second, bias, least);
        if (step->insn.op != OP_VIADD)
            value = extreme(extreme(value, c >> at << 16, bias, least), floor, bias, 0);
        result |= value >> 16 << at;
    }
    return result;
}

HANDLER(packed_halves)
{
    unsigned last = step->insn.operand_count - 1U;
    bool compares = step->insn.op != OP_VIADD;
    SOURCE(a, 1);
    SOURCE(b, 2);
    SOURCE(c, last - 1);
    uint32_t least = compares ? read_predicate(warp, OPERAND(last)) : 0;
    RESULT(on_halves(step, a[i], b[i], c[i], least >> i & 1));
}

static uint32_t permute(uint32_t a, uint32_t selector, uint32_t c)
{
    uint32_t result = 0;
    for (unsigned byte = 0; byte < 4; byte++, selector >>= 4) {
        uint32_t picked = (uint32_t)(((uint64_t)c << 32 | a) >> 8 * (selector & 7)) & 0xff;
        result |= (selector & 8 ? (picked >> 7) * 0xff : picked) << 8 * byte;
    }
    return result;
}

/* Each named mode of PRMT stands for one of four selectors. */
static uint32_t selector_in_mode(uint32_t selector, uint32_t mode)
{
    static const uint16_t selectors[][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
        {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
        {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232},
    };
    return mode < COUNT(selectors) ? selectors[mode][selector & 3] : selector;
}

static uint32_t ones_below(uint32_t count)
{
    return count >= 32 ? UINT32_MAX : (1U << count) - 1;
}

static uint32_t extend(uint32_t value, uint32_t bits, bool is_signed)
{
    uint32_t kept = ones_below(bits);
    return (value & kept) | (is_signed && value & (kept ^ kept >> 1) ? ~kept : 0);
}

static uint32_t reverse(uint32_t value)
{
    uint32_t result = 0;
    for (unsigned bit = 0; bit < 32; bit++)
        result |= (value >> bit & 1) << (31 - bit);
    return result;
}

static uint32_t leading_one(uint32_t value, bool is_signed, bool as_shift)
{
    if (is_signed && value >> 31)
        value = ~value;
    if (!value)
        return UINT32_MAX;
    return (uint32_t)(as_shift ? __builtin_clz(value) : 31 - __builtin_clz(value));
}

enum {
    DOT_A_SIGNED = 1,
    DOT_B_SIGNED = 2,
    DOT_PAIRS = 4,
    DOT_HIGH = 8
};

static uint32_t dot_product(uint32_t a, uint32_t b, uint32_t mode)
{
    unsigned bits = mode & DOT_PAIRS ? 16 : 8;
    uint32_t sum = 0;
    b >>= mode & DOT_HIGH ? 16 : 0;
    for (unsigned at = 0; at < 32; at += bits, b >>= 8)
        sum += extend(a >> at, bits, mode & DOT_A_SIGNED) * extend(b, 8, mode & DOT_B_SIGNED);
    return sum;
}

static uint32_t lane_operation(const Step *step, uint32_t a, uint32_t b, uint32_t c)
{
    bool is_signed = step->options[OPTION_SIGNED];
    uint32_t mode = step->options[OPTION_MODE], wrap = mode ? 31 : UINT32_MAX;
    switch (step->insn.op) {
    case OP_IABS:
        return a >> 31 ? -a : a;
    case OP_PRMT:
    case OP_UPRMT:
        return permute(a, selector_in_mode(b, mode), c);
    case OP_SGXT:
    case OP_USGXT:
        return extend(a, b & wrap, is_signed);
    case OP_BMSK:
    case OP_UBMSK:
        return (a & wrap) >= 32 ? 0 : ones_below(b & wrap) << (a & wrap);
    case OP_BREV:
    case OP_UBREV:
        return reverse(a);
    case OP_POPC:
    case OP_UPOPC:
        return (uint32_t)__builtin_popcount(a ^ flip(OPERAND(1)));
    case OP_IDP:
        return dot_product(a, b, mode) + (OPERAND(3)->negated ? -c : c);
    case OP_VABSDIFF:
        return ((is_signed ? (int32_t)a < (int32_t)b : a < b) ? b - a : a - b) + c;
    default:
        return leading_one(a ^ flip(OPERAND(2)), is_signed, mode);
    }
}

static void by_lane(Warp *warp, const Step *step, uint32_t mask)
{
    unsigned last = step->insn.operand_count - 1U;
    unsigned first = OPERAND(1)->written ? 2 : 1;
    SOURCE(a, first);
    SOURCE(b, MIN(first + 1, last));
    SOURCE(c, last);
    RESULT(lane_operation(step, a[i], b[i], c[i]));
    if (first == 2) {
        LANES_WHERE(found, result.lane[i] != UINT32_MAX);
        write_predicate(warp, OPERAND(1), mask, found);
    }
}

static void pack_predicates(Warp *warp, const Step *step, uint32_t mask)
{
    SOURCE(a, 2);
    SOURCE(chosen, 3);
    const uint32_t *file = OPERAND(1)->kind == OPERAND_UPREDS ? warp->upreds : warp->preds;
    unsigned shift = 8U * step->options[OPTION_MODE];
    uint32_t packed[LANES] = {0};
    for (unsigned p = 0; p < PT; p++)
        EACH_LANE (i)
            packed[i] |= (file[p] >> i & 1) << p;
    RESULT(mix((chosen[i] & 0xff) << shift, packed[i] << shift, a[i]));
}

static void unpack_predicates(Warp *warp, const Step *step, uint32_t mask)
{
    SOURCE(a, 1);
    SOURCE(chosen, 2);
    for (unsigned p = 0; p < PT; p++) {
        Operand result = {.kind = OPERAND(0)->kind == OPERAND_UPREDS ? OPERAND_UPRED : OPERAND_PRED,
                          .reg = (uint8_t)p};
        LANES_WHERE(taken, chosen[i] >> p & 1);
        LANES_WHERE(set, a[i] >> (8U * OPERAND(1)->suffix + p) & 1);
        if (mask & taken)
            write_predicate(warp, &result, mask & taken, set);
    }
}

static uint32_t dot_mode(const Insn *insn)
{
    char spelling[INSN_TEXT_SIZE];
    insn_spelling(insn, spelling);
    const char *second = strrchr(spelling, '.');
    bool first_signed = second[second[-1] == '6' ? -3 : -2] == 'S';
    return first_signed * DOT_A_SIGNED | (second[1] == 'S') * DOT_B_SIGNED |
           insn_has(insn, "2A") * DOT_PAIRS | insn_has(insn, "HI") * DOT_HIGH;
}

static Handler choose_handler(const Insn *insn, uint32_t *options)
{
    bool packed = WHICH(insn, "16x2", "U16x2", "S16x2") < 3;
    uint32_t *mode = &options[OPTION_MODE];
    switch (insn->op) {
    case OP_MOV:
    case OP_UMOV:
        return move;
    case OP_SEL:
    case OP_USEL:
        return choose;
    case OP_IADD3:
    case OP_UIADD3:
        return add_three;
    case OP_VIADD:
        return packed ? packed_halves : add_two;
    case OP_IMAD:
    case OP_UIMAD:
        return insn->operands[1].written ? multiply_add_wide : multiply_add;
    case OP_LEA:
    case OP_ULEA:
        *mode = !insn_has(insn, "HI")    ? LEA_LOW
                : insn_has(insn, "SX32") ? LEA_HIGH_SIGN
                                         : LEA_HIGH_FROM_C;
        return shift_add;
    case OP_LOP3:
    case OP_ULOP3:
        *mode = insn_has(insn, "PAND");
        return logic;
    case OP_PLOP3:
    case OP_UPLOP3:
        return predicate_logic;
    case OP_SHF:
    case OP_USHF:
        options[OPTION_SIGNED] = WHICH(insn, "S32", "S64") < 2;
        *mode = insn_has(insn, "L") * SHIFT_LEFT | insn_has(insn, "W") * SHIFT_WRAPS |
                insn_has(insn, "HI") * SHIFT_HIGH | (WHICH(insn, "U64", "S64") < 2) * SHIFT_64;
        return funnel_shift;
    case OP_ISETP:
    case OP_UISETP:
        *mode = WHICH(insn, "F", "LT", "EQ", "LE", "GT", "NE", "GE");
        options[OPTION_MORE] = WHICH(insn, "AND", "OR");
        return compare;
    case OP_IMNMX:
    case OP_VIMNMX:
    case OP_VIMNMX3:
    case OP_VIADDMNMX:
        *mode = insn_has(insn, "RELU");
        return insn->operands[1].written ? NULL : packed ? packed_halves : minimum_or_maximum;
    case OP_P2R:
    case OP_UP2UR:
        *mode = (WHICH(insn, "B1", "B2", "B3") + 1) % 4;
        return pack_predicates;
    case OP_R2P:
    case OP_UR2UP:
        return unpack_predicates;
    case OP_IDP:
        *mode = dot_mode(insn);
        return by_lane;
    case OP_PRMT:
    case OP_UPRMT:
        *mode = WHICH(insn, "F4E", "B4E", "RC8", "ECL", "ECR", "RC16");
        return by_lane;
    case OP_IABS:
    case OP_SGXT:
    case OP_USGXT:
    case OP_BMSK:
    case OP_UBMSK:
    case OP_BREV:
    case OP_UBREV:
    case OP_POPC:
    case OP_UPOPC:
    case OP_FLO:
    case OP_UFLO:
    case OP_VABSDIFF:
        *mode = WHICH(insn, "W", "SH") < 2;
        return by_lane;
    default:
        return NULL;
    }
}

bool prepare_integer(Step *step)
{
    if (prepare_wide_integer(step))
        return true;
    uint32_t options[COUNT(step->options)] = {!insn_has(&step->insn, "U32"),
                                              insn_has(&step->insn, "X")};
    step->run = choose_handler(&step->insn, options);
    if (step->run)
        memcpy(step->options, options, sizeof options);
    return step->run;
}
