/* Graphs and their nodes. */
#include "cudart/copy.h"
#include "cudart/registry.h"

#define SAME_LAYOUT(runtime, driver) _Static_assert(sizeof(runtime) == sizeof(driver), #runtime)
SAME_LAYOUT(struct cudaMemsetParams, CUDA_MEMSET_NODE_PARAMS);
SAME_LAYOUT(struct cudaHostNodeParams, CUDA_HOST_NODE_PARAMS);
SAME_LAYOUT(struct cudaMemAllocNodeParams, CUDA_MEM_ALLOC_NODE_PARAMS);
SAME_LAYOUT(cudaGraphEdgeData, CUgraphEdgeData);
SAME_LAYOUT(cudaGraphExecUpdateResultInfo, CUgraphExecUpdateResultInfo);

static cudaError_t describe_kernel(const struct cudaKernelNodeParams *params,
                                   CUDA_KERNEL_NODE_PARAMS *out)
{
    REQUIRE(params, cudaErrorInvalidValue);
    dim3 grid = params->gridDim, block = params->blockDim;
    *out = (CUDA_KERNEL_NODE_PARAMS){NULL,
                                     grid.x,
                                     grid.y,
                                     grid.z,
                                     block.x,
                                     block.y,
                                     block.z,
                                     params->sharedMemBytes,
                                     params->kernelParams,
                                     params->extra};
    return find_kernel(params->func, &out->func);
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, struct cudaKernelNodeParams *params)
{
    CUDA_KERNEL_NODE_PARAMS kept = {0};
    REQUIRE(params, cudaErrorInvalidValue);
    TRY(IN_CONTEXT(cuGraphKernelNodeGetParams, node, &kept));
    *params = (struct cudaKernelNodeParams){(void *)kernel_host_address(kept.func),
                                            {kept.gridDimX, kept.gridDimY, kept.gridDimZ},
                                            {kept.blockDimX, kept.blockDimY, kept.blockDimZ},
                                            kept.sharedMemBytes,
                                            kept.kernelParams,
                                            kept.extra};
    return cudaSuccess;
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const struct cudaKernelNodeParams *params)
{
    CUDA_KERNEL_NODE_PARAMS described;
    TRY(describe_kernel(params, &described));
    return IN_CONTEXT(cuGraphAddKernelNode, node, graph, after, count, &described);
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaKernelNodeParams *params)
{
    CUDA_KERNEL_NODE_PARAMS described;
    TRY(describe_kernel(params, &described));
    return IN_CONTEXT(cuGraphKernelNodeSetParams, node, &described);
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                             const struct cudaKernelNodeParams *params)
{
    CUDA_KERNEL_NODE_PARAMS described;
    TRY(describe_kernel(params, &described));
    return IN_CONTEXT(cuGraphExecKernelNodeSetParams, exec, node, &described);
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const struct cudaMemcpy3DParms *params)
{
    CUDA_MEMCPY3D described;
    CUcontext context = NULL;
    TRY(IN_CONTEXT(cuCtxGetCurrent, &context));
    TRY(describe_copy(params, &described));
    return IN_CONTEXT(cuGraphAddMemcpyNode, node, graph, after, count, &described, context);
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph,
                                     const cudaGraphNode_t *after, size_t count, void *to,
                                     const void *from, size_t size, enum cudaMemcpyKind kind)
{
    struct cudaMemcpy3DParms copy = copy_of_rows(to, size, from, size, size, 1, kind);
    return cudaGraphAddMemcpyNode(node, graph, after, count, &copy);
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                             const struct cudaMemcpy3DParms *params)
{
    CUDA_MEMCPY3D described;
    CUcontext context = NULL;
    TRY(IN_CONTEXT(cuCtxGetCurrent, &context));
    TRY(describe_copy(params, &described));
    return IN_CONTEXT(cuGraphExecMemcpyNodeSetParams, exec, node, &described, context);
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t exec, cudaGraphNode_t node, void *to,
                                               const void *from, size_t size,
                                               enum cudaMemcpyKind kind)
{
    struct cudaMemcpy3DParms copy = copy_of_rows(to, size, from, size, size, 1, kind);
    return cudaGraphExecMemcpyNodeSetParams(exec, node, &copy);
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const struct cudaMemsetParams *params)
{
    CUcontext context = NULL;
    TRY(IN_CONTEXT(cuCtxGetCurrent, &context));
    return DRIVER(cuGraphAddMemsetNode, node, graph, after, count,
                  (const CUDA_MEMSET_NODE_PARAMS *)params, context);
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                 const cudaGraphNode_t *after, size_t count,
                                 const struct cudaHostNodeParams *params)
{
    return IN_CONTEXT(cuGraphAddHostNode, node, graph, after, count,
                      (const CUDA_HOST_NODE_PARAMS *)params);
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                     const cudaGraphNode_t *after, size_t count,
                                     struct cudaMemAllocNodeParams *params)
{
    return IN_CONTEXT(cuGraphAddMemAllocNode, node, graph, after, count,
                      (CUDA_MEM_ALLOC_NODE_PARAMS *)params);
}

cudaError_t cudaGraphMemAllocNodeGetParams(cudaGraphNode_t node,
                                           struct cudaMemAllocNodeParams *params)
{
    return IN_CONTEXT(cuGraphMemAllocNodeGetParams, node, (CUDA_MEM_ALLOC_NODE_PARAMS *)params);
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                    const cudaGraphNode_t *after, size_t count, void *pointer)
{
    return IN_CONTEXT(cuGraphAddMemFreeNode, node, graph, after, count, device_address(pointer));
}

cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void *pointer)
{
    return IN_CONTEXT(cuGraphMemFreeNodeGetParams, node, pointer);
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                       const cudaGraphNode_t *after, size_t count,
                                       cudaGraph_t child)
{
    return IN_CONTEXT(cuGraphAddChildGraphNode, node, graph, after, count, child);
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                                 cudaGraph_t child)
{
    return IN_CONTEXT(cuGraphExecChildGraphNodeSetParams, exec, node, child);
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                  const cudaGraphNode_t *after, size_t count)
{
    return IN_CONTEXT(cuGraphAddEmptyNode, node, graph, after, count);
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                        const cudaGraphNode_t *after, size_t count,
                                        cudaEvent_t event)
{
    return IN_CONTEXT(cuGraphAddEventRecordNode, node, graph, after, count, event);
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                      const cudaGraphNode_t *after, size_t count, cudaEvent_t event)
{
    return IN_CONTEXT(cuGraphAddEventWaitNode, node, graph, after, count, event);
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                     const cudaGraphNode_t *to, const cudaGraphEdgeData *edges,
                                     size_t count)
{
    return IN_CONTEXT(cuGraphAddDependencies, graph, from, to, (const CUgraphEdgeData *)edges,
                      count);
}

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags)
{
    return IN_CONTEXT(cuGraphCreate, graph, flags);
}

cudaError_t cudaGraphClone(cudaGraph_t *clone, cudaGraph_t graph)
{
    return IN_CONTEXT(cuGraphClone, clone, graph);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    return IN_CONTEXT(cuGraphDestroy, graph);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count)
{
    return IN_CONTEXT(cuGraphGetNodes, graph, nodes, count);
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count)
{
    return IN_CONTEXT(cuGraphGetRootNodes, graph, nodes, count);
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *type)
{
    return IN_CONTEXT(cuGraphNodeGetType, node, (CUgraphNodeType *)type);
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t *graph)
{
    return IN_CONTEXT(cuGraphChildGraphNodeGetGraph, node, graph);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *exec, cudaGraph_t graph, unsigned long long flags)
{
    return cudaGraphInstantiateWithFlags(exec, graph, flags);
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *exec, cudaGraph_t graph,
                                          unsigned long long flags)
{
    return IN_CONTEXT(cuGraphInstantiateWithFlags, exec, graph, flags);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t exec, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo *outcome)
{
    return IN_CONTEXT(cuGraphExecUpdate, exec, graph, (CUgraphExecUpdateResultInfo *)outcome);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t exec, cudaStream_t stream)
{
    return IN_CONTEXT(cuGraphUpload, exec, stream);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t stream)
{
    return IN_CONTEXT(cuGraphLaunch, exec, stream);
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t exec, cudaGraphNode_t node, unsigned is_enabled)
{
    return IN_CONTEXT(cuGraphNodeSetEnabled, exec, node, is_enabled);
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t exec, cudaGraphNode_t node,
                                    unsigned *is_enabled)
{
    return IN_CONTEXT(cuGraphNodeGetEnabled, exec, node, is_enabled);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t exec)
{
    return IN_CONTEXT(cuGraphExecDestroy, exec);
}
