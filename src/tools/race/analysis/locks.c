#include "tools/race/analysis/locks.h"

enum {
    LONGEST_SPIN = 16,
    LONGEST_WAY = 64 /* from the loop to the store */
};

static bool is_atomic(const Insn *insn)
{
    return insn->op == OP_ATOM || insn->op == OP_ATOMG || insn->op == OP_REDG;
}

/* A loop of a swap that is the same in every turn, unlike one that updates a word or searches. */
static bool is_spin(Instructions code, uint32_t first, uint32_t last)
{
    RegSet varying = {0};
    const Insn *swap = NULL;
    for (unsigned turn = 0; turn < 2; turn++) {
        for (uint32_t i = first; i < last; i++) {
            const Insn *insn = instruction_at(code, i);
            bool varies =
                regset_meets(&insn->uses, &varying) || regset_meets(&insn->uses, &insn->defs);
            if (!insn->form || (is_atomic(insn) && turn && regset_meets(&insn->uses, &varying)))
                return false;
            if (is_atomic(insn))
                swap = insn;
            if (varies || insn_operand(insn, OPERAND_ADDRESS))
                regset_merge(&varying, &insn->defs);
            else if (insn_always_writes(insn))
                regset_remove(&varying, &insn->defs);
        }
    }
    return swap && WHICH(swap, "CAS", "EXCH") < 2 &&
           regset_meets(&instruction_at(code, last)->uses, &varying);
}

/* An acquiring swap empties the cache in every turn. */
static bool acquires_in(Instructions code, uint32_t first, uint32_t last)
{
    while (first < last && instruction_at(code, first)->op != OP_CCTL)
        first++;
    return first < last;
}

Locking locking_of_store(Instructions code, uint32_t store)
{
    Locking found = UNDER_BARE_LOCK;
    for (uint32_t i = store; i-- && i + LONGEST_WAY > store;) {
        const Insn *insn = instruction_at(code, i);
        if (!insn->form || insn->op == OP_BAR || is_atomic(insn) ||
            (insn->flow > FLOW_MEET && (insn->op == OP_CALL || !insn_is_conditional(insn))))
            break;
        if (insn->op == OP_CCTL)
            found = UNDER_LOCK;
        uint64_t target = insn->op == OP_BRA
                              ? (uint64_t)insn_operand(insn, OPERAND_TARGET)->value / INSN_SIZE
                              : i;
        if (target < i && target + LONGEST_SPIN > i && is_spin(code, (uint32_t)target, i))
            return acquires_in(code, (uint32_t)target, i) ? UNDER_LOCK : found;
    }
    return NOT_UNDER_LOCK;
}
