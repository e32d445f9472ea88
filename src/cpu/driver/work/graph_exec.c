/* Executable graphs. Each is a clone, whose nodes a launch queues one after another. */
#include "cpu/driver/marks.h"
#include "cpu/driver/memory/graph_memory.h"
#include "cpu/driver/work/stream.h"

#include <stdlib.h>

struct CUgraphExec_st {
    Object object;
    CUgraph graph;
    Nodes order; /* with the nodes of child graphs in place of those */
    unsigned long long flags;
    Task *last; /* the end of its latest launch, which the next must follow */
};

/* Appends the nodes so that each follows its dependencies. False if there is a cycle. */
static bool sort(Nodes *order, CUgraph graph)
{
    size_t left = graph->nodes.count;
    bool *placed = record_new(left), advanced = true, children_sorted = true;
    while (left && advanced) {
        advanced = false;
        VEC_EACH (node, &graph->nodes) {
            bool ready = !placed[(*node)->index];
            VEC_EACH (earlier, &(*node)->after)
                ready &= placed[(*earlier)->index];
            if (!ready)
                continue;
            if ((*node)->child)
                children_sorted &= sort(order, (*node)->child);
            else
                nodes_add(order, *node);
            advanced = placed[(*node)->index] = true;
            left--;
        }
    }
    free(placed);
    return !left && children_sorted;
}

static void destroy(CUgraphExec exec)
{
    task_drop(exec->last);
    nodes_clear(&exec->order);
    graph_delete(exec->graph);
    object_delete(&exec->object);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *handle, CUgraph graph, unsigned long long flags)
{
    LOCKED;
    VALID(handle && object_is(graph, OBJECT_GRAPH));
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return not_supported("cuGraphInstantiate for launch from the device");
    CUgraphExec exec = object_new(OBJECT_EXEC, sizeof *exec);
    exec->graph = graph_clone(graph);
    exec->flags = flags;
    if (!sort(&exec->order, exec->graph)) {
        destroy(exec);
        return CUDA_ERROR_INVALID_VALUE;
    }
    *handle = exec;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *exec, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *params)
{
    VALID(params);
    CUresult result = cuGraphInstantiateWithFlags(exec, graph, params->flags);
    params->hErrNode_out = NULL;
    params->result_out = result ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return result;
}

CUresult cuGraphExecDestroy(CUgraphExec exec)
{
    LOCKED;
    VALID(object_is(exec, OBJECT_EXEC));
    destroy(exec);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecGetFlags(CUgraphExec exec, cuuint64_t *flags)
{
    LOCKED;
    VALID(object_is(exec, OBJECT_EXEC));
    return ANSWER(flags, exec->flags);
}

/* The graph is already where it runs. */
CUresult cuGraphUpload(CUgraphExec exec, CUstream stream)
{
    LOCKED;
    VALID(object_is(exec, OBJECT_EXEC));
    return stream_resolve(&stream);
}

/* Gives the number of kernels so far. */
static size_t mark_kernels(CUgraph graph, size_t before)
{
    VEC_EACH (node, &graph->nodes) {
        if ((*node)->child)
            before = mark_kernels((*node)->child, before);
        else if ((*node)->operation.kind == DO_KERNEL)
            (*node)->operation.kernel.mark = mark_of_kernel(before++);
    }
    return before;
}

/* What an earlier launch allocated must have been freed, unless the launch is to do that. */
static CUresult claim_memory(CUgraphExec exec)
{
    bool frees_first = exec->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    VEC_EACH (node, &exec->order) {
        const Operation *operation = &(*node)->operation;
        VALID(operation->kind != DO_ALLOCATE || frees_first || !operation->memory->is_claimed);
    }
    VEC_EACH (node, &exec->order) {
        const Operation *operation = &(*node)->operation;
        if (operation->memory)
            graph_memory_claim(operation->memory, operation->kind == DO_ALLOCATE);
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
    LOCKED;
    VALID(object_is(exec, OBJECT_EXEC));
    TRY(stream_resolve(&stream));
    TRY(stream->context->fault);
    TRY(capture_check(stream));
    TRY(capture_forbid(stream));
    TRY(claim_memory(exec));
    TRY(queue_add(stream, (Operation){0}, exec->last));
    mark_kernels(exec->graph, 0);
    VEC_EACH (node, &exec->order) {
        if (!(*node)->is_disabled)
            TRY(queue_add(stream, operation_clone(&(*node)->operation), NULL));
    }
    task_drop(exec->last);
    exec->last = task_hold(stream->last);
    return CUDA_SUCCESS;
}

/* Changing one node */

static CUresult find(CUgraphExec exec, CUgraphNode *node)
{
    LOCKED;
    VALID(object_is(exec, OBJECT_EXEC) && object_is(*node, OBJECT_NODE));
    *node = graph_find_clone(exec->graph, *node);
    return *node ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *params)
{
    TRY(find(exec, &node));
    return cuGraphKernelNodeSetParams(node, params);
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_MEMCPY3D *params, CUcontext context)
{
    (void)context; /* all contexts share one address space */
    TRY(find(exec, &node));
    return cuGraphMemcpyNodeSetParams(node, params);
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS *params, CUcontext context)
{
    (void)context;
    TRY(find(exec, &node));
    return cuGraphMemsetNodeSetParams(node, params);
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                      const CUDA_HOST_NODE_PARAMS *params)
{
    TRY(find(exec, &node));
    return cuGraphHostNodeSetParams(node, params);
}

static bool can_be_disabled(CUgraphNode node)
{
    return node_is(node, CU_GRAPH_NODE_TYPE_KERNEL) || node_is(node, CU_GRAPH_NODE_TYPE_MEMCPY) ||
           node_is(node, CU_GRAPH_NODE_TYPE_MEMSET);
}

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned is_enabled)
{
    TRY(find(exec, &node));
    LOCKED;
    VALID(can_be_disabled(node));
    node->is_disabled = !is_enabled;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetEnabled(CUgraphExec exec, CUgraphNode node, unsigned *is_enabled)
{
    TRY(find(exec, &node));
    LOCKED;
    VALID(can_be_disabled(node));
    return ANSWER(is_enabled, !node->is_disabled);
}

/* Changing all nodes, which correspond by the order of their creation */

static bool same_dependencies(CUgraphNode a, CUgraphNode b)
{
    bool same = a->after.count == b->after.count;
    VEC_EACH (earlier, &a->after)
        same &= nodes_hold(&b->after, b->graph->nodes.items[(*earlier)->index]);
    return same;
}

static CUgraphExecUpdateResultInfo compare(CUgraph present, CUgraph wanted)
{
    CUgraphExecUpdateResultInfo outcome = {CU_GRAPH_EXEC_UPDATE_SUCCESS};
    if (present->nodes.count != wanted->nodes.count)
        outcome.result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    for (size_t i = 0; !outcome.result && i < present->nodes.count; i++) {
        CUgraphNode old = present->nodes.items[i], node = wanted->nodes.items[i];
        if (node_type(old) != node_type(node))
            outcome =
                (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, node};
        else if (!same_dependencies(old, node))
            outcome =
                (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, node};
        else if (old->child)
            outcome = compare(old->child, node->child);
    }
    return outcome;
}

static void take_parameters(CUgraph present, CUgraph wanted)
{
    VEC_EACH (node, &present->nodes) {
        CUgraphNode source = wanted->nodes.items[(*node)->index];
        node_replace(*node, operation_clone(&source->operation));
        if (source->child)
            take_parameters((*node)->child, source->child);
    }
}

CUresult cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *outcome)
{
    LOCKED;
    VALID(outcome && object_is(exec, OBJECT_EXEC) && object_is(graph, OBJECT_GRAPH));
    *outcome = compare(exec->graph, graph);
    REQUIRE(!outcome->result, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    take_parameters(exec->graph, graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraph graph)
{
    TRY(find(exec, &node));
    LOCKED;
    VALID(node_is(node, CU_GRAPH_NODE_TYPE_GRAPH) && object_is(graph, OBJECT_GRAPH));
    VALID(!compare(node->child, graph).result);
    take_parameters(node->child, graph);
    return CUDA_SUCCESS;
}
