#include "sass/inflight.h"

void inflight_wait(InFlight *flight, unsigned scoreboards)
{
    for (unsigned s = 0; s < SCOREBOARDS; s++)
        if (scoreboards >> s & 1)
            flight->writing[s] = flight->reading[s] = (RegSet){0};
}

static unsigned drained_by_depbar(const Insn *insn)
{
    const Operand *operands = insn->operands;
    unsigned listed = (unsigned)operands[insn->operand_count - 1].value;
    bool to_zero = insn->operand_count > 1 && !operands[1].value;
    return listed | (unsigned)to_zero << operands[0].value;
}

static void start(InFlight *flight, const Insn *insn)
{
    const Control *control = &insn->control;
    unsigned writes = MIN(control->write_scoreboard, UNMARKED);
    unsigned reads = control->read_scoreboard < SCOREBOARDS ? control->read_scoreboard : writes;
    if (!insn->is_queued && reads == UNMARKED)
        return;
    regset_merge(&flight->writing[writes], &insn->defs);
    if (insn->is_queued && insn->pipe != PIPE_QUEUED)
        regset_merge(&flight->ordered, &insn->defs);
    if (writes == UNMARKED)
        regset_merge(&flight->unseen, &insn->defs);
    /* Predicates are read at issue. */
    for (unsigned word = 0; word < FIRST_PRED / 64; word++)
        flight->reading[reads].words[word] |= insn->uses.words[word];
}

void inflight_insert(InFlight *flight, const Insn *insn)
{
    inflight_wait(flight, insn->control.wait);
    start(flight, insn);
}

/* Conversions and MUFU of 64 bits may run in the queue of f64. Memory has queues of its own. */
static bool may_share_queue(const Insn *insn)
{
    return insn->is_queued && !insn_operand(insn, OPERAND_ADDRESS) && insn->op != OP_SHFL;
}

RegSet inflight_proven(const InFlight *flight, const Insn *insn, const RegSet *registers)
{
    RegSet proven = *registers;
    if (may_share_queue(insn))
        regset_remove(&proven, &flight->ordered);
    return proven;
}

void inflight_issue(InFlight *flight, const Insn *insn)
{
    inflight_wait(flight, insn->control.wait);
    if (insn->op == OP_DEPBAR && is_true(insn->guard))
        inflight_wait(flight, drained_by_depbar(insn));
    if (insn->op == OP_USETMAXREG)
        flight->owned = (unsigned)insn_operand(insn, OPERAND_IMMEDIATE)->value;

    RegSet touched = insn->uses;
    regset_merge(&touched, &insn->defs);
    touched = inflight_proven(flight, insn, &touched);
    regset_remove(&flight->unseen, &touched);
    /* A guarded instruction proves nothing about the lanes that skip it. */
    for (unsigned s = 0; s <= UNMARKED && insn_always_writes(insn); s++) {
        regset_remove(&flight->writing[s], &touched);
        regset_remove(&flight->reading[s], &insn->defs);
    }
    if (insn_always_writes(insn))
        regset_remove(&flight->ordered, &touched);
    start(flight, insn);
}

RegSet inflight_busy(const InFlight *flight, unsigned first)
{
    RegSet busy = {0};
    for (unsigned s = first; s <= UNMARKED; s++) {
        regset_merge(&busy, &flight->writing[s]);
        regset_merge(&busy, &flight->reading[s]);
    }
    return busy;
}

unsigned inflight_conflicts(const InFlight *flight, const RegSet *reads, const RegSet *writes)
{
    unsigned conflicts = 0;
    for (unsigned s = 0; s <= UNMARKED; s++) {
        const RegSet *unreadable = s == UNMARKED ? &flight->unseen : &flight->writing[s];
        if (regset_meets(unreadable, reads) || regset_meets(&flight->writing[s], writes) ||
            regset_meets(&flight->reading[s], writes))
            conflicts |= 1U << s;
    }
    return conflicts;
}

typedef struct {
    InFlight *states;
    bool *entered, *stale;
} Solver;

static void flow_into(Solver *solver, const Indices *blocks, const InFlight *from, unsigned initial)
{
    VEC_EACH (index, blocks) {
        InFlight *into = &solver->states[*index];
        bool grew = !solver->entered[*index];
        if (grew || (from->owned ? from->owned : initial) < (into->owned ? into->owned : initial)) {
            into->owned = from->owned;
            grew = true;
        }
        for (unsigned s = 0; s <= UNMARKED; s++) {
            grew |= regset_merge(&into->writing[s], &from->writing[s]);
            grew |= regset_merge(&into->reading[s], &from->reading[s]);
        }
        grew |= regset_merge(&into->unseen, &from->unseen);
        grew |= regset_merge(&into->ordered, &from->ordered);
        solver->entered[*index] = true;
        solver->stale[*index] |= grew;
    }
}

InFlight *program_inflight(Job *job, const Program *program)
{
    size_t count = program->blocks.count;
    unsigned initial = program->listing->registers;
    Solver solver = {NEW(job, InFlight, count), NEW(job, bool, count), NEW(job, bool, count)};
    solver.entered[0] = solver.stale[0] = true;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t b = 0; b < count; b++) {
            if (!solver.stale[b])
                continue;
            const Block *block = &program->blocks.items[b];
            solver.stale[b] = false;
            changed = true;
            InFlight flight = solver.states[b];
            for (uint32_t i = block->first; i < block->end; i++)
                inflight_issue(&flight, &program->insns[i]);
            flow_into(&solver, &block->successors, &flight, initial);
            flow_into(&solver, &block->callees, &flight, initial);
            if (block_last(program, block)->flow == FLOW_RETURN)
                flow_into(&solver, &program->return_points, &flight, initial);
        }
    }
    return solver.states;
}
