#include "sass/program.h"
#include "sass/table/operands.h"

typedef struct {
    const Program *program;
    Liveness result;
    RegSet everything;     /* what code outside the section may read */
    RegSet at_return;      /* what is live after any call in the section */
    const RegSet *callees; /* by instruction: what a call that enters there reads */
} Solver;

static RegSet live_after(const Solver *solver, const Block *block)
{
    const Block *blocks = solver->program->blocks.items;
    Flow flow = block_last(solver->program, block)->flow;
    RegSet live = {0};
    regset_add(&live, STACK_POINTER);
    VEC_EACH (next, &block->successors)
        regset_merge(&live, &solver->result.before[blocks[*next].first]);
    VEC_EACH (callee, &block->callees)
        regset_merge(&live, &solver->callees[blocks[*callee].first]);
    if (flow == FLOW_RETURN)
        regset_merge(&live, &solver->at_return);
    if (flow == FLOW_FAR_CALL || flow == FLOW_FAR_RETURN || flow == FLOW_INDIRECT_CALL)
        regset_merge(&live, &solver->everything);
    return live;
}

static void solve(Solver *solver)
{
    const Program *program = solver->program;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t b = program->blocks.count; b--;) {
            const Block *block = &program->blocks.items[b];
            RegSet live = live_after(solver, block);
            if (!regset_merge(&solver->result.after_block[b], &live))
                continue;
            changed = true;
            for (uint32_t i = block->end; i-- > block->first;) {
                const Insn *insn = &program->insns[i];
                if (insn_always_writes(insn))
                    regset_remove(&live, &insn->defs);
                regset_merge(&live, &insn->uses);
                regset_add(&live, STACK_POINTER);
                solver->result.before[i] = live;
            }
        }
    }
}

/* Two passes keep one call's live registers from leaking into every other call of the same
   subroutine: the first finds what subroutines read, the second what their callers keep. */
Liveness program_liveness(Job *job, const Program *program)
{
    Solver solver = {
        .program = program,
        .result = {NEW(job, RegSet, program->count), NEW(job, RegSet, program->blocks.count)},
        .everything = regset_range(FIRST_PRED, REG_ID_COUNT),
    };
    for (unsigned id = 0; id + program->arch->reserved_registers < program->listing->registers;
         id++)
        regset_add(&solver.everything, id);
    solver.callees = solver.result.before;
    solve(&solver);
    if (!program->listing->is_kernel)
        solver.at_return = solver.everything;
    else if (!program->return_points.count)
        return solver.result;

    solver.callees = job_copy(job, solver.result.before, program->count * sizeof(RegSet));
    VEC_EACH (point, &program->return_points)
        regset_merge(&solver.at_return, &solver.callees[program->blocks.items[*point].first]);
    solve(&solver);
    return solver.result;
}
