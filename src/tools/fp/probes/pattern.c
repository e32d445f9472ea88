#include "tools/fp/probes/pattern.h"

typedef struct {
    const Program *program;
    const Definitions *definitions;
    const char *pattern;
} Matcher;

static bool match_value(const Matcher *matcher, char name, int32_t index, Match *match);

static bool performs(const Insn *insn, char operation)
{
    bool fused = insn->op == OP_FFMA || insn->op == OP_DFMA;
    switch (operation) {
    case 'f':
        return fused;
    case 'm':
        return insn->op == OP_FMUL || insn->op == OP_DMUL || fused;
    case 'r':
        return insn->op == OP_MUFU && (insn_has(insn, "RCP") || insn_has(insn, "RCP64H"));
    default:
        return insn->op == OP_MUFU && (insn_has(insn, "RSQ") || insn_has(insn, "RSQ64H"));
    }
}

/* The instruction that wrote an operand. Without one, a negative number that tells it from others.
 */
static int32_t identity_of(const Matcher *matcher, uint32_t index, unsigned number)
{
    const Operand *operand = &matcher->program->insns[index].operands[number];
    int32_t definition = matcher->definitions[index].of[number];
    uint32_t name = operand->kind == OPERAND_IMMEDIATE
                        ? (uint32_t)operand->value
                        : (uint32_t)operand->kind << 8 | operand->reg;
    return definition == NO_DEFINITION ? (int32_t)(name | 1U << 31) : definition;
}

/* Whether a factor of this instruction is itself a product with RZ. */
static bool multiplies_zero(const Matcher *matcher, uint32_t index)
{
    for (unsigned number = 1; number <= 2; number++) {
        int32_t made_at = identity_of(matcher, index, number);
        const Insn *made = made_at < 0 ? NULL : &matcher->program->insns[made_at];
        if (made && performs(made, 'm') &&
            (operand_is_zero(&made->operands[1]) || operand_is_zero(&made->operands[2])))
            return true;
    }
    return false;
}

/* `list` is what follows the step's opening bracket. */
static bool match_operands(const Matcher *matcher, const char *list, uint32_t index, bool swapped,
                           Match *match)
{
    const Operand *operands = matcher->program->insns[index].operands;
    for (unsigned i = 0;; i++, list += 2) {
        unsigned number = 1 + (i < 2 ? i ^ swapped : i);
        if (*list == 'A' && operand_is_zero(&operands[number]) && !multiplies_zero(matcher, index))
            return false;
        if (*list == 'A' || *list == 'B')
            match->captures[*list - 'A'] = operands[number];
        else if (*list != '_' &&
                 !match_value(matcher, *list, identity_of(matcher, index, number), match))
            return false;
        if (*list == 'B')
            match->product_negated = operands[1].negated != operands[2].negated;
        if (list[1] == ')')
            return true;
    }
}

static bool match_value(const Matcher *matcher, char name, int32_t index, Match *match)
{
    uint32_t bit = 1U << (name - 'a');
    if (match->bound & bit)
        return match->steps[name - 'a'] == index;
    match->bound |= bit;
    match->steps[name - 'a'] = index;
    const char *step = strstr(matcher->pattern, (char[]){name, '=', 0});
    if (!step)
        return true;
    if (index < 0 || !performs(&matcher->program->insns[index], step[2]))
        return false;
    match->matched |= bit;
    if (step[3] != '(')
        return true;
    Match before = *match;
    if (match_operands(matcher, step + 4, (uint32_t)index, false, match))
        return true;
    *match = before;
    return match_operands(matcher, step + 4, (uint32_t)index, true, match);
}

bool pattern_match(const Program *program, const Definitions *definitions, const char *pattern,
                   uint32_t last, Match *match)
{
    *match = (Match){0};
    return match_value(&(Matcher){program, definitions, pattern}, pattern[0], (int32_t)last, match);
}
