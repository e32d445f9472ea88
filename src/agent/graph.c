#include "agent/graph.h"

#include "agent/arguments.h"
#include "agent/handles.h"
#include "agent/place.h"
#include "agent/session.h"
#include "agent/tally.h"

#include <stdlib.h>

typedef struct {
    CUgraphNode node;  /* in the graph that was instantiated */
    CUgraphNode child; /* the top-level node that it lies in, or null */
    bool needs_residency;
    Profile *profile;
    Buffer parameters;
    HostPlace place;
    Failure failure; /* why it does not run a twin */
    ConstantCopies constants;
} KernelNode;

typedef VEC(CUdeviceptr) Addresses;

typedef struct {
    Job job;
    CUgraphExec exec;
    VEC(KernelNode) kernels; /* a kernel's place here is its number within a replay */
    VEC(ContextEntry *) contexts;
    Addresses written;
    CUdeviceptr base; /* its LaunchBase */
    uint64_t replays;
    Failure hidden; /* why some of its kernels may be missing above */
} CheckedGraph;

typedef struct {
    unsigned count;
    CUgraph graphs[];
} Bodies;

static HandleKey key_of(CUgraphExec exec)
{
    return (HandleKey){HANDLE_GRAPH, exec, NULL};
}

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

/* What a graph holds */

typedef struct {
    CUgraphNode node, child;
} Found;

typedef struct {
    VEC(Found) kernels;
    Addresses written; /* where its copies and fills start */
    bool has_hidden_part;
} Survey;

static void survey_graph(Job *job, Survey *survey, CUgraph graph, CUgraphNode child);

static void survey_node(Job *job, Survey *survey, CUgraphNode node, CUgraphNode child)
{
    CUgraphNodeType type;
    CHECK(job, cuGraphNodeGetType, node, &type);
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        *VEC_ADD(job, &survey->kernels) = (Found){node, child};
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
        CUgraph inner;
        CHECK(job, cuGraphChildGraphNodeGetGraph, node, &inner);
        survey_graph(job, survey, inner, child ? child : node);
    } else if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        const Bodies *bodies = handle_find((HandleKey){HANDLE_BODIES, node, NULL});
        survey->has_hidden_part |= !bodies;
        for (unsigned i = 0; bodies && i < bodies->count; i++)
            survey_graph(job, survey, bodies->graphs[i], child ? child : node);
    } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
        CUDA_MEMCPY3D copy;
        CHECK(job, cuGraphMemcpyNodeGetParams, node, &copy);
        *VEC_ADD(job, &survey->written) = copy.dstDevice + copy.dstXInBytes;
    } else if (type == CU_GRAPH_NODE_TYPE_MEMSET) {
        CUDA_MEMSET_NODE_PARAMS fill;
        CHECK(job, cuGraphMemsetNodeGetParams, node, &fill);
        *VEC_ADD(job, &survey->written) = fill.dst;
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

/* Putting in a twin */

static void attach_context(CheckedGraph *checked, Context *context)
{
    VEC_EACH (known, &checked->contexts) {
        if (*known == context->entry)
            return;
    }
    *VEC_ADD(&checked->job, &checked->contexts) = context->entry;
    if (checked->base)
        return;
    size_t slot = 1 + atomic_fetch_add(&context->graphs, 1) % (GRAPH_BASES - 1);
    checked->base =
        context->device_window + offsetof(DeviceWindow, bases) + slot * sizeof(LaunchBase);
}

/* A twin's constants are copied once, before the replay, so the graph itself must not set them. */
static bool sets_constants(const CheckedGraph *checked, const Variant *variant)
{
    VEC_EACH (copy, &variant->constants) {
        VEC_EACH (address, &checked->written) {
            if (*address - copy->from < copy->size)
                return true;
        }
    }
    return false;
}

static Twin *twin_of_node(const CUDA_KERNEL_NODE_PARAMS *params)
{
    CUcontext handle = params->ctx;
    if (!handle && driver.cuCtxGetCurrent(&handle))
        return NULL;
    Context *context = context_get(handle);
    return context ? twin_find(params->kern ? (CUfunction)params->kern : params->func, context)
                   : NULL;
}

typedef enum {
    INTO_EXEC,
    INTO_COPY,    /* the node is that of the agent's copy of a graph */
    INTO_NOTHING, /* the original runs */
} Destination;

typedef struct {
    CheckedGraph *checked;
    KernelNode *kernel;
    Destination destination;
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS params;
} Patch;

static void put_twin(Job *job, void *argument)
{
    const Patch *patch = argument;
    CheckedGraph *checked = patch->checked;
    KernelNode *kernel = patch->kernel;
    CUDA_KERNEL_NODE_PARAMS params = patch->params;
    Twin *twin = twin_of_node(&params);
    kernel->profile =
        twin ? twin->profile
             : profile_of(image_kernel_entry(image_of(NULL), "(a graph's kernel)"), NULL);
    kernel->parameters.count = 0;
    if (!twin)
        fail(job, REASON_GRAPH, "the driver does not name the node's kernel");
    buffer_append(job, &kernel->parameters, NULL, twin->profile->parameter_size);
    arguments_pack(kernel->parameters.items, twin->profile, params.kernelParams, params.extra);
    if (patch->destination == INTO_NOTHING)
        fail(job, REASON_GRAPH, "its graph was updated from one that cannot hold twins");
    Failure failure;
    LaunchShape shape = {(uint64_t)params.gridDimX * params.gridDimY * params.gridDimZ,
                         params.blockDimX * params.blockDimY * params.blockDimZ,
                         kernel->needs_residency};
    const Variant *variant = twin_variant(twin, shape, &failure);
    if (!variant)
        fail_with(job, &failure);
    if (sets_constants(checked, variant))
        fail(job, REASON_GRAPH, "its graph sets constants that it reads");
    attach_context(checked, twin->context);
    VEC_EACH (copy, &variant->constants)
        *VEC_ADD(job, &kernel->constants) = *copy;

    Arguments arguments;
    if (!arguments_make(&arguments, twin, variant, params.kernelParams, params.extra))
        fail(job, REASON_GRAPH, "the node's arguments cannot be read");
    arguments.parameter.base = checked->base;
    arguments.parameter.launch = (uint64_t)(kernel - checked->kernels.items) + 1;
    params.func = variant->function;
    params.kern = NULL;
    params.kernelParams = arguments.pointers;
    params.extra = NULL;
    CUresult result =
        patch->destination == INTO_EXEC
            ? driver.cuGraphExecKernelNodeSetParams(checked->exec, patch->node, &params)
            : driver.cuGraphKernelNodeSetParams(patch->node, &params);
    arguments_release(&arguments);
    if (result)
        fail(job, REASON_GRAPH, "putting its twin into the graph gave %s", driver_error(result));
}

static void patch_kernel(Patch patch)
{
    Job *job = &patch.checked->job;
    patch.kernel->constants.count = 0;
    patch.kernel->failure = job_try(job, put_twin, &patch) ? (Failure){0} : job->failure;
}

static bool needs_residency(CUgraphNode node)
{
    CUkernelNodeAttrValue cooperative = {0}, cluster = {0};
    driver.cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &cooperative);
    driver.cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &cluster);
    return cooperative.cooperative || cluster.clusterDim.x;
}

typedef struct {
    CheckedGraph *checked;
    CUgraph graph;
    CUgraphNode child; /* the node that `graph` stands for, or null for the whole */
    Destination destination;
    Survey survey;
} Task;

/* An update has the shape of what it replaces, so kernels correspond by their order. */
static void patch_surveyed(Job *job, void *argument)
{
    const Task *task = argument;
    CheckedGraph *checked = task->checked;
    if (task->destination == INTO_EXEC) {
        VEC_EACH (found, &task->survey.kernels)
            *VEC_ADD(job, &checked->kernels) = (KernelNode){
                .node = found->node, .child = found->child, .place = place_of_node(found->node)};
    }
    if (!task->child)
        checked->written.count = 0;
    VEC_EACH (address, &task->survey.written)
        *VEC_ADD(job, &checked->written) = *address;
    size_t next = 0;
    VEC_EACH (kernel, &checked->kernels) {
        if ((task->child && kernel->child != task->child) || next == task->survey.kernels.count)
            continue;
        Patch patch = {
            checked, kernel, task->destination, task->survey.kernels.items[next++].node, {0}};
        driver.cuGraphKernelNodeGetParams(patch.node, &patch.params);
        kernel->needs_residency = needs_residency(patch.node);
        patch_kernel(patch);
    }
    if (task->survey.has_hidden_part || next < task->survey.kernels.count)
        fail(job, REASON_GRAPH, "the driver does not show all of the graph's kernels");
}

static void survey_task(Job *job, void *argument)
{
    Task *task = argument;
    survey_graph(job, &task->survey, task->graph, NULL);
}

static void patch_graph(Task task)
{
    CheckedGraph *checked = task.checked;
    Job scratch = {0};
    if (!job_try(&scratch, survey_task, &task))
        checked->hidden = scratch.failure;
    else if (!job_try(&checked->job, patch_surveyed, &task))
        checked->hidden = checked->job.failure;
    job_release(&scratch);
}

void graph_adopt(CUgraphExec exec, CUgraph graph)
{
    if (!session_active())
        return;
    graph_forget(exec);
    CheckedGraph *checked = calloc(1, sizeof *checked);
    if (!checked || !handle_set(key_of(exec), checked, NULL, NULL)) {
        free(checked);
        session_note_overflow();
        return;
    }
    checked->exec = exec;
    patch_graph((Task){.checked = checked, .graph = graph, .destination = INTO_EXEC});
}

void graph_forget(CUgraphExec exec)
{
    CheckedGraph *checked = handle_take(key_of(exec));
    if (checked)
        job_release(&checked->job);
    free(checked);
}

CUresult graph_update(CUgraphExec exec, CUgraphNode child, CUgraph graph, GraphUpdate update,
                      void *argument)
{
    CheckedGraph *checked = handle_find(key_of(exec));
    if (!checked)
        return update(graph, argument);
    /* An update that fails leaves the executable graph as it was, and so must this. */
    size_t size = checked->kernels.count * sizeof(KernelNode);
    KernelNode *before = malloc(MAX(size, 1));
    CUgraph copy;
    if (before && size && !driver.cuGraphClone(&copy, graph)) {
        memcpy(before, checked->kernels.items, size);
        VEC_EACH (kernel, &checked->kernels) {
            if (kernel->constants.count && (!child || kernel->child == child))
                kernel->constants = (ConstantCopies){0};
        }
        patch_graph((Task){checked, copy, child, INTO_COPY, .survey = {{0}}});
        CUresult result = update(copy, argument);
        driver.cuGraphDestroy(copy);
        if (result == CUDA_SUCCESS) {
            free(before);
            return result;
        }
        memcpy(checked->kernels.items, before, size);
    }
    free(before);
    CUresult result = update(graph, argument);
    if (result == CUDA_SUCCESS)
        patch_graph((Task){checked, graph, child, INTO_NOTHING, .survey = {{0}}});
    return result;
}

void graph_set_kernel(CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *params)
{
    CheckedGraph *checked = handle_find(key_of(exec));
    if (!checked)
        return;
    VEC_EACH (kernel, &checked->kernels) {
        if (kernel->node == node) {
            patch_kernel((Patch){checked, kernel, INTO_EXEC, node, *params});
            return;
        }
    }
    checked->hidden = (Failure){REASON_GRAPH, "a node that the agent does not know was changed"};
}

/* Replays */

static CUresult prepare_replay(const CheckedGraph *checked, LaunchBase base, CUstream stream)
{
    if (checked->base) {
        driver.cuStreamWriteValue64(stream, checked->base + offsetof(LaunchBase, launches_before),
                                    base.launches_before, 0);
        driver.cuStreamWriteValue64(stream, checked->base + offsetof(LaunchBase, replay),
                                    base.replay, 0);
    }
    VEC_EACH (context, &checked->contexts)
        context_note_launch(*context);
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < checked->kernels.count; i++)
        result = copy_constants(&checked->kernels.items[i].constants, stream);
    return result;
}

CUresult graph_launch(CUgraphExec exec, CUstream stream, CUresult (*launch)(CUgraphExec, CUstream))
{
    CheckedGraph *checked = handle_find(key_of(exec));
    if (!checked || !session_active())
        return launch(exec, stream);
    LaunchBase base = {session_count_launches(checked->kernels.count), checked->replays + 1};
    CUresult result = prepare_replay(checked, base, stream);
    if (!result)
        result = launch(exec, stream);
    if (result)
        return result;
    checked->replays++;
    VEC_EACH (kernel, &checked->kernels)
        tally_launch(&(LaunchRecord){kernel->profile, ++base.launches_before,
                                     kernel->failure.reason ? LAUNCH_UNCHECKED : LAUNCH_CHECKED,
                                     &kernel->failure, buffer_bytes(&kernel->parameters)},
                     &kernel->place);
    if (checked->hidden.reason)
        kernel_count_launch(image_kernel_entry(image_of(NULL), "(part of a graph)"),
                            LAUNCH_UNCHECKED, &checked->hidden);
    return result;
}
