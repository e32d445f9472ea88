#include "agent/graph/split.h"

#include <stdlib.h>

typedef struct SplitNode SplitNode;

typedef struct {
    Split *split;
    CUgraph graph;
    CUgraphNode target;
} Order;

static int by_handle(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const SplitNode *)left)->node;
    uintptr_t b = (uintptr_t)((const SplitNode *)right)->node;
    return (a > b) - (a < b);
}

static SplitNode *find(Job *job, const Split *split, CUgraphNode node)
{
    SplitNode *found = bsearch(&(SplitNode){node}, split->nodes.items, split->nodes.count,
                               sizeof(SplitNode), by_handle);
    if (!found)
        fail(job, REASON_GRAPH, "the node lies in an inner graph");
    return found;
}

/* An event that is recorded or awaited in each part ends up as after a whole replay. */
static bool may_repeat(CUgraphNodeType type)
{
    return type == CU_GRAPH_NODE_TYPE_EMPTY || type == CU_GRAPH_NODE_TYPE_EVENT_RECORD ||
           type == CU_GRAPH_NODE_TYPE_WAIT_EVENT;
}

static void list_nodes(Job *job, const Order *order)
{
    Split *split = order->split;
    size_t count = 0;
    CHECK(job, cuGraphGetNodes, order->graph, NULL, &count);
    CUgraphNode *nodes = NEW(job, CUgraphNode, count);
    CHECK(job, cuGraphGetNodes, order->graph, nodes, &count);
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type;
        unsigned is_enabled = 0;
        CHECK(job, cuGraphNodeGetType, nodes[i], &type);
        if (!may_repeat(type))
            CHECK(job, cuGraphNodeGetEnabled, split->exec, nodes[i], &is_enabled);
        *VEC_ADD(job, &split->nodes) = (SplitNode){nodes[i], PART_AFTER, is_enabled};
    }
    qsort(split->nodes.items, count, sizeof(SplitNode), by_handle);
}

/* Edges mostly come in the order of their nodes, so going backward needs few rounds. */
static void mark_parts(Job *job, void *argument)
{
    const Order *order = argument;
    list_nodes(job, order);
    find(job, order->split, order->target)->part = PART_LAUNCH;
    size_t count = 0;
    CHECK(job, cuGraphGetEdges, order->graph, NULL, NULL, NULL, &count);
    CUgraphNode *from = NEW(job, CUgraphNode, count), *to = NEW(job, CUgraphNode, count);
    if (count)
        CHECK(job, cuGraphGetEdges, order->graph, from, to, NEW(job, CUgraphEdgeData, count),
              &count);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = count; i--;) {
            SplitNode *earlier = find(job, order->split, from[i]);
            if (earlier->part == PART_AFTER && find(job, order->split, to[i])->part != PART_AFTER) {
                earlier->part = PART_BEFORE;
                has_grown = true;
            }
        }
    }
}

bool split_open(Split *split, const CheckedGraph *checked, const KernelNode *kernel)
{
    const CUDA_KERNEL_NODE_PARAMS *p = &kernel->original;
    *split = (Split){
        .exec = checked->exec,
        .attributes = {{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION}, {CU_LAUNCH_ATTRIBUTE_COOPERATIVE}},
        .config = {p->gridDimX, p->gridDimY, p->gridDimZ, p->blockDimX, p->blockDimY, p->blockDimZ,
                   p->sharedMemBytes, NULL, split->attributes, COUNT(split->attributes)}};
    Order order = {split, checked->graph, kernel->found.node};
    if (!checked->graph || checked->hidden.reason || kernel->is_fixed ||
        !job_try(&split->job, mark_parts, &order)) {
        job_release(&split->job);
        return false;
    }
    for (size_t i = 0; i < COUNT(split->attributes); i++)
        driver.cuGraphKernelNodeGetAttribute(kernel->found.node, split->attributes[i].id,
                                             &split->attributes[i].value);
    /* Trying it now leaves nothing that could fail once a part has run. */
    bool can_switch = !split_choose(split, PART_LAUNCH);
    if (!can_switch)
        split_close(split);
    return can_switch;
}

CUresult split_choose(const Split *split, GraphPart part)
{
    CUresult first = CUDA_SUCCESS;
    VEC_EACH (each, &split->nodes) {
        CUresult result = each->is_switched
                              ? driver.cuGraphNodeSetEnabled(split->exec, each->node,
                                                             part == PART_ALL || part == each->part)
                              : CUDA_SUCCESS;
        first = first ? first : result;
    }
    return first;
}

void split_close(Split *split)
{
    split_choose(split, PART_ALL);
    job_release(&split->job);
}
