/* The driver's graph calls, in each of their versions. */
#include "agent/graph/graph.h"

#include "agent/graph/survey.h"

static CUresult instantiated(CUresult result, CUgraphExec *exec, CUgraph graph)
{
    if (result == CUDA_SUCCESS)
        graph_adopt(*exec, graph);
    return result;
}

/* A graph that is launched from the device runs what was last uploaded. */
static CUresult uploaded(CUresult result, CUgraphExec *exec,
                         const CUDA_GRAPH_INSTANTIATE_PARAMS *params, CUstream (*meant)(CUstream))
{
    if (result == CUDA_SUCCESS && params->flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD)
        driver.cuGraphUpload(*exec, meant(params->hUploadStream));
    return result;
}

HOOK(cuGraphInstantiate, CUgraphExec *exec, CUgraph graph, CUgraphNode *node, char *log,
     size_t size)
{
    return instantiated(real_cuGraphInstantiate(exec, graph, node, log, size), exec, graph);
}

HOOK(cuGraphInstantiate_v2, CUgraphExec *exec, CUgraph graph, CUgraphNode *node, char *log,
     size_t size)
{
    return instantiated(real_cuGraphInstantiate_v2(exec, graph, node, log, size), exec, graph);
}

HOOK(cuGraphInstantiateWithFlags, CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
    return instantiated(real_cuGraphInstantiateWithFlags(exec, graph, flags), exec, graph);
}

#define STREAM_HOOKS(suffix, meant)                                                                \
    HOOK(cuGraphInstantiateWithParams##suffix, CUgraphExec *exec, CUgraph graph,                   \
         CUDA_GRAPH_INSTANTIATE_PARAMS *params)                                                    \
    {                                                                                              \
        CUresult result = real_cuGraphInstantiateWithParams##suffix(exec, graph, params);          \
        return uploaded(instantiated(result, exec, graph), exec, params, meant);                   \
    }                                                                                              \
    HOOK(cuGraphLaunch##suffix, CUgraphExec exec, CUstream stream)                                 \
    {                                                                                              \
        return graph_launch(exec, meant(stream), real_cuGraphLaunch##suffix);                      \
    }

STREAM_HOOKS(, legacy_stream)
STREAM_HOOKS(_ptsz, per_thread_stream)

HOOK(cuGraphExecDestroy, CUgraphExec exec)
{
    graph_forget(exec);
    return real_cuGraphExecDestroy(exec);
}

typedef struct {
    CUgraphExec exec;
    CUgraphNode node;
    void *first, *second; /* what the call says about a failure */
} Update;

static CUresult update_first_version(CUgraph graph, void *argument);
static CUresult update_whole(CUgraph graph, void *argument);
static CUresult update_child(CUgraph graph, void *argument);

HOOK(cuGraphExecUpdate, CUgraphExec exec, CUgraph graph, CUgraphNode *node,
     CUgraphExecUpdateResult *outcome)
{
    return graph_update(exec, NULL, graph, update_first_version,
                        &(Update){exec, NULL, node, outcome});
}

HOOK(cuGraphExecUpdate_v2, CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *outcome)
{
    return graph_update(exec, NULL, graph, update_whole, &(Update){exec, NULL, outcome, NULL});
}

HOOK(cuGraphExecChildGraphNodeSetParams, CUgraphExec exec, CUgraphNode node, CUgraph graph)
{
    return graph_update(exec, node, graph, update_child, &(Update){exec, node, NULL, NULL});
}

static CUresult update_first_version(CUgraph graph, void *argument)
{
    const Update *update = argument;
    return real_cuGraphExecUpdate(update->exec, graph, update->first, update->second);
}

static CUresult update_whole(CUgraph graph, void *argument)
{
    const Update *update = argument;
    return real_cuGraphExecUpdate_v2(update->exec, graph, update->first);
}

static CUresult update_child(CUgraph graph, void *argument)
{
    const Update *update = argument;
    return real_cuGraphExecChildGraphNodeSetParams(update->exec, update->node, graph);
}

/* Each version of a kernel node's parameters starts with the one before it. */
static CUresult kernel_set(CUresult result, CUgraphExec exec, CUgraphNode node, const void *given,
                           size_t size)
{
    CUDA_KERNEL_NODE_PARAMS params = {0};
    if (result != CUDA_SUCCESS)
        return result;
    memcpy(&params, given, size);
    if (params.func) { /* the driver then ignores these, so they may hold anything */
        params.kern = NULL;
        params.ctx = NULL;
    }
    graph_set_kernel(exec, node, &params);
    return result;
}

HOOK(cuGraphExecKernelNodeSetParams, CUgraphExec exec, CUgraphNode node,
     const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
    return kernel_set(real_cuGraphExecKernelNodeSetParams(exec, node, params), exec, node, params,
                      sizeof *params);
}

HOOK(cuGraphExecKernelNodeSetParams_v2, CUgraphExec exec, CUgraphNode node,
     const CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    return kernel_set(real_cuGraphExecKernelNodeSetParams_v2(exec, node, params), exec, node,
                      params, sizeof *params);
}

HOOK(cuGraphExecMemcpyNodeSetParams, CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D *copy,
     CUcontext context)
{
    CUresult result = real_cuGraphExecMemcpyNodeSetParams(exec, node, copy, context);
    if (!result)
        graph_set_transfer(exec, node, transfer_of_copy(copy));
    return result;
}

HOOK(cuGraphExecMemsetNodeSetParams, CUgraphExec exec, CUgraphNode node,
     const CUDA_MEMSET_NODE_PARAMS *fill, CUcontext context)
{
    CUresult result = real_cuGraphExecMemsetNodeSetParams(exec, node, fill, context);
    if (!result)
        graph_set_transfer(exec, node, transfer_of_fill(fill));
    return result;
}

HOOK(cuGraphExecNodeSetParams, CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *params)
{
    if (params && params->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return hook_cuGraphExecChildGraphNodeSetParams(exec, node, params->graph.graph);
    CUresult result = real_cuGraphExecNodeSetParams(exec, node, params);
    if (result || !params)
        return result;
    if (params->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        graph_set_transfer(exec, node, transfer_of_copy(&params->memcpy.copyParams));
    if (params->type == CU_GRAPH_NODE_TYPE_MEMSET) {
        CUDA_MEMSET_NODE_PARAMS fill;
        graph_set_transfer(exec, node,
                           transfer_of_fill(memcpy(&fill, &params->memset, sizeof fill)));
    }
    if (params->type != CU_GRAPH_NODE_TYPE_KERNEL)
        return result;
    return kernel_set(result, exec, node, &params->kernel, sizeof(CUDA_KERNEL_NODE_PARAMS));
}

HOOK(cuGraphNodeSetEnabled, CUgraphExec exec, CUgraphNode node, unsigned is_enabled)
{
    CUresult result = real_cuGraphNodeSetEnabled(exec, node, is_enabled);
    if (!result)
        graph_set_enabled(exec, node, is_enabled);
    return result;
}

static CUresult added(CUresult result, const CUgraphNode *node, const CUgraphNodeParams *params)
{
    if (result == CUDA_SUCCESS && params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        graph_note_bodies(*node, params->conditional.phGraph_out, params->conditional.size);
    return result;
}

HOOK(cuGraphAddNode, CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
     CUgraphNodeParams *params)
{
    return added(real_cuGraphAddNode(node, graph, after, count, params), node, params);
}

HOOK(cuGraphAddNode_v2, CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
     const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *params)
{
    return added(real_cuGraphAddNode_v2(node, graph, after, edges, count, params), node, params);
}

HOOK(cuGraphAddNode_v3, CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
     const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *params)
{
    return added(real_cuGraphAddNode_v3(node, graph, after, edges, count, params), node, params);
}
