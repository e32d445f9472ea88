#include "tools/fp/findings/paths.h"

#include "tools/fp/probes/operations.h"

#include <stdlib.h>

enum {
    /* The marks of a node. Each class has a bit, and a NaN that started as an Inf the next. */
    TURNED = 4,
    MET = 8,      /* the value is among its operands */
    DROPPED = 16, /* and it is a select that did not take it */
    LONGEST_OPERATION = 96,
    SEEN_SLOTS = 256,
    SEEN_STEP = 101 /* nodes come in runs, which a step of 1 would walk along */
};

typedef VEC(FpEdge) Edges;

/* Adds one section, whose nodes are numbered after those so far. */
static bool read_section(Job *job, Bytes *rest, Paths *paths, Edges *edges, Buffer *kinds,
                         uint32_t *sites)
{
    FpGraphHeader header;
    if (rest->size < sizeof header)
        return false;
    memcpy(&header, rest->data, sizeof header);
    size_t nodes_at = sizeof header + (size_t)header.edges * sizeof(FpEdge);
    size_t kinds_at = nodes_at + (size_t)header.sites * sizeof(FpGraphSite);
    size_t size = align_up(kinds_at + header.nodes, sizeof(uint32_t));
    if (size > rest->size || header.sites > paths->code->site_count - *sites)
        return false;
    uint32_t base = (uint32_t)buffer_append(job, kinds, rest->data + kinds_at, header.nodes);
    for (size_t i = 0; i < header.edges; i++) {
        FpEdge edge;
        memcpy(&edge, rest->data + sizeof header + i * sizeof edge, sizeof edge);
        if (MAX(edge.from, edge.to) >= header.nodes || edge.operand == FP_RESULT ||
            (edge.site != FP_NO_SITE && edge.site >= header.sites))
            return false;
        edge.from += edge.from == FP_CALLS_NODE ? 0 : base;
        edge.to += edge.to == FP_CALLS_NODE ? 0 : base;
        edge.site += edge.site == FP_NO_SITE ? 0 : *sites;
        *VEC_ADD(job, edges) = edge;
    }
    for (size_t i = 0; i < header.sites; i++) {
        FpGraphSite *site = memcpy(&paths->sites[(*sites)++],
                                   rest->data + nodes_at + i * sizeof *site, sizeof *site);
        if (site->node >= header.nodes)
            return false;
        site->node += base;
        for (unsigned k = 0; k < COUNT(site->sources); k++)
            site->sources[k] =
                site->sources[k] < header.nodes ? base + site->sources[k] : FP_NO_NODE;
    }
    *rest = (Bytes){rest->data + size, rest->size - size};
    return true;
}

static int by_start(const void *left, const void *right)
{
    const FpEdge *a = left, *b = right;
    return a->from != b->from ? (a->from > b->from) - (a->from < b->from)
                              : (a->to > b->to) - (a->to < b->to);
}

Paths *paths_open(Job *job, const Code *code)
{
    Paths *paths = NEW(job, Paths, 1);
    *paths = (Paths){job, .code = code, .sites = NEW(job, FpGraphSite, code->site_count),
                     .outcomes = NEW(job, uint32_t, code->site_count),
                     .loaded = NEW(job, uint8_t, code->site_count)};
    Edges edges = {0};
    Buffer kinds = {0};
    uint32_t sites = 0;
    for (Bytes rest = code->for_report; rest.size;)
        if (!read_section(job, &rest, paths, &edges, &kinds, &sites))
            return NULL;
    for (uint32_t site = 0; site < code->site_count; site++) {
        FpTag tag = SITE_TAG(code, site);
        if (site >= sites || tag.operation >= FP_OPERATION_COUNT ||
            MAX(tag.source, tag.result) >= FP_FORMAT_COUNT)
            return NULL;
    }
    if (edges.count)
        qsort(edges.items, edges.count, sizeof(FpEdge), by_start);
    paths->edges = edges.items;
    paths->kinds = kinds.items;
    paths->node_count = (uint32_t)kinds.count;
    paths->first = NEW(job, uint32_t, kinds.count + 1);
    VEC_EACH (edge, &edges)
        paths->first[edge->from + 1]++;
    for (size_t node = 0; node < kinds.count; node++)
        paths->first[node + 1] += paths->first[node];
    return paths;
}

Spread spread_start(Job *job, const Paths *paths)
{
    return (Spread){job, paths, NEW(job, uint8_t, paths->node_count)};
}

bool spread_reaches(const Spread *spread, uint32_t node, FpClass class)
{
    return spread->marks[node] & (class == CLASS_NAN ? CLASS_NAN | TURNED : CLASS_INF);
}

bool spread_keeps(const Spread *spread, uint32_t node, FpClass class)
{
    return node != FP_NO_NODE && spread->marks[node] & class;
}

static FpFormat decode_loaded_format(const Code *code, uint32_t site)
{
    Insn insn;
    return SITE_TAG(code, site).operation == FP_MATRIX && code_instruction(code, site, &insn) &&
                   fp_matrix_format(&insn)
               ? fp_factor_format(&insn)
               : FP_NO_FORMAT;
}

FpFormat site_loaded_format(const Paths *paths, uint32_t site)
{
    if (!paths->loaded[site])
        paths->loaded[site] = (uint8_t)(1 + decode_loaded_format(paths->code, site));
    return paths->loaded[site] - 1;
}

/* An item of work is a node and one of its marks. */
static void reach(Spread *spread, Indices *work, uint32_t node, unsigned mark)
{
    if (!(spread->marks[node] & mark))
        *VEC_ADD(spread->job, work) = node << 3 | mark;
    spread->marks[node] |= mark;
}

static void cross(Spread *spread, Indices *work, const FpEdge *edge, unsigned mark)
{
    const Paths *paths = spread->paths;
    spread->marks[edge->to] |= MET;
    if (edge->open)
        reach(spread, work, edge->to, mark);
    if (edge->site == FP_NO_SITE)
        return;
    FpClass class = mark == CLASS_INF ? CLASS_INF : CLASS_NAN;
    FpOperation operation = SITE_TAG(paths->code, edge->site).operation;
    if (operation == FP_RECODE) {
        *VEC_ADD(spread->job, &spread->recodings) = (End){END_LEAVES, edge->site, class};
        return;
    }
    for (FpClass result = CLASS_FINITE; result <= CLASS_NAN; result++) {
        if (!(paths->outcomes[edge->site] & fp_outcome(edge->operand, class, result)) ||
            operation == FP_TO_SHARED)
            continue;
        /* An Inf beside a NaN leads to nothing. */
        if (result > class && !(paths->outcomes[edge->site] & fp_birth(FP_BORN_NAN)) &&
            operation != FP_SELECT && !fp_is_boundary(operation))
            continue;
        bool stops = result < class || (result != class && operation == FP_SELECT);
        EndKind kind = fp_is_boundary(operation) ? END_LEAVES : stops ? END_STOPS : END_TURNS;
        if (kind == END_TURNS)
            reach(spread, work, edge->to, result == class ? mark : TURNED);
        if (kind == END_STOPS)
            spread->marks[edge->to] |= DROPPED;
        if (kind != END_TURNS || result != class)
            *VEC_ADD(spread->job, &spread->ends) = (End){kind, edge->site, class, mark == TURNED};
    }
}

void spread_from(Spread *spread, uint32_t node, FpClass class)
{
    const Paths *paths = spread->paths;
    Indices work = {0};
    reach(spread, &work, node, class);
    for (size_t next = 0; next < work.count; next++) {
        uint32_t from = work.items[next] >> 3, mark = work.items[next] & 7;
        for (uint32_t i = paths->first[from]; i < paths->first[from + 1]; i++)
            if (!paths->edges[i].control)
                cross(spread, &work, &paths->edges[i], mark);
    }
}

/* The effect of going along `edge`, and whether to look further. */
static bool follow_result(const Spread *spread, const FpEdge *edge, Effect *effect)
{
    unsigned marks = spread->marks[edge->to];
    FpNodeKind kind = spread->paths->kinds[edge->to];
    bool is_exceptional = marks & (CLASS_INF | CLASS_NAN | TURNED);
    if (kind == FP_NODE_ESCAPE) {
        *effect = edge->control ? EFFECT_STEERS : EFFECT_RESULT;
        return false;
    }
    bool chooses = kind == FP_NODE_JOIN || kind == FP_NODE_SELECT;
    if (chooses && marks & (kind == FP_NODE_JOIN ? MET : DROPPED))
        *effect = EFFECT_HIDES;
    return chooses ? !(marks & MET) : !is_exceptional && kind != FP_NODE_LOW_WORD;
}

/* The slot that has 1 + the node, or else is free for it. */
static uint32_t *slot_for(uint32_t slots[SEEN_SLOTS], uint32_t node)
{
    uint32_t at = node;
    while (slots[at % SEEN_SLOTS] && slots[at % SEEN_SLOTS] != node + 1)
        at += SEEN_STEP;
    return &slots[at % SEEN_SLOTS];
}

Effect spread_effect(const Spread *spread, uint32_t site)
{
    const Paths *paths = spread->paths;
    uint32_t seen[LONGEST_OPERATION] = {paths->sites[site].node}, count = 1;
    uint32_t slots[SEEN_SLOTS] = {0};
    *slot_for(slots, *seen) = *seen + 1;
    Effect gravest = EFFECT_NONE;
    for (uint32_t next = 0; next < count; next++) {
        for (uint32_t i = paths->first[seen[next]]; i < paths->first[seen[next] + 1]; i++) {
            Effect effect = EFFECT_NONE;
            uint32_t to = paths->edges[i].to;
            uint32_t *slot =
                follow_result(spread, &paths->edges[i], &effect) ? slot_for(slots, to) : NULL;
            if (slot && !*slot && count == LONGEST_OPERATION) {
                effect = EFFECT_RESULT;
            } else if (slot && !*slot) {
                *slot = to + 1;
                seen[count++] = to;
            }
            gravest = MAX(gravest, effect);
        }
    }
    return gravest;
}
