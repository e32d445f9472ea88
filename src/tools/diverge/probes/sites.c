/* Every branch that can split a warp is a site. The launcher works out how often the other blocks
   ran, so they get one only where it could not. */
#include "base/hash.h"
#include "sass/dominators.h"
#include "sass/table/operands.h"
#include "tools/diverge/diverge.h"

typedef struct {
    Job *job;
    const Program *program;
    uint32_t count;
    FlowBlock *blocks;
    Indices *edges; /* by block */
} Flowchart;

static const Insn *last_of(const Flowchart *chart, uint32_t block)
{
    return block_last(chart->program, &chart->program->blocks.items[block]);
}

static bool is_indirect(const Insn *insn)
{
    return insn->flow == FLOW_INDIRECT_BRANCH || insn->flow == FLOW_INDIRECT_CALL;
}

/* BRA.U, BRA.DIV and BRA.CONV move all lanes or none, whatever their conditions. */
static bool moves_whole_warp(const Insn *insn)
{
    return insn->op == OP_WARPSYNC ||
           (insn->op == OP_BRA &&
            (insn_has(insn, "U") || insn_has(insn, "DIV") || insn_has(insn, "CONV")));
}

static bool can_split(const Insn *insn)
{
    return insn->flow != FLOW_NEXT && insn->flow != FLOW_MEET && !moves_whole_warp(insn) &&
           (is_indirect(insn) || insn_is_conditional(insn));
}

/* The compiler also uses CALL as a plain jump. */
static bool calls_function(const Program *program, const Insn *insn)
{
    VEC_EACH (subroutine, &program->listing->subroutines) {
        if (insn->flow == FLOW_CALL &&
            subroutine->offset == insn_operand(insn, OPERAND_TARGET)->value)
            return true;
    }
    return false;
}

static void add_edge(const Flowchart *chart, uint32_t from, uint32_t to)
{
    if (to < chart->count)
        *VEC_ADD(chart->job, &chart->edges[from]) = to;
}

static void link_block(const Flowchart *chart, uint32_t b)
{
    const Program *program = chart->program;
    const Block *block = &program->blocks.items[b];
    const Insn *last = last_of(chart, b);
    const Operand *named = insn_operand(last, OPERAND_TARGET);
    uint32_t target = named ? program->block_of[named->value / INSN_SIZE] : NO_BLOCK;
    FlowBlock *flow = &chart->blocks[b];
    if (is_indirect(last) || (last->op == OP_BRA && insn_has(last, "U"))) {
        flow->end = END_OPAQUE;
        VEC_EACH (next, &block->successors)
            add_edge(chart, b, *next);
        VEC_EACH (callee, &block->callees)
            add_edge(chart, b, *callee);
    } else if (can_split(last)) {
        flow->end = END_CONDITION;
        add_edge(chart, b, b + 1);
        add_edge(chart, b, target);
    } else if (calls_function(program, last)) {
        flow->callee = target;
        add_edge(chart, b, b + 1);
    } else if (last->flow == FLOW_CALL || last->flow == FLOW_BRANCH) {
        /* The slow path for a warp that arrives in parts is taken as never used. */
        add_edge(chart, b, moves_whole_warp(last) && !insn_has(last, "CONV") ? b + 1 : target);
    } else if (block->successors.count) {
        add_edge(chart, b, b + 1);
    }
    if (last->op == OP_BAR || (last->op == OP_WARPSYNC && !insn_named_lanes(last)))
        flow->end = END_BARRIER;
}

static void mark_openers_and_far_calls(const Flowchart *chart)
{
    const Program *program = chart->program;
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        int64_t after = insn->op == OP_BSSY ? insn_operand(insn, OPERAND_TARGET)->value : 0;
        if (after && program->insns[after / INSN_SIZE - 1].op == OP_BSYNC)
            chart->blocks[program->block_of[after / INSN_SIZE - 1]].opener = program->block_of[i];
    }
    VEC_EACH (call, &program->listing->far_calls) {
        if (call->offset / INSN_SIZE < program->count)
            chart->blocks[program->block_of[call->offset / INSN_SIZE]].far_callee =
                hash_text(call->name, 0);
    }
}

/* Paths that merely cross stay apart: lanes meet only where the code makes them wait. Those that
   exit or return never come back. */
static uint32_t find_join(const Flowchart *chart, const uint32_t *dominators, uint32_t b)
{
    const Insn *last = last_of(chart, b);
    if (last->op == OP_EXIT || last->op == OP_RET)
        return NO_BLOCK;
    uint32_t at = last->flow == FLOW_INDIRECT_CALL ? b + 1 : dominators[b];
    for (; at < chart->count; at = dominators[at])
        if (chart->blocks[at].end == END_BARRIER || chart->blocks[at].opener <= b)
            return at;
    return NO_BLOCK;
}

static Site site_at(const Program *program, uint32_t index)
{
    const Insn *insn = &program->insns[index];
    Site site = {
        index,          pred(PT), .examining = EXAMINE_ALWAYS, .precedes = true, .is_direct = true,
        .blamed = index};
    if (!can_split(insn))
        return site;
    const Operand *condition = insn_operand(insn, OPERAND_PRED);
    site.tag = is_indirect(insn) ? SITE_INDIRECT : SITE_CONDITION;
    if (is_indirect(insn))
        site.inputs[site.input_count++] = reg(insn_operand(insn, OPERAND_REG)->reg);
    if (!is_true(insn->guard))
        site.inputs[site.input_count++] = insn->guard;
    if (condition && !is_true(*condition))
        site.inputs[site.input_count++] = *condition;
    return site;
}

/* The blocks whose count follows from no other's. A kernel without a branch needs no count. */
static bool *find_uncounted(const Flowchart *chart)
{
    bool *uncounted = NEW(chart->job, bool, chart->count);
    uncounted[0] = !chart->program->listing->is_kernel;
    for (uint32_t b = 0; b < chart->count; b++) {
        if (!chart->program->blocks.items[b].reachable)
            continue;
        uncounted[0] |= can_split(last_of(chart, b)) || chart->blocks[b].far_callee;
        VEC_EACH (next, &chart->edges[b])
            uncounted[*next] |= chart->blocks[b].end == END_OPAQUE;
    }
    return uncounted;
}

static void choose_sites(const Flowchart *chart, Selection *selection)
{
    const bool *uncounted = find_uncounted(chart);
    bool is_collective = false; /* nothing may be inserted there */
    for (uint32_t b = 0; b < chart->count; b++) {
        const Block *block = &chart->program->blocks.items[b];
        const Insn *last = last_of(chart, b);
        if (block->reachable && is_collective && can_split(last)) {
            selection->gaps |= GAP_COLLECTIVE;
        } else if (block->reachable && !is_collective && (can_split(last) || uncounted[b])) {
            chart->blocks[b].site = (uint32_t)selection->sites.count;
            *VEC_ADD(chart->job, &selection->sites) = site_at(chart->program, block->end - 1);
        }
        if (last->op == OP_WARPSYNC || last->op == OP_ENDCOLLECTIVE)
            is_collective = insn_has(last, "COLLECTIVE");
    }
}

static bool feeds_pipeline(const Program *program, const Block *block)
{
    static const uint8_t ops[] = {OP_UBLKCP,   OP_UBLKRED, OP_UBLKPF, OP_UTMALDG, OP_UTMASTG,
                                  OP_UTMAREDG, OP_UTMAPF,  OP_UTCMMA, OP_SYNCS};
    for (const Insn *insn = &program->insns[block->first]; insn < &program->insns[block->end];
         insn++)
        if (memchr(ops, (int)insn->op, sizeof ops) && !insn_has(insn, "PHASECHK"))
            return true;
    return false;
}

static Bytes pack(const Flowchart *chart, size_t sites)
{
    FlowHead head = {hash_text(chart->program->listing->name, 0), chart->count, 0, (uint32_t)sites};
    for (uint32_t b = 0; b < chart->count; b++) {
        chart->blocks[b].first_edge = head.edges;
        chart->blocks[b].edge_count = (uint32_t)chart->edges[b].count;
        head.edges += chart->blocks[b].edge_count;
    }
    Buffer out = {0};
    buffer_append(chart->job, &out, &head, sizeof head);
    buffer_append(chart->job, &out, chart->blocks, chart->count * sizeof(FlowBlock));
    for (const Indices *edges = chart->edges; edges < chart->edges + chart->count; edges++)
        buffer_append(chart->job, &out, edges->items, edges->count * sizeof(uint32_t));
    return buffer_bytes(&out);
}

Selection diverge_select(Job *job, const Program *program, const Liveness *liveness,
                         const void *settings)
{
    (void)liveness;
    (void)settings;
    uint32_t count = (uint32_t)program->blocks.count;
    Flowchart chart = {job, program, count, NEW(job, FlowBlock, count), NEW(job, Indices, count)};
    for (uint32_t b = 0; b < count; b++) {
        const Block *block = &program->blocks.items[b];
        chart.blocks[b] =
            (FlowBlock){issue_cycles(&program->insns[block->first], block->end - block->first),
                        .site = NO_SITE,
                        .join = NO_BLOCK,
                        .opener = NO_BLOCK,
                        .callee = NO_BLOCK,
                        .feeds = feeds_pipeline(program, block)};
        link_block(&chart, b);
    }
    mark_openers_and_far_calls(&chart);
    const uint32_t *dominators = post_dominators(job, chart.edges, count);
    for (uint32_t b = 0; b < count; b++)
        if (can_split(last_of(&chart, b)))
            chart.blocks[b].join = find_join(&chart, dominators, b);
    Selection selection = {0};
    choose_sites(&chart, &selection);
    selection.for_report = pack(&chart, selection.sites.count);
    return selection;
}
