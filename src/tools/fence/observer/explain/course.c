#include "tools/fence/observer/explain/course.h"

static bool leads_to(Job *job, const Node *from, const Node *to)
{
    const DecodedSection *code = from->code;
    bool *is_visited = NEW(job, bool, code->count);
    VEC(uint64_t) starts = {0};
    *VEC_ADD(job, &starts) = (uint64_t)(from - code->nodes) + 1;
    while (starts.count) {
        for (uint64_t i = starts.items[--starts.count]; i < code->count && !is_visited[i]; i++) {
            const Insn *insn = &code->nodes[i].step.insn;
            const Operand *target = insn->op == OP_BRA ? insn_operand(insn, OPERAND_TARGET) : NULL;
            is_visited[i] = true;
            if (&code->nodes[i] == to)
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

bool only_leads_to(Job *job, const Node *first, const Node *second)
{
    return leads_to(job, first, second) && !leads_to(job, second, first);
}
