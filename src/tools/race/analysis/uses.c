#include "tools/race/analysis/uses.h"

#include <string.h>

enum {
    LONGEST_PATH = 160,
    MOST_STEPS = 1024
};

/* A search along the paths that start at a load. */
typedef struct {
    Instructions code;
    uint32_t path[LONGEST_PATH];
    uint32_t visited[MOST_STEPS]; /* an instruction's index, then the flags of Trail */
    unsigned steps;
    bool follows_peeling;
    LoadUse found;
} Search;

typedef struct {
    RegSet tainted; /* what depends on the value */
    unsigned length;
    bool has_branched; /* on the value */
    bool has_worked;   /* it did what no loop that only waits would do */
    bool has_loaded;   /* something else in the same way */
} Trail;

static LoadUse search_from(Instructions code, uint32_t load, bool follows_peeling);

static const Insn *insn_of(const Search *search, uint32_t index)
{
    return instruction_at(search->code, index);
}

/* Whether the load's address is the same after one turn along the path: nothing that the address is
   made from at the path's start is written on the way. */
static bool keeps_address(const Search *search, unsigned length)
{
    RegSet needed = insn_of(search, search->path[0])->uses, written = {0};
    RegSet predicates = regset_range(FIRST_PRED, FIRST_UREG);
    regset_remove(&needed, &predicates);
    for (unsigned i = length; i--;) {
        const Insn *insn = insn_of(search, search->path[i]);
        regset_merge(&written, &insn->defs);
        if (!regset_meets(&insn->defs, &needed))
            continue;
        if (insn_always_writes(insn))
            regset_remove(&needed, &insn->defs);
        regset_merge(&needed, &insn->uses);
        regset_remove(&needed, &predicates);
    }
    return !regset_meets(&needed, &written);
}

static bool loads_alike(const Insn *a, const Insn *b)
{
    return a->op == b->op && !memcmp(a->modifiers, b->modifiers, sizeof a->modifiers);
}

/* The compiler may put a loop's first poll in front of the loop. */
static bool is_peeled_from(const Search *search, uint32_t index)
{
    return search->follows_peeling &&
           insn_operand(insn_of(search, index), OPERAND_ADDRESS)->value ==
               insn_operand(insn_of(search, search->path[0]), OPERAND_ADDRESS)->value &&
           search_from(search->code, index, false).use == USE_POLLED;
}

static bool is_test(const Insn *insn)
{
    switch (insn->op) {
    case OP_ISETP:
    case OP_UISETP:
    case OP_FSETP:
    case OP_DSETP:
    case OP_HSETP2:
    case OP_R2P:
    case OP_STS: /* to the rest of the block */
    case OP_RET:
        return true;
    case OP_LOP3:
        return insn->operands[0].kind == OPERAND_PRED && insn->operands[0].reg != PT;
    default:
        return false;
    }
}

static void pass(Search *search, const Insn *insn, Trail *trail)
{
    const Operand *address = insn_operand(insn, OPERAND_ADDRESS);
    bool depends = regset_meets(&insn->uses, &trail->tainted);
    if (depends && is_test(insn))
        search->found.use = MAX(search->found.use, USE_TESTED);
    if (depends && address && (insn_has(insn, "CAS") || insn_has(insn, "CAST"))) {
        RegSet expected = {0};
        operand_collect(address + 1, &expected);
        search->found.feeds_swap |= regset_meets(&expected, &trail->tainted);
    }
    trail->has_branched |= depends && insn->pipe == PIPE_BRANCH;
    /* Only a volatile load stays in a loop without stores. But as LDS is never marked, a flag that
       is tested between pieces of work must pass too. */
    trail->has_worked |= insn->op == OP_BAR || ((insn->op == OP_STG || insn->op == OP_ST) &&
                                                insn_of(search, search->path[0])->op != OP_LDS);
    if (depends && !address)
        regset_merge(&trail->tainted, &insn->defs);
    else if (insn_always_writes(insn))
        regset_remove(&trail->tainted, &insn->defs);
}

static bool is_first_visit(Search *search, uint32_t index, const Trail *trail)
{
    uint32_t state =
        index << 3 | trail->has_branched << 2U | trail->has_worked << 1U | trail->has_loaded;
    for (unsigned i = 0; i < search->steps; i++)
        if (search->visited[i] == state)
            return false;
    if (search->steps == MOST_STEPS)
        return false;
    search->visited[search->steps++] = state;
    return true;
}

static void follow(Search *search, uint32_t index, Trail trail)
{
    uint32_t load = search->path[0];
    for (; index < search->code.count && insn_of(search, index)->form; index++) {
        const Insn *insn = insn_of(search, index);
        bool waits = trail.has_branched && !trail.has_worked;
        if (index == load) {
            if (waits && keeps_address(search, trail.length))
                search->found.use = USE_POLLED;
            return;
        }
        if (trail.length == LONGEST_PATH || !is_first_visit(search, index, &trail))
            return;
        if (loads_alike(insn, insn_of(search, load))) {
            if (waits && !trail.has_loaded && is_peeled_from(search, index))
                search->found.use = USE_POLLED;
            trail.has_loaded |= trail.has_branched;
        }
        search->path[trail.length++] = index;
        pass(search, insn, &trail);
        const Operand *target = insn_operand(insn, OPERAND_TARGET);
        if (insn->op == OP_BRA && target &&
            (uint64_t)target->value / INSN_SIZE < search->code.count)
            follow(search, (uint32_t)(target->value / INSN_SIZE), trail);
        bool leaves =
            insn->op == OP_BRA || insn->op == OP_BRX || insn->op == OP_EXIT || insn->op == OP_RET;
        if (leaves && !insn_is_conditional(insn))
            return;
    }
}

static LoadUse search_from(Instructions code, uint32_t load, bool follows_peeling)
{
    Search search = {code, {load}, .follows_peeling = follows_peeling, .found = {USE_DATA}};
    follow(&search, load + 1, (Trail){instruction_at(code, load)->defs, 1});
    return search.found;
}

LoadUse use_of_load(Instructions code, uint32_t load)
{
    return search_from(code, load, true);
}
