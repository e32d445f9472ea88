#include "agent/graph/graph.h"

#include "agent/graph/state.h"
#include "agent/handles.h"
#include "agent/host/place.h"
#include "agent/session.h"
#include "agent/twin/arguments.h"

#include <stdlib.h>

static HandleKey key_of(CUgraphExec exec)
{
    return (HandleKey){HANDLE_GRAPH, exec, NULL};
}

CheckedGraph *graph_find(CUgraphExec exec)
{
    return handle_find(key_of(exec));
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
    checked->base = context->bases + slot * sizeof(LaunchBase);
}

Twin *graph_twin(const CUDA_KERNEL_NODE_PARAMS *params)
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

/* Keeps what the program asked for, since the node may have to return to it. */
static Twin *describe(Job *job, const Patch *patch)
{
    KernelNode *kernel = patch->kernel;
    Twin *twin = graph_twin(&patch->params);
    kernel->facts = twin ? twin->facts
                         : facts_of(image_kernel_entry(image_of(NULL), "(a graph's kernel)"), NULL);
    kernel->original = patch->params;
    kernel->original.kernelParams = kernel->original.extra = NULL;
    kernel->parameters.count = 0;
    if (!twin)
        fail(job, REASON_GRAPH, "the driver does not name the node's kernel");
    kernel->original.ctx = twin->context->handle;
    buffer_append(job, &kernel->parameters, NULL, twin->facts->parameter_size);
    arguments_pack(kernel->parameters.items, twin->facts, patch->params.kernelParams,
                   patch->params.extra);
    return twin;
}

static void put_twin(Job *job, const Patch *patch, Twin *twin)
{
    CheckedGraph *checked = patch->checked;
    KernelNode *kernel = patch->kernel;
    CUDA_KERNEL_NODE_PARAMS params = patch->params;
    if (session_observes())
        return;
    if (patch->destination == INTO_NOTHING)
        fail(job, REASON_GRAPH, "its graph was updated from one that cannot hold twins");
    Failure failure;
    LaunchShape shape = {params.blockDimX * params.blockDimY * params.blockDimZ,
                         kernel->needs_residency};
    const Variant *variant = twin_variant(twin, shape, &failure);
    if (!variant)
        fail_with(job, &failure);
    if (twin->parameters.count != twin->facts->parameter_count)
        fail(job, REASON_GRAPH, "the driver does not tell its parameters");
    attach_context(checked, twin->context);

    /* Not the node's own: the driver frees those before it copies a longer list over them. */
    void *pointers[kernel->facts->parameter_count + 1];
    arguments_unpack(pointers, kernel->facts, kernel->parameters.items);
    Arguments arguments;
    if (!arguments_make(&arguments, twin, variant, pointers, NULL))
        fail(job, REASON_GRAPH, "the node's arguments cannot be read");
    arguments.parameter.base = checked->base;
    arguments.parameter.launch = (uint64_t)(kernel - checked->kernels.items) + 1;
    /* Whatever needs residency is taken to be in clusters, and keeps its blocks' ids. */
    CUlaunchAttribute clusters = {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value = kernel->cluster};
    CUlaunchConfig config = {
        params.gridDimX,  params.gridDimY,        params.gridDimZ,       params.blockDimX,
        params.blockDimY, params.blockDimZ,       params.sharedMemBytes, NULL,
        &clusters,        kernel->needs_residency};
    kernel->plan = launch_plan(twin, variant, &config, arguments.own);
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

static void follow_program(Job *job, void *argument)
{
    const Patch *patch = argument;
    KernelNode *kernel = patch->kernel;
    bool was_chosen = kernel->is_chosen;
    kernel->is_chosen = true; /* so that a failure here is told */
    Twin *twin = describe(job, patch);
    kernel->is_chosen =
        twin->facts->passes_filters && (was_chosen || kernel->is_fixed || !selection_varies());
    if (kernel->is_chosen)
        put_twin(job, patch, twin);
}

static void take_up_twin(Job *job, void *argument)
{
    const Patch *patch = argument;
    Twin *twin = graph_twin(&patch->params);
    if (!twin || twin->facts != patch->kernel->facts)
        fail(job, REASON_GRAPH, "the driver does not name the node's kernel");
    put_twin(job, patch, twin);
}

static void patch_kernel(void (*change)(Job *, void *), Patch patch)
{
    Job *job = &patch.checked->job;
    patch.kernel->failure = job_try(job, change, &patch) ? (Failure){0} : job->failure;
}

static CUresult put_original(const CheckedGraph *checked, const KernelNode *kernel)
{
    void *pointers[kernel->facts->parameter_count + 1];
    CUDA_KERNEL_NODE_PARAMS params = kernel->original;
    params.kernelParams = arguments_unpack(pointers, kernel->facts, kernel->parameters.items);
    return driver.cuGraphExecKernelNodeSetParams(checked->exec, kernel->found.node, &params);
}

/* Where part of a graph is hidden, what is kept of the rest may be out of date. */
void graph_switch(CheckedGraph *checked, KernelNode *kernel, bool is_chosen)
{
    bool plans_anew = is_chosen && session_samples();
    if ((is_chosen == kernel->is_chosen && !plans_anew) || kernel->is_fixed ||
        checked->hidden.reason || !kernel->facts ||
        kernel->parameters.count != kernel->facts->parameter_size)
        return;
    if (is_chosen)
        patch_kernel(take_up_twin,
                     (Patch){checked, kernel, INTO_EXEC, kernel->found.node, kernel->original});
    else if (!kernel->failure.reason && put_original(checked, kernel))
        return;
    kernel->is_chosen = is_chosen;
}

/* Setting such a node again would undo what kernels have set. */
static bool is_updated_by_device(CUgraphNode node)
{
    CUkernelNodeAttrValue value = {0};
    driver.cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
                                         &value);
    return value.deviceUpdatableKernelNode.deviceUpdatable;
}

static void read_attributes(KernelNode *kernel, CUgraphNode node)
{
    CUkernelNodeAttrValue cooperative = {0}, cluster = {0};
    driver.cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &cooperative);
    driver.cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &cluster);
    kernel->needs_residency = cooperative.cooperative || cluster.clusterDim.x;
    kernel->cluster = cluster;
}

typedef struct {
    CheckedGraph *checked;
    Destination destination;
    CUgraphNode child;   /* the node that `graph` stands for, or null for the whole */
    CUgraph graph, copy; /* the program's, and for INTO_COPY the agent's */
    Survey survey, copy_survey;
} Task;

static void take_shape(Job *job, CheckedGraph *checked, const Survey *survey)
{
    checked->has_unknown_order = survey->has_unknown_order;
    checked->marks = NEW(job, LaunchMark, survey->kernels.count);
    checked->launches = NEW(job, LaunchRecord, survey->kernels.count);
    VEC_EACH (found, &survey->kernels)
        *VEC_ADD(job, &checked->kernels) = (KernelNode){
            .found = *found, .is_fixed = selection_varies() && is_updated_by_device(found->node)};
    VEC_EACH (node, &survey->memory)
        *VEC_ADD(job, &checked->memory) = *node;
}

static bool is_within(FoundNode found, CUgraphNode child)
{
    return !child || found.child == child;
}

/* An update has the shape of what it replaces, so nodes correspond by their order. */
static void patch_surveyed(Job *job, void *argument)
{
    const Task *task = argument;
    CheckedGraph *checked = task->checked;
    const Survey *survey = &task->survey, *patched = task->copy ? &task->copy_survey : survey;
    if (task->destination == INTO_EXEC)
        take_shape(job, checked, survey);
    size_t next = 0;
    VEC_EACH (node, &checked->memory) {
        if (is_within(node->found, task->child) && next < survey->memory.count)
            node->transfer = survey->memory.items[next++].transfer;
    }
    next = 0;
    VEC_EACH (kernel, &checked->kernels) {
        if (!is_within(kernel->found, task->child) ||
            next == MIN(survey->kernels.count, patched->kernels.count))
            continue;
        kernel->place = place_of_node(survey->kernels.items[next].node);
        Patch patch = {checked, kernel, task->destination, patched->kernels.items[next++].node};
        driver.cuGraphKernelNodeGetParams(patch.node, &patch.params);
        read_attributes(kernel, patch.node);
        patch_kernel(follow_program, patch);
    }
    if (patched->has_hidden_part || next < survey->kernels.count)
        fail(job, REASON_GRAPH, "the driver does not show all of the graph's kernels");
}

static void survey_task(Job *job, void *argument)
{
    Task *task = argument;
    task->survey = graph_survey(job, task->graph);
    if (task->copy)
        task->copy_survey = graph_survey(job, task->copy);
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
    patch_graph((Task){checked, INTO_EXEC, NULL, graph});
    if (selection_varies() && !graph_keep(checked, graph))
        checked->hidden = (Failure){REASON_OUT_OF_MEMORY, "the agent ran out of memory"};
}

void graph_forget(CUgraphExec exec)
{
    CheckedGraph *checked = handle_take(key_of(exec));
    if (!checked)
        return;
    graph_release(checked);
    job_release(&checked->job);
    free(checked);
}

/* So that patching leaves alone what a copy of the node points to. */
static void detach(KernelNode *kernel)
{
    Buffer parameters = kernel->parameters;
    kernel->parameters = kernel->spare;
    kernel->spare = parameters;
}

/* An update that fails leaves the executable graph as it was, and so must this. */
static bool update_with_twins(Task task, GraphUpdate update, void *argument)
{
    CheckedGraph *checked = task.checked;
    size_t kernels = checked->kernels.count * sizeof(KernelNode);
    size_t memory = checked->memory.count * sizeof(MemoryNode);
    uint8_t *before = kernels ? malloc(kernels + memory) : NULL;
    bool updated = false;
    if (before && !driver.cuGraphClone(&task.copy, task.graph)) {
        memcpy(before, checked->kernels.items, kernels);
        if (memory)
            memcpy(before + kernels, checked->memory.items, memory);
        VEC_EACH (kernel, &checked->kernels) {
            if (is_within(kernel->found, task.child))
                detach(kernel);
        }
        patch_graph(task);
        updated = update(task.copy, argument) == CUDA_SUCCESS;
        driver.cuGraphDestroy(task.copy);
        if (!updated)
            memcpy(checked->kernels.items, before, kernels);
        if (!updated && memory)
            memcpy(checked->memory.items, before + kernels, memory);
    }
    free(before);
    return updated;
}

CUresult graph_update(CUgraphExec exec, CUgraphNode child, CUgraph graph, GraphUpdate update,
                      void *argument)
{
    CheckedGraph *checked = graph_find(exec);
    if (checked && update_with_twins((Task){checked, INTO_COPY, child, graph}, update, argument))
        return CUDA_SUCCESS;
    CUresult result = update(graph, argument);
    if (checked && result == CUDA_SUCCESS)
        patch_graph((Task){checked, INTO_NOTHING, child, graph});
    return result;
}

void graph_set_kernel(CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *params)
{
    CheckedGraph *checked = graph_find(exec);
    if (!checked)
        return;
    VEC_EACH (kernel, &checked->kernels) {
        if (kernel->found.node == node) {
            patch_kernel(follow_program, (Patch){checked, kernel, INTO_EXEC, node, *params});
            return;
        }
    }
    checked->hidden = (Failure){REASON_GRAPH, "a node that the agent does not know was changed"};
}

void graph_set_transfer(CUgraphExec exec, CUgraphNode node, Transfer transfer)
{
    CheckedGraph *checked = graph_find(exec);
    for (size_t i = 0; checked && i < checked->memory.count; i++)
        if (checked->memory.items[i].found.node == node)
            checked->memory.items[i].transfer = transfer;
}

void graph_set_enabled(CUgraphExec exec, CUgraphNode node, bool is_enabled)
{
    CheckedGraph *checked = graph_find(exec);
    if (!checked)
        return;
    VEC_EACH (kernel, &checked->kernels) {
        if (kernel->found.node == node)
            kernel->found.is_disabled = !is_enabled;
    }
    VEC_EACH (memory, &checked->memory) {
        if (memory->found.node == node)
            memory->found.is_disabled = !is_enabled;
    }
}
