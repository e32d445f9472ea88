#include "tools/race/analysis/explain/course.h"

#include "base/vec.h"

static bool leads_to(Job *job, Instructions code, uint32_t from, uint32_t to)
{
    bool *is_visited = NEW(job, bool, code.count);
    VEC(uint64_t) starts = {0};
    *VEC_ADD(job, &starts) = (uint64_t)from + 1;
    while (starts.count) {
        for (uint64_t i = starts.items[--starts.count]; i < code.count && !is_visited[i]; i++) {
            const Insn *insn = instruction_at(code, (uint32_t)i);
            const Operand *target = insn->op == OP_BRA ? insn_operand(insn, OPERAND_TARGET) : NULL;
            is_visited[i] = true;
            if (i == to)
                return true;
            if (target)
                *VEC_ADD(job, &starts) = (uint64_t)target->value / INSN_SIZE;
            bool leaves = target || insn->op == OP_BRX || insn->op == OP_EXIT || insn->op == OP_RET;
            if (insn->op == OP_BAR || (leaves && !insn_is_conditional(insn)))
                break;
        }
    }
    return false;
}

bool only_leads_to(Job *job, Instructions code, uint32_t first, uint32_t second)
{
    return leads_to(job, code, first, second) && !leads_to(job, code, second, first);
}
