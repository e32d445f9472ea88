/* Each kind of node: adding one, and its parameters. */
#include "cpu/driver/memory/graph_memory.h"
#include "cpu/driver/modules.h"
#include "cpu/driver/work/graph.h"

static CUresult check_place(const CUgraphNode *handle, CUgraph graph, const CUgraphNode *after,
                            size_t count)
{
    VALID(handle && object_is(graph, OBJECT_GRAPH) && (after || !count));
    for (size_t i = 0; i < count; i++)
        VALID(object_is(after[i], OBJECT_NODE) && after[i]->graph == graph);
    return CUDA_SUCCESS;
}

static CUresult add(CUgraphNode *handle, CUgraph graph, const CUgraphNode *after, size_t count,
                    Operation operation)
{
    CUresult result = check_place(handle, graph, after, count);
    if (result)
        operation_release(&operation);
    else
        *handle = graph_add(graph, operation, &(Nodes){(CUgraphNode *)after, count});
    return result;
}

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                             size_t count)
{
    LOCKED;
    return add(node, graph, after, count, (Operation){0});
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                  size_t count, CUgraph child)
{
    LOCKED;
    VALID(object_is(child, OBJECT_GRAPH) && child != graph);
    REQUIRE(!graph_has_memory_nodes(child), CUDA_ERROR_NOT_SUPPORTED);
    TRY(check_place(node, graph, after, count));
    CUgraph clone = graph_clone(child);
    clone->is_borrowed = true;
    *node = graph_add(graph, (Operation){0}, &(Nodes){(CUgraphNode *)after, count});
    (*node)->child = clone;
    return CUDA_SUCCESS;
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *graph)
{
    LOCKED;
    VALID(node_is(node, CU_GRAPH_NODE_TYPE_GRAPH));
    return ANSWER(graph, node->child);
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *params)
{
    LOCKED;
    Operation operation;
    TRY(kernel_operation(&operation, params, (LaunchAttributes){0}));
    return add(node, graph, after, count, operation);
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *params)
{
    LOCKED;
    VALID(params && node_is(node, CU_GRAPH_NODE_TYPE_KERNEL));
    const KernelCall *call = &node->operation.kernel;
    REQUIRE(kernel_call_is_loaded(call), CUDA_ERROR_INVALID_HANDLE);
    const Kernel *kernel = call->function->code->kernel;
    if (!node->pointers) {
        node->pointers = record_new(kernel->parameters.count * sizeof(void *));
        for (size_t i = 0; i < kernel->parameters.count; i++)
            node->pointers[i] = node->operation.data + kernel->parameters.items[i].offset;
    }
    *params = (CUDA_KERNEL_NODE_PARAMS){call->function, call->grid[0],
                                        call->grid[1],  call->grid[2],
                                        call->block[0], call->block[1],
                                        call->block[2], call->dynamic_shared,
                                        node->pointers, .ctx = call->function->module->context};
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *params)
{
    LOCKED;
    VALID(node_is(node, CU_GRAPH_NODE_TYPE_KERNEL));
    Operation operation;
    TRY(kernel_operation(&operation, params, node->operation.kernel.attributes));
    node_replace(node, operation);
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue *value)
{
    LOCKED;
    VALID(value && node_is(node, CU_GRAPH_NODE_TYPE_KERNEL));
    memset(value, 0, sizeof *value);
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        value->cooperative = node->operation.kernel.attributes.cooperative;
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        memcpy(&value->clusterDim, node->operation.kernel.attributes.cluster,
               sizeof value->clusterDim);
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue *value)
{
    LOCKED;
    VALID(value && node_is(node, CU_GRAPH_NODE_TYPE_KERNEL));
    return launch_attribute_apply(id, value, &node->operation.kernel.attributes);
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_MEMCPY3D *params, CUcontext context)
{
    LOCKED;
    Operation operation;
    TRY(context_resolve(&context));
    TRY(copy_operation(&operation, params));
    return add(node, graph, after, count, operation);
}

CUresult cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS *params,
                              CUcontext context)
{
    LOCKED;
    Operation operation;
    TRY(context_resolve(&context));
    TRY(fill_operation(&operation, params));
    return add(node, graph, after, count, operation);
}

CUresult cuGraphAddHostNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                            size_t count, const CUDA_HOST_NODE_PARAMS *params)
{
    LOCKED;
    Operation operation;
    TRY(host_operation(&operation, params));
    return add(node, graph, after, count, operation);
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *params)
{
    LOCKED;
    Operation operation;
    TRY(allocate_operation(&operation, params));
    return add(node, graph, after, count, operation);
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *params)
{
    LOCKED;
    VALID(node_is(node, CU_GRAPH_NODE_TYPE_MEM_ALLOC));
    return ANSWER(params, node->operation.memory->params);
}

CUresult cuGraphAddMemFreeNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                               size_t count, CUdeviceptr address)
{
    LOCKED;
    Operation operation;
    TRY(give_back_operation(&operation, address));
    return add(node, graph, after, count, operation);
}

CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr *address)
{
    LOCKED;
    VALID(node_is(node, CU_GRAPH_NODE_TYPE_MEM_FREE));
    return ANSWER(address, node->operation.memory->params.dptr);
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define ACCESSORS(Name, type, Params, member)                                                      \
    CUresult cuGraph##Name##NodeGetParams(CUgraphNode node, Params *params)                        \
    {                                                                                              \
        LOCKED;                                                                                    \
        VALID(node_is(node, type));                                                                \
        return ANSWER(params, node->operation.member);                                             \
    }                                                                                              \
    CUresult cuGraph##Name##NodeSetParams(CUgraphNode node, const Params *params)                  \
    {                                                                                              \
        LOCKED;                                                                                    \
        VALID(node_is(node, type));                                                                \
        Operation operation;                                                                       \
        TRY(member##_operation(&operation, params));                                               \
        node_replace(node, operation);                                                             \
        return CUDA_SUCCESS;                                                                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

ACCESSORS(Memcpy, CU_GRAPH_NODE_TYPE_MEMCPY, CUDA_MEMCPY3D, copy)
ACCESSORS(Memset, CU_GRAPH_NODE_TYPE_MEMSET, CUDA_MEMSET_NODE_PARAMS, fill)
ACCESSORS(Host, CU_GRAPH_NODE_TYPE_HOST, CUDA_HOST_NODE_PARAMS, host)
