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

static bool asks_for_registers(const Insn *insn)
{
    return insn->op == OP_USETMAXREG && insn_has(insn, "TRY_ALLOC");
}

static unsigned named_count(const Insn *insn)
{
    return (unsigned)insn_operand(insn, OPERAND_IMMEDIATE)->value;
}

void inflight_issue(InFlight *flight, const Insn *insn)
{
    inflight_wait(flight, insn->control.wait);
    if (insn->op == OP_DEPBAR && is_true(insn->guard))
        inflight_wait(flight, drained_by_depbar(insn));
    if (insn->op == OP_USETMAXREG && !asks_for_registers(insn))
        flight->owned = named_count(insn);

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
    if (insn->handed_over)
        regset_merge(&flight->reading[UNMARKED], insn->handed_over);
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

/* A request for registers may be refused, and the code repeats it until it is not. Only the edge
   that leaves that loop has them. */
typedef struct {
    uint32_t successor;
    unsigned count; /* 0 if the block's branch decides no request */
} Grant;

/* Whether control runs from block `from` to block `to` without a choice. */
static bool runs_into(const Program *program, uint32_t from, uint32_t to)
{
    const Block *blocks = program->blocks.items;
    for (size_t left = program->blocks.count; left && from != to; left--) {
        if (blocks[from].successors.count != 1)
            return false;
        from = blocks[from].successors.items[0];
    }
    return from == to;
}

static Grant *find_grants(Job *job, const Program *program)
{
    const Block *blocks = program->blocks.items;
    Grant *grants = NEW(job, Grant, program->blocks.count);
    for (uint32_t asking = 0; asking + 1 < program->blocks.count; asking++) {
        const Insn *request = block_last(program, &blocks[asking]);
        if (!asks_for_registers(request))
            continue;
        uint32_t b = asking + 1;
        while (b + 1 < program->blocks.count && !blocks[b].jumped_to &&
               block_last(program, &blocks[b])->flow == FLOW_MEET)
            b++;
        const uint32_t *ways = blocks[b].successors.items;
        if (blocks[b].jumped_to || blocks[b].successors.count != 2)
            continue;
        bool first_repeats = runs_into(program, ways[0], asking);
        if (first_repeats != runs_into(program, ways[1], asking))
            grants[b] = (Grant){ways[first_repeats], named_count(request)};
    }
    return grants;
}

typedef struct {
    InFlight *states;
    bool *entered, *stale;
    unsigned initial; /* the register count */
} Solver;

static void flow_into(Solver *solver, const Indices *blocks, const InFlight *from, Grant grant)
{
    VEC_EACH (index, blocks) {
        InFlight *into = &solver->states[*index];
        unsigned owned = grant.count && grant.successor == *index ? grant.count : from->owned;
        bool grew = !solver->entered[*index];
        if (grew ||
            (owned ? owned : solver->initial) < (into->owned ? into->owned : solver->initial)) {
            into->owned = owned;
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
    const Grant *grants = find_grants(job, program);
    Solver solver = {NEW(job, InFlight, count), NEW(job, bool, count), NEW(job, bool, count),
                     program->listing->registers};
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
            flow_into(&solver, &block->successors, &flight, grants[b]);
            flow_into(&solver, &block->callees, &flight, (Grant){0});
            if (block_last(program, block)->flow == FLOW_RETURN)
                flow_into(&solver, &program->return_points, &flight, (Grant){0});
        }
    }
    return solver.states;
}
