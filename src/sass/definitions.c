#include "sass/program.h"

/* Ordinary registers and predicates; idioms do not run through the uniform ones. */
enum {
    TRACKED = FIRST_UPRED,
    UNWRITTEN = -2
};

typedef struct {
    int32_t writer[TRACKED];
    bool entered, stale;
} State;

static int32_t writer_of(const State *state, const Operand *operand)
{
    int32_t writer = NO_DEFINITION;
    if (operand->kind == OPERAND_REG && operand->reg + operand->width <= RZ)
        writer = state->writer[operand->reg + operand->width - 1];
    else if (operand->kind == OPERAND_PRED)
        writer = state->writer[FIRST_PRED + operand->reg];
    return MAX(writer, NO_DEFINITION);
}

/* The operand that `insn` passes on, perhaps with another sign, or null. */
static const Operand *passed_on(const Insn *insn)
{
    if (insn->op != OP_FADD && insn->op != OP_DADD)
        return insn_moved_value(insn);
    for (unsigned i = 1; i <= 2; i++)
        if (operand_is_zero(&insn->operands[i]))
            return &insn->operands[3 - i];
    return NULL;
}

static void run_block(const Program *program, const Block *block, State *state, Definitions *found)
{
    for (uint32_t i = block->first; i < block->end; i++) {
        const Insn *insn = &program->insns[i];
        for (unsigned o = 0; o < insn->operand_count; o++)
            found[i].of[o] = writer_of(state, &insn->operands[o]);
        const Operand *moved = passed_on(insn);
        int32_t writer = moved && moved->kind == OPERAND_REG ? writer_of(state, moved) : (int32_t)i;
        REGSET_EACH (id, &insn->defs) {
            if (id < TRACKED)
                state->writer[id] = writer;
        }
    }
}

static void merge(State *into, const State *from)
{
    if (!into->entered) {
        *into = *from;
        into->stale = true;
        return;
    }
    for (unsigned id = 0; id < TRACKED; id++) {
        int32_t old = into->writer[id], other = from->writer[id];
        if (old == other || old == NO_DEFINITION || other == UNWRITTEN)
            continue;
        into->writer[id] = old == UNWRITTEN ? other : NO_DEFINITION;
        into->stale = true;
    }
}

Definitions *program_definitions(Job *job, const Program *program)
{
    Definitions *found = NEW(job, Definitions, program->count);
    memset(found, 0xff, program->count * sizeof *found);
    State *states = NEW(job, State, program->blocks.count);
    State entry = {.entered = true};
    for (unsigned id = 0; id < TRACKED; id++)
        entry.writer[id] = UNWRITTEN;
    merge(&states[0], &entry);
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t b = 0; b < program->blocks.count; b++) {
            if (!states[b].stale)
                continue;
            const Block *block = &program->blocks.items[b];
            states[b].stale = false;
            changed = true;
            State state = states[b];
            run_block(program, block, &state, found);
            VEC_EACH (next, &block->successors)
                merge(&states[*next], &state);
            VEC_EACH (callee, &block->callees)
                merge(&states[*callee], &entry);
        }
    }
    return found;
}
