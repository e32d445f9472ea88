/* The paths along which the launcher follows an Inf or NaN through a section. Only values that can
   hold one, or depend on one, are in it. */
#include "tools/fp/probes/analysis.h"

/* Nodes after the values'. All of shared memory is one. */
enum {
    SHARED_MEMORY,
    CALLS,
    ANY_LOCAL_STORE,
    LOCAL_CELLS,
    EXTRA_NODES = LOCAL_CELLS + FP_LOCAL_CELLS
};

typedef struct {
    const FpAnalysis *analysis;
    uint32_t *numbers; /* by node: 1 + its number in the graph */
    VEC(FpEdge) edges;
    Buffer kinds;
    bool *wired; /* by instruction: a site sees its operands */
} Graph;

static uint32_t extra(const Graph *g, unsigned which)
{
    return g->analysis->values.count + which;
}

static FpNodeKind kind_of(const Graph *g, uint32_t node)
{
    const FpAnalysis *a = g->analysis;
    if (node >= a->values.count)
        return node == extra(g, SHARED_MEMORY) ? FP_NODE_SHARED : FP_NODE_PLAIN;
    bool is_low = a->known[node].format == FP_F64_LOW && a->known[node].stated;
    if (node >= a->program->count)
        return is_low ? FP_NODE_LOW_WORD : FP_NODE_JOIN;
    const Insn *insn = &a->program->insns[node];
    if (a->roles[node].helper)
        return FP_NODE_PLAIN;
    if (fp_matrix_format(insn))
        return FP_NODE_MATRIX;
    if (insn->flow != FLOW_NEXT || (fp_load_spaces(insn) | fp_store_spaces(insn)) & FP_GLOBAL)
        return FP_NODE_ESCAPE;
    return is_low                                      ? FP_NODE_LOW_WORD
           : insn->op == OP_FSEL || insn->op == OP_SEL ? FP_NODE_JOIN
                                                       : FP_NODE_PLAIN;
}

static uint32_t number_of(Graph *g, uint32_t node)
{
    if (!g->numbers[node]) {
        *VEC_ADD(g->analysis->job, &g->kinds) = kind_of(g, node);
        g->numbers[node] = (uint32_t)g->kinds.count;
    }
    return g->numbers[node] - 1;
}

static void link_nodes(Graph *g, uint32_t from, uint32_t to, FpEdge edge)
{
    if (from == NO_NODE)
        return;
    FpValue value =
        from < g->analysis->values.count ? g->analysis->known[from] : (FpValue){.computed = true};
    if (!value.computed && edge.site == FP_NO_SITE &&
        (edge.control || !(value.loaded || value.masking)))
        return;
    edge.from = number_of(g, from);
    edge.to = number_of(g, to);
    *VEC_ADD(g->analysis->job, &g->edges) = edge;
}

static void pass(Graph *g, uint32_t from, uint32_t to)
{
    link_nodes(g, from, to, (FpEdge){.site = FP_NO_SITE, .open = true});
}

static void link_site(Graph *g, const Site *site, uint32_t number, const FpWiring *wiring)
{
    FpOperation operation = (FpTag){site->tag}.operation;
    uint32_t node = number_of(g, wiring->node);
    bool is_listed = operation >= FP_UNSEEN_STORE && operation <= FP_SHUFFLE;
    if (wiring->only_watches || is_listed)
        return;
    for (unsigned k = 0; k < COUNT(wiring->sources); k++)
        link_nodes(g, wiring->sources[k], wiring->node,
                   (FpEdge){.site = number, .operand = k, .open = wiring->carries});
    if (fp_is_arrival(operation))
        return;
    g->wired[wiring->node] = true;
    if (wiring->carries || operation == FP_SELECT)
        g->kinds.items[node] = wiring->carries ? FP_NODE_CARRIES : FP_NODE_SELECT;
    else if (fp_is_boundary(operation))
        g->kinds.items[node] = FP_NODE_ESCAPE;
}

static void link_memory(Graph *g, uint32_t index)
{
    const FpAnalysis *a = g->analysis;
    const Insn *insn = &a->program->insns[index];
    unsigned loads = fp_load_spaces(insn), stores = fp_store_spaces(insn);
    const unsigned unknown = FP_LOCAL_CELLS - 1;
    bool is_reloaded = a->known[index].computed;
    if (is_reloaded && loads & FP_SHARED)
        pass(g, extra(g, SHARED_MEMORY), index);
    for (unsigned word = 0;
         is_reloaded && loads & FP_LOCAL && word < insn_operand(insn, OPERAND_REG)->width; word++) {
        unsigned cell = fp_local_cell(insn, word);
        pass(g, extra(g, LOCAL_CELLS + cell), index);
        pass(g, extra(g, cell == unknown ? ANY_LOCAL_STORE : LOCAL_CELLS + unknown), index);
    }
    for (unsigned word = 0; stores & ~FP_GLOBAL && word < fp_stored(insn)->width; word++) {
        uint32_t from = fp_source(a, index, fp_stored(insn), word).node;
        if (stores & FP_SHARED)
            link_nodes(g, from, extra(g, SHARED_MEMORY),
                       (FpEdge){.site = FP_NO_SITE,
                                .open = true,
                                .witnessed = g->wired[index] && stores == FP_SHARED});
        if (stores & FP_LOCAL) {
            pass(g, from, extra(g, LOCAL_CELLS + fp_local_cell(insn, word)));
            pass(g, from, extra(g, ANY_LOCAL_STORE));
        }
    }
}

static void link_instruction(Graph *g, uint32_t index)
{
    const FpAnalysis *a = g->analysis;
    const Insn *insn = &a->program->insns[index];
    const FpRole *role = &a->roles[index];
    if (role->internal || role->helper)
        return;
    bool is_access = fp_load_spaces(insn) || fp_store_spaces(insn);
    bool is_far = insn->flow == FLOW_FAR_CALL || insn->flow == FLOW_FAR_RETURN;
    /* A compare that has no site reads half of a double. */
    bool compares = a->uses[index].operands && !a->uses[index].tag.result;
    RegSet address = {0};
    if (is_access && insn_operand(insn, OPERAND_ADDRESS))
        operand_collect(insn_operand(insn, OPERAND_ADDRESS), &address);
    SOURCES_EACH (source, &a->values, index) {
        if (fp_is_predicate(*source) || regset_has(&address, source->id))
            link_nodes(g, source->node, index, (FpEdge){.site = FP_NO_SITE, .control = true});
        else if (!g->wired[index] && !is_access && !compares)
            pass(g, source->node, is_far ? extra(g, CALLS) : index);
        else if (!g->wired[index] && fp_store_spaces(insn) & FP_GLOBAL)
            link_nodes(g, source->node, index, (FpEdge){.site = FP_NO_SITE});
    }
    if (insn->flow == FLOW_FAR_CALL)
        pass(g, extra(g, CALLS), index);
    if (is_access)
        link_memory(g, index);
}

static FpGraphSite describe_site(Graph *g, const FpWiring *wiring)
{
    FpGraphSite site = {wiring->parameters, number_of(g, wiring->node)};
    for (unsigned k = 0; k < COUNT(site.sources); k++) {
        uint32_t node = wiring->only_watches ? NO_NODE : wiring->sources[k];
        FpValue value = fp_value(g->analysis, (Source){node});
        site.sources[k] = node == NO_NODE ? FP_NO_NODE : number_of(g, node);
        site.blind |= (unsigned)value.blind << k;
        site.given |= (unsigned)(node == NO_NODE || value.constant || value.altered) << k;
        site.staged |= (unsigned)value.staged << k;
    }
    return site;
}

Bytes fp_graph(const FpAnalysis *analysis, const Sites *sites, const FpWiring *wirings)
{
    Job *job = analysis->job;
    const Values *values = &analysis->values;
    Graph g = {analysis, NEW(job, uint32_t, values->count + EXTRA_NODES),
               .wired = NEW(job, bool, analysis->program->count)};
    _Static_assert(FP_CALLS_NODE == 0, "it is numbered first");
    number_of(&g, extra(&g, CALLS));
    pass(&g, extra(&g, CALLS), values->entry);
    for (uint32_t number = 0; number < sites->count; number++)
        link_site(&g, &sites->items[number], number, &wirings[number]);
    for (uint32_t index = 0; index < analysis->program->count; index++)
        link_instruction(&g, index);
    for (uint32_t join = values->entry + 1; join < values->count; join++)
        SOURCES_EACH (source, values, join)
            pass(&g, source->node, join);

    FpGraphSite *described = NEW(job, FpGraphSite, sites->count);
    for (uint32_t number = 0; number < sites->count; number++)
        described[number] = describe_site(&g, &wirings[number]);
    Buffer out = {0};
    FpGraphHeader header = {(uint32_t)g.edges.count, (uint32_t)sites->count,
                            (uint32_t)g.kinds.count};
    buffer_append(job, &out, &header, sizeof header);
    buffer_append(job, &out, g.edges.items, g.edges.count * sizeof(FpEdge));
    buffer_append(job, &out, described, sites->count * sizeof *described);
    buffer_append(job, &out, g.kinds.items, g.kinds.count);
    buffer_append(job, &out, NULL, -out.count % sizeof(uint32_t));
    return buffer_bytes(&out);
}
