#include "cpu/driver/work/graph.h"

#include <stdlib.h>

void nodes_add(Nodes *nodes, CUgraphNode node)
{
    if (!(nodes->count & (nodes->count - 1))) /* full at each power of two */
        nodes->items = record_resize(nodes->items, MAX(2 * nodes->count, 1) * sizeof(CUgraphNode));
    nodes->items[nodes->count++] = node;
}

bool nodes_hold(const Nodes *nodes, CUgraphNode node)
{
    VEC_EACH (member, nodes) {
        if (*member == node)
            return true;
    }
    return false;
}

void nodes_merge(Nodes *nodes, const Nodes *more)
{
    VEC_EACH (node, more) {
        if (!nodes_hold(nodes, *node))
            nodes_add(nodes, *node);
    }
}

void nodes_clear(Nodes *nodes)
{
    free(nodes->items);
    *nodes = (Nodes){0};
}

CUgraph graph_new(void)
{
    return object_new(OBJECT_GRAPH, sizeof(struct CUgraph_st));
}

CUgraphNode graph_add(CUgraph graph, Operation operation, const Nodes *after)
{
    CUgraphNode node = object_new(OBJECT_NODE, sizeof *node);
    *node =
        (struct CUgraphNode_st){node->object, graph, graph->nodes.count, .operation = operation};
    nodes_merge(&node->after, after);
    nodes_add(&graph->nodes, node);
    return node;
}

void node_replace(CUgraphNode node, Operation operation)
{
    operation_release(&node->operation);
    node->operation = operation;
    free(node->pointers);
    node->pointers = NULL;
}

CUgraph graph_clone(CUgraph graph)
{
    CUgraph clone = graph_new();
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode original = graph->nodes.items[i];
        CUgraphNode node = graph_add(clone, operation_clone(&original->operation), &(Nodes){0});
        node->original_id = original->object.id;
        if (original->child) {
            node->child = graph_clone(original->child);
            node->child->is_borrowed = true;
        }
    }
    CUgraphNode *copies = clone->nodes.items;
    for (size_t i = 0; i < clone->nodes.count; i++) {
        VEC_EACH (earlier, &graph->nodes.items[i]->after)
            nodes_add(&copies[i]->after, copies[(*earlier)->index]);
    }
    return clone;
}

void graph_delete(CUgraph graph)
{
    VEC_EACH (node, &graph->nodes) {
        if ((*node)->child)
            graph_delete((*node)->child);
        node_replace(*node, (Operation){0});
        nodes_clear(&(*node)->after);
        object_delete(&(*node)->object);
    }
    nodes_clear(&graph->nodes);
    object_delete(&graph->object);
}

CUgraphNodeType node_type(CUgraphNode node)
{
    switch (node->operation.kind) {
    case DO_KERNEL:
        return CU_GRAPH_NODE_TYPE_KERNEL;
    case DO_COPY:
        return CU_GRAPH_NODE_TYPE_MEMCPY;
    case DO_FILL:
        return CU_GRAPH_NODE_TYPE_MEMSET;
    case DO_HOST_FUNCTION:
        return CU_GRAPH_NODE_TYPE_HOST;
    case DO_ALLOCATE:
        return CU_GRAPH_NODE_TYPE_MEM_ALLOC;
    case DO_GIVE_BACK:
        return CU_GRAPH_NODE_TYPE_MEM_FREE;
    default:
        return node->child ? CU_GRAPH_NODE_TYPE_GRAPH : CU_GRAPH_NODE_TYPE_EMPTY;
    }
}

bool node_is(CUgraphNode node, CUgraphNodeType type)
{
    return object_is(node, OBJECT_NODE) && node_type(node) == type;
}

bool graph_has_memory_nodes(CUgraph graph)
{
    VEC_EACH (node, &graph->nodes) {
        if ((*node)->operation.memory)
            return true;
    }
    return false;
}

CUgraphNode graph_find_clone(CUgraph clone, CUgraphNode original)
{
    VEC_EACH (node, &clone->nodes) {
        if ((*node)->original_id == original->object.id)
            return *node;
        CUgraphNode inner = (*node)->child ? graph_find_clone((*node)->child, original) : NULL;
        if (inner)
            return inner;
    }
    return NULL;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    LOCKED;
    VALID(!flags);
    return ANSWER(graph, graph_new());
}

CUresult cuGraphClone(CUgraph *clone, CUgraph graph)
{
    LOCKED;
    VALID(object_is(graph, OBJECT_GRAPH));
    REQUIRE(!graph_has_memory_nodes(graph), CUDA_ERROR_NOT_SUPPORTED);
    return ANSWER(clone, graph_clone(graph));
}

CUresult cuGraphDestroy(CUgraph graph)
{
    LOCKED;
    VALID(object_is(graph, OBJECT_GRAPH) && !graph->is_borrowed);
    graph_delete(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeFindInClone(CUgraphNode *node, CUgraphNode original, CUgraph clone)
{
    LOCKED;
    VALID(node && object_is(original, OBJECT_NODE) && object_is(clone, OBJECT_GRAPH));
    *node = graph_find_clone(clone, original);
    return *node ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    LOCKED;
    VALID(object_is(node, OBJECT_NODE));
    return ANSWER(type, node_type(node));
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                const CUgraphEdgeData *edges, size_t count)
{
    LOCKED;
    (void)edges; /* they only relax the order */
    VALID(object_is(graph, OBJECT_GRAPH) && (!count || (from && to)));
    for (size_t i = 0; i < count; i++) {
        VALID(object_is(from[i], OBJECT_NODE) && object_is(to[i], OBJECT_NODE));
        VALID(from[i]->graph == graph && to[i]->graph == graph && from[i] != to[i] &&
              !nodes_hold(&to[i]->after, from[i]));
    }
    for (size_t i = 0; i < count; i++)
        nodes_add(&to[i]->after, from[i]);
    return CUDA_SUCCESS;
}

/* Lists. With no array the program asks for the count; otherwise *count is the array's room. */

static CUresult give_nodes(const Nodes *found, CUgraphNode *array, CUgraphEdgeData *edges,
                           size_t *count)
{
    VALID(count);
    for (size_t i = 0; array && i < *count; i++) {
        array[i] = i < found->count ? found->items[i] : NULL;
        if (edges)
            edges[i] = (CUgraphEdgeData){0};
    }
    *count = array ? MIN(*count, found->count) : found->count;
    return CUDA_SUCCESS;
}

static CUresult give_and_clear(Nodes *found, CUgraphNode *array, CUgraphEdgeData *edges,
                               size_t *count)
{
    CUresult result = give_nodes(found, array, edges, count);
    nodes_clear(found);
    return result;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    LOCKED;
    VALID(object_is(graph, OBJECT_GRAPH));
    return give_nodes(&graph->nodes, nodes, NULL, count);
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    LOCKED;
    VALID(object_is(graph, OBJECT_GRAPH));
    Nodes roots = {0};
    VEC_EACH (node, &graph->nodes) {
        if (!(*node)->after.count)
            nodes_add(&roots, *node);
    }
    return give_and_clear(&roots, nodes, NULL, count);
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *edges,
                         size_t *count)
{
    LOCKED;
    VALID(object_is(graph, OBJECT_GRAPH) && count && !from == !to);
    Nodes starts = {0}, ends = {0};
    VEC_EACH (node, &graph->nodes) {
        VEC_EACH (earlier, &(*node)->after) {
            nodes_add(&starts, *earlier);
            nodes_add(&ends, *node);
        }
    }
    give_and_clear(&starts, from, NULL, &(size_t){*count});
    return give_and_clear(&ends, to, edges, count);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *edges,
                                    size_t *count)
{
    LOCKED;
    VALID(object_is(node, OBJECT_NODE));
    return give_nodes(&node->after, nodes, edges, count);
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *edges,
                                      size_t *count)
{
    LOCKED;
    VALID(object_is(node, OBJECT_NODE));
    Nodes later = {0};
    VEC_EACH (other, &node->graph->nodes) {
        if (nodes_hold(&(*other)->after, node))
            nodes_add(&later, *other);
    }
    return give_and_clear(&later, nodes, edges, count);
}
