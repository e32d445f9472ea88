/* Every register that is live where a jump lands gets a join, and those that turn out to have one
   source are then skipped. */
#include "sass/values.h"

enum {
    FIRST_ARGUMENT = 4,
    ARGUMENTS_END = 20
};

typedef struct {
    uint32_t to;
    Source source;
} Edge;

typedef struct {
    Source only; /* the one source that it stands for, or itself */
    /* For one that follows a guarded write: the guard, and what is there if it held or not. */
    Source predicate, written, kept;
    bool negated, guarded;
} Join;

typedef struct {
    uint32_t block, point; /* a return, and a block that it may come back to */
    const RegSet *written;
} Return;

typedef struct {
    bool known;
    RegSet written;
    Indices returns;
} Callee;

typedef struct {
    Job *job;
    const Program *program;
    const Liveness *liveness;
    const bool *opaque;
    uint32_t first_join;
    VEC(Join) joins;
    VEC(Edge) edges;
    uint32_t *block_joins; /* the first of each block's, in the order of their registers */
    Callee *callees;       /* by block */
    VEC(Return) returns;
    Source held[REG_ID_COUNT];
} Builder;

static bool same_source(Source a, Source b)
{
    return a.node == b.node && a.part == b.part;
}

static Join *join_of(const Builder *b, Source source)
{
    return source.node != NO_NODE && source.node >= b->first_join
               ? &b->joins.items[source.node - b->first_join]
               : NULL;
}

static Source add_join(Builder *b)
{
    Source source = {.node = b->first_join + (uint32_t)b->joins.count};
    *VEC_ADD(b->job, &b->joins) = (Join){.only = source};
    return source;
}

static void add_edge(Builder *b, uint32_t to, Source source, unsigned id)
{
    source.id = (uint16_t)id;
    if (source.node != NO_NODE)
        *VEC_ADD(b->job, &b->edges) = (Edge){to, source};
}

static const RegSet *live_in(const Builder *b, uint32_t block)
{
    return &b->liveness->before[b->program->blocks.items[block].first];
}

/* Passes the registers of `only`, or all for null, to a block's joins. */
static void flow_into(Builder *b, uint32_t block, const RegSet *only)
{
    uint32_t join = b->block_joins[block];
    REGSET_EACH (id, live_in(b, block)) {
        if (!only || regset_has(only, id))
            add_edge(b, join, b->held[id], id);
        join++;
    }
}

/* Calls */

static void visit_callee(Builder *b, Callee *callee, uint32_t entry)
{
    const Program *program = b->program;
    bool *seen = NEW(b->job, bool, program->blocks.count);
    Indices work = {0};
    *VEC_ADD(b->job, &work) = entry << 1;
    /* The low bit marks a block of a function that the callee calls in turn. */
    while (work.count) {
        uint32_t item = work.items[--work.count], number = item >> 1;
        const Block *block = &program->blocks.items[number];
        if (seen[number])
            continue;
        seen[number] = true;
        for (uint32_t i = block->first; i < block->end; i++)
            regset_merge(&callee->written, &program->insns[i].defs);
        if (block_last(program, block)->flow == FLOW_RETURN && !(item & 1))
            *VEC_ADD(b->job, &callee->returns) = number;
        VEC_EACH (inner, &block->callees)
            *VEC_ADD(b->job, &work) = *inner << 1 | 1;
        VEC_EACH (next, &block->successors)
            *VEC_ADD(b->job, &work) = *next << 1 | (item & 1);
    }
    callee->known = true;
}

static void plan_returns(Builder *b, const Block *block)
{
    VEC_EACH (entry, &block->callees) {
        Callee *callee = &b->callees[*entry];
        if (!callee->known)
            visit_callee(b, callee, *entry);
        if (b->opaque[block->end - 1] || !block->successors.count)
            continue;
        VEC_EACH (from, &callee->returns)
            *VEC_ADD(b->job, &b->returns) =
                (Return){*from, block->successors.items[0], &callee->written};
    }
}

static void run_call(Builder *b, const Block *block)
{
    uint32_t index = block->end - 1;
    bool is_far = block_last(b->program, block)->flow == FLOW_FAR_CALL;
    RegSet written = is_far ? regset_range(FIRST_ARGUMENT, ARGUMENTS_END) : (RegSet){0};
    VEC_EACH (entry, &block->callees) {
        regset_merge(&written, &b->callees[*entry].written);
        if (!b->opaque[index])
            flow_into(b, *entry, NULL);
    }
    /* The compiler also jumps with a guarded call. */
    if (!is_true(b->program->insns[index].guard) && block->successors.count)
        flow_into(b, block->successors.items[0], NULL);
    REGSET_EACH (id, &written)
        b->held[id] = (Source){is_far || b->opaque[index] ? index : NO_NODE, .part = id % 2};
}

/* Instructions */

static unsigned guard_id(const Insn *insn)
{
    return (insn->guard.kind == OPERAND_UPRED ? FIRST_UPRED : FIRST_PRED) + insn->guard.reg;
}

/* Sees through earlier writes under the same guard, for the lanes where it `holds` or not. */
static Source under_guard(const Builder *b, Source source, const Insn *insn, bool holds)
{
    for (const Join *join; (join = join_of(b, source)) && join->guarded &&
                           same_source(join->predicate, b->held[guard_id(insn)]);)
        source = (join->negated == insn->guard.negated) == holds ? join->written : join->kept;
    return source;
}

static void write_result(Builder *b, const Insn *insn, Source result, unsigned id, Source predicate)
{
    Source kept =
        is_true(insn->guard) ? (Source){NO_NODE} : under_guard(b, b->held[id], insn, false);
    if (kept.node == NO_NODE) {
        b->held[id] = result;
        return;
    }
    Source source = b->held[id] = add_join(b);
    *join_of(b, source) = (Join){source, predicate, result, kept, insn->guard.negated, true};
    add_edge(b, source.node, result, id);
    add_edge(b, source.node, kept, id);
}

static void run_instruction(Builder *b, uint32_t index)
{
    const Insn *insn = &b->program->insns[index];
    RegSet uses = insn->uses;
    if (insn->flow == FLOW_FAR_CALL || insn->flow == FLOW_FAR_RETURN) {
        RegSet arguments = regset_range(FIRST_ARGUMENT, ARGUMENTS_END);
        regset_merge(&uses, &arguments);
    } else if (b->opaque[index]) {
        regset_merge(&uses, &b->liveness->before[index]);
    }
    REGSET_EACH (id, &uses)
        add_edge(b, index,
                 is_true(insn->guard) ? b->held[id] : under_guard(b, b->held[id], insn, true), id);
    Source predicate = b->held[guard_id(insn)];
    unsigned lowest = regset_next(&insn->defs, 0);
    REGSET_EACH (id, &insn->defs)
        write_result(b, insn, (Source){index, .part = (uint8_t)(id - lowest)}, id, predicate);
}

static void run_block(Builder *b, uint32_t number, uint32_t entry)
{
    const Program *program = b->program;
    const Block *block = &program->blocks.items[number];
    if (block->jumped_to) {
        for (unsigned id = 0; id < REG_ID_COUNT; id++) {
            bool is_argument = !number && !program->listing->is_kernel && id >= FIRST_ARGUMENT &&
                               id < ARGUMENTS_END;
            b->held[id] = (Source){is_argument ? entry : NO_NODE, .part = id % 2};
        }
        if (!number)
            flow_into(b, 0, NULL);
        uint32_t join = b->block_joins[number];
        REGSET_EACH (id, live_in(b, number))
            b->held[id] = (Source){.node = join++};
    }
    for (uint32_t i = block->first; i < block->end; i++)
        run_instruction(b, i);
    Flow flow = block_last(program, block)->flow;
    if (block_last(program, block)->op == OP_CALL)
        run_call(b, block);
    for (size_t i = 0; flow == FLOW_RETURN && i < b->returns.count; i++)
        if (b->returns.items[i].block == number)
            flow_into(b, b->returns.items[i].point, b->returns.items[i].written);
    VEC_EACH (next, &block->successors) {
        if (program->blocks.items[*next].jumped_to)
            flow_into(b, *next, NULL);
    }
}

/* The result */

static Source resolve(const Builder *b, Source source)
{
    uint16_t id = source.id;
    for (const Join *join; (join = join_of(b, source)) && join->only.node != source.node;)
        source = join->only;
    source.id = id;
    return source;
}

static void index_edges(Builder *b, Values *values)
{
    values->first = NEW(b->job, uint32_t, values->count + 2);
    values->sources = NEW(b->job, Source, b->edges.count);
    VEC_EACH (edge, &b->edges)
        values->first[edge->to + 2]++;
    for (uint32_t node = 0; node < values->count; node++)
        values->first[node + 2] += values->first[node + 1];
    VEC_EACH (edge, &b->edges)
        values->sources[values->first[edge->to + 1]++] = edge->source;
}

static bool skip_if_plain(Builder *b, const Values *values, uint32_t node)
{
    Join *join = &b->joins.items[node - b->first_join];
    Source only = {NO_NODE};
    if (join->only.node != node)
        return false;
    SOURCES_EACH (given, values, node) {
        Source source = resolve(b, *given);
        if (source.node == node || source.node == NO_NODE)
            continue;
        if (only.node != NO_NODE && !same_source(only, source))
            return false;
        only = source;
    }
    join->only = only;
    return true;
}

static void skip_plain_joins(Builder *b, Values *values)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t node = b->first_join; node < values->count; node++)
            changed |= skip_if_plain(b, values, node);
    }
    uint32_t kept = 0;
    for (uint32_t node = 0, at = 0; node < values->count; node++) {
        const Join *join = join_of(b, (Source){node});
        uint32_t end = values->first[node + 1];
        for (values->first[node] = kept; at < end; at++) {
            Source source = resolve(b, values->sources[at]);
            if (source.node != NO_NODE && (!join || join->only.node == node))
                values->sources[kept++] = source;
        }
    }
    values->first[values->count] = kept;
}

Values program_values(Job *job, const Program *program, const Liveness *liveness,
                      const bool *opaque)
{
    size_t blocks = program->blocks.count;
    Builder b = {job,
                 program,
                 liveness,
                 opaque,
                 .first_join = program->count + 1,
                 .block_joins = NEW(job, uint32_t, blocks),
                 .callees = NEW(job, Callee, blocks)};
    Values values = {.entry = program->count};
    for (uint32_t number = 0; number < blocks; number++) {
        const Block *block = &program->blocks.items[number];
        b.block_joins[number] = b.first_join + (uint32_t)b.joins.count;
        if (!block->reachable || !block->jumped_to)
            continue;
        REGSET_EACH (id, live_in(&b, number))
            add_join(&b);
    }
    VEC_EACH (block, &program->blocks) {
        if (block->reachable)
            plan_returns(&b, block);
    }
    for (uint32_t number = 0; number < blocks; number++)
        if (program->blocks.items[number].reachable)
            run_block(&b, number, values.entry);
    values.count = b.first_join + (uint32_t)b.joins.count;
    index_edges(&b, &values);
    skip_plain_joins(&b, &values);
    return values;
}

Source values_read(const Values *values, uint32_t index, unsigned id)
{
    SOURCES_EACH (source, values, index) {
        if (source->id == id)
            return *source;
    }
    return (Source){NO_NODE};
}
