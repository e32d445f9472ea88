#include "agent/graph/survey.h"

#include "agent/graph/branches.h"
#include "agent/handles.h"
#include "agent/session.h"

#include <stdlib.h>

typedef struct {
    unsigned count;
    CUgraph graphs[];
} Bodies;

void graph_note_bodies(CUgraphNode node, const CUgraph *graphs, unsigned count)
{
    HandleKey key = {HANDLE_BODIES, node, NULL};
    free(handle_take(key));
    Bodies *bodies = malloc(sizeof *bodies + count * sizeof(CUgraph));
    if (!bodies)
        return;
    bodies->count = count;
    memcpy(bodies->graphs, graphs, count * sizeof(CUgraph));
    if (!handle_set(key, bodies, NULL, NULL))
        free(bodies);
}

/* False for a node of another type. */
static bool read_memory_node(Job *job, MemoryNode *memory)
{
    CUgraphNode node = memory->found.node;
    if (memory->type == CU_GRAPH_NODE_TYPE_MEMCPY) {
        CUDA_MEMCPY3D copy;
        CHECK(job, cuGraphMemcpyNodeGetParams, node, &copy);
        memory->transfer = transfer_of_copy(&copy);
    } else if (memory->type == CU_GRAPH_NODE_TYPE_MEMSET) {
        CUDA_MEMSET_NODE_PARAMS fill;
        CHECK(job, cuGraphMemsetNodeGetParams, node, &fill);
        memory->transfer = transfer_of_fill(&fill);
    } else if (memory->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
        CUDA_MEM_ALLOC_NODE_PARAMS allocation;
        CHECK(job, cuGraphMemAllocNodeGetParams, node, &allocation);
        memory->transfer = (Transfer){.to.start = allocation.dptr, .width = allocation.bytesize};
    } else if (memory->type == CU_GRAPH_NODE_TYPE_MEM_FREE) {
        CUdeviceptr address;
        CHECK(job, cuGraphMemFreeNodeGetParams, node, &address);
        memory->transfer.to.start = address;
    } else {
        return false;
    }
    return true;
}

/* A captured allocation may be followed by the tool's own fill. */
static bool absorb_fill(Survey *survey, const MemoryNode *next)
{
    MemoryNode *last =
        survey->memory.count ? &survey->memory.items[survey->memory.count - 1] : NULL;
    if (!last || last->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC || last->is_filled ||
        !next->transfer.is_fill || next->transfer.to.start != last->transfer.to.start ||
        !session_tool()->is_own_fill || !session_tool()->is_own_fill(&next->transfer))
        return false;
    return last->is_filled = true;
}

static void survey_graph(Job *job, Survey *survey, CUgraph graph, CUgraphNode child);

static void survey_node(Job *job, Survey *survey, CUgraphNode node, CUgraphNode child)
{
    CUgraphNodeType type;
    CHECK(job, cuGraphNodeGetType, node, &type);
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        *VEC_ADD(job, &survey->kernels) = (FoundNode){node, child};
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
        CUgraph inner;
        CHECK(job, cuGraphChildGraphNodeGetGraph, node, &inner);
        survey_graph(job, survey, inner, child ? child : node);
    } else if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        const Bodies *bodies = handle_find((HandleKey){HANDLE_BODIES, node, NULL});
        survey->has_hidden_part |= !bodies;
        for (unsigned i = 0; bodies && i < bodies->count; i++)
            survey_graph(job, survey, bodies->graphs[i], child ? child : node);
    } else {
        MemoryNode memory = {{node, child}, type, survey->kernels.count};
        if (!read_memory_node(job, &memory))
            survey->has_unknown_order |= type != CU_GRAPH_NODE_TYPE_EMPTY;
        else if (!absorb_fill(survey, &memory))
            *VEC_ADD(job, &survey->memory) = memory;
    }
}

static void survey_graph(Job *job, Survey *survey, CUgraph graph, CUgraphNode child)
{
    size_t count = 0;
    CHECK(job, cuGraphGetNodes, graph, NULL, &count);
    CUgraphNode *nodes = NEW(job, CUgraphNode, count);
    if (count)
        CHECK(job, cuGraphGetNodes, graph, nodes, &count);
    for (size_t i = 0; i < count; i++)
        survey_node(job, survey, nodes[i], child);
}

Survey graph_survey(Job *job, CUgraph graph)
{
    Survey survey = {0};
    survey_graph(job, &survey, graph, NULL);
    if (!session_tool()->ordered || session_observes())
        return survey;
    Branches branches = branches_of(job, graph);
    VEC_EACH (kernel, &survey.kernels)
        kernel->order = branches_find(job, &branches, kernel->child ? kernel->child : kernel->node);
    VEC_EACH (memory, &survey.memory) {
        FoundNode *found = &memory->found;
        found->order = branches_find(job, &branches, found->child ? found->child : found->node);
    }
    return survey;
}
