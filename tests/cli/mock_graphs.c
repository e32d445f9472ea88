/* The mock driver's graphs, which hold only kernels and run them in order. */
#include "base/job.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>

/* The signatures are the driver's. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

enum {
    MOST_NODES = 4,
    MOST_PARAMETERS = 8
};

struct CUgraphNode_st {
    size_t index;
    CUDA_KERNEL_NODE_PARAMS params;
    void *pointers[MOST_PARAMETERS];
    uint64_t values[MOST_PARAMETERS][32];
};

struct CUgraph_st {
    size_t count;
    struct CUgraphNode_st nodes[MOST_NODES];
};

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags)
{
    *phGraph = calloc(1, sizeof **phGraph);
    return *phGraph ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    free(hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode hNode, const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    size_t offset, size;
    for (size_t i = 0; !cuFuncGetParamInfo(nodeParams->func, i, &offset, &size); i++)
        hNode->pointers[i] = memmove(hNode->values[i], nodeParams->kernelParams[i], size);
    hNode->params = *nodeParams;
    hNode->params.kernelParams = hNode->pointers;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode hNode, CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    *nodeParams = hNode->params;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    *phGraphNode = &hGraph->nodes[hGraph->count];
    (*phGraphNode)->index = hGraph->count++;
    return cuGraphKernelNodeSetParams(*phGraphNode, nodeParams);
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes)
{
    *numNodes = hGraph->count;
    for (size_t i = 0; nodes && i < hGraph->count; i++)
        nodes[i] = &hGraph->nodes[i];
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type)
{
    *type = CU_GRAPH_NODE_TYPE_KERNEL;
    return CUDA_SUCCESS;
}

/* An executable graph is a copy. */
CUresult cuGraphExecUpdate(CUgraphExec hGraphExec, CUgraph hGraph,
                           CUgraphExecUpdateResultInfo *resultInfo)
{
    CUgraph copy = (CUgraph)hGraphExec;
    copy->count = 0;
    for (size_t i = 0; i < hGraph->count; i++)
        cuGraphAddKernelNode(&(CUgraphNode){NULL}, copy, NULL, 0, &hGraph->nodes[i].params);
    return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *phGraphClone, CUgraph originalGraph)
{
    CUresult result = cuGraphCreate(phGraphClone, 0);
    return result ? result : cuGraphExecUpdate((CUgraphExec)*phGraphClone, originalGraph, NULL);
}

CUresult cuGraphInstantiate(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags)
{
    CUgraph copy;
    CUresult result = cuGraphClone(&copy, hGraph);
    *phGraphExec = (CUgraphExec)copy;
    return result;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    return cuGraphDestroy((CUgraph)hGraphExec);
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    return cuGraphKernelNodeSetParams(&((CUgraph)hGraphExec)->nodes[hNode->index], nodeParams);
}

CUresult cuGraphDestroyNode(CUgraphNode hNode)
{
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    CUgraph graph = (CUgraph)hGraphExec;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < graph->count; i++) {
        const CUDA_KERNEL_NODE_PARAMS *p = &graph->nodes[i].params;
        result = cuLaunchKernel(p->func, p->gridDimX, p->gridDimY, p->gridDimZ, p->blockDimX,
                                p->blockDimY, p->blockDimZ, 0, hStream, p->kernelParams, NULL);
    }
    return result;
}
/* NOLINTEND(misc-unused-parameters) */
