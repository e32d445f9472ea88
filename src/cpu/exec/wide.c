/* Moves, selects, sums and comparisons of 64-bit integers, on both datapaths. */
#include "cpu/warp.h"

#define OPERAND(number) (&step->insn.operands[number])

enum {
    OPTION_SIGNED,
    OPTION_CARRY,
    OPTION_RELATIONS,
    OPTION_COMBINE
};

typedef struct {
    uint64_t lane[LANES];
} Pairs;

static Pairs read_pairs(const Warp *warp, const Operand *source)
{
    Lanes spare[2];
    const Lanes *low = read_source(warp, source, 0, &spare[0]),
                *high = read_source(warp, source, 1, &spare[1]);
    Pairs pairs;
    EACH_LANE (i)
        pairs.lane[i] = (uint64_t)high->lane[i] << 32 | low->lane[i];
    return pairs;
}

static void write_pairs(Warp *warp, const Operand *result, uint32_t mask, const Pairs *pairs)
{
    for (unsigned word = 0; word < 2; word++) {
        Lanes words;
        EACH_LANE (i)
            words.lane[i] = (uint32_t)(pairs->lane[i] >> 32 * word);
        write_result(warp, result, word, mask, &words);
    }
}

static void move(Warp *warp, const Step *step, uint32_t mask)
{
    Pairs value = read_pairs(warp, OPERAND(1));
    write_pairs(warp, OPERAND(0), mask, &value);
}

static uint32_t lanes_where_less(const Step *step, const Pairs *a, const Pairs *b)
{
    uint64_t bias = (uint64_t)step->options[OPTION_SIGNED] << 63;
    uint32_t less = 0;
    EACH_LANE (i)
        less |= (uint32_t)((a->lane[i] ^ bias) < (b->lane[i] ^ bias)) << i;
    return less;
}

/* By the predicate, or the least where that is set and the greatest elsewhere. */
static void choose(Warp *warp, const Step *step, uint32_t mask)
{
    Pairs a = read_pairs(warp, OPERAND(1)), b = read_pairs(warp, OPERAND(2));
    uint32_t first = read_predicate(warp, OPERAND(3));
    if (step->insn.op == OP_IMNMX)
        first ^= ~lanes_where_less(step, &a, &b);
    EACH_LANE (i)
        a.lane[i] = first >> i & 1 ? a.lane[i] : b.lane[i];
    write_pairs(warp, OPERAND(0), mask, &a);
}

/* A negated operand is its complement plus 1, except where a carry comes in instead. */
static void add(Warp *warp, const Step *step, uint32_t mask)
{
    bool continues = step->options[OPTION_CARRY];
    uint32_t carries_in = continues ? read_predicate(warp, OPERAND(6)) : 0, carries = 0;
    Pairs sum;
    EACH_LANE (i)
        sum.lane[i] = carries_in >> i & 1;
    for (unsigned number = 3; number <= 5; number++) {
        Pairs term = read_pairs(warp, OPERAND(number));
        bool negated = OPERAND(number)->negated;
        EACH_LANE (i) {
            uint64_t *total = &sum.lane[i];
            bool overflows =
                __builtin_add_overflow(*total, negated ? ~term.lane[i] : term.lane[i], total);
            overflows |= __builtin_add_overflow(*total, (uint64_t)(negated && !continues), total);
            carries |= (uint32_t)overflows << i;
        }
    }
    write_predicate(warp, OPERAND(1), mask, carries);
    write_pairs(warp, OPERAND(0), mask, &sum);
}

/* The relations are a mask of those that count: less, equal, greater. */
static void compare(Warp *warp, const Step *step, uint32_t mask)
{
    Pairs a = read_pairs(warp, OPERAND(2)), b = read_pairs(warp, OPERAND(3));
    uint32_t less = lanes_where_less(step, &a, &b), greater = lanes_where_less(step, &b, &a);
    uint32_t wanted = step->options[OPTION_RELATIONS], other = read_predicate(warp, OPERAND(4));
    uint32_t holds =
        (wanted & 1 ? less : 0) | (wanted & 2 ? ~(less | greater) : 0) | (wanted & 4 ? greater : 0);
    for (unsigned number = 0; number < 2; number++, holds = ~holds) {
        const uint32_t combined[] = {holds & other, holds | other, holds ^ other};
        write_predicate(warp, OPERAND(number), mask, combined[step->options[OPTION_COMBINE]]);
    }
}

bool prepare_wide_integer(Step *step)
{
    static const Handler handlers[OP_COUNT] = {
        [OP_MOV] = move,    [OP_UMOV] = move,     [OP_SEL] = choose,
        [OP_USEL] = choose, [OP_IMNMX] = choose,  [OP_IADD3] = add,
        [OP_UIADD3] = add,  [OP_ISETP] = compare, [OP_UISETP] = compare,
    };
    const Insn *insn = &step->insn;
    if (!handlers[insn->op] || WHICH(insn, "64", "S64", "U64") == 3)
        return false;
    step->run = handlers[insn->op];
    step->options[OPTION_SIGNED] = insn_has(insn, "S64");
    step->options[OPTION_CARRY] = insn_has(insn, "X");
    step->options[OPTION_RELATIONS] = WHICH(insn, "F", "LT", "EQ", "LE", "GT", "NE", "GE");
    step->options[OPTION_COMBINE] = WHICH(insn, "AND", "OR");
    return true;
}
