/* Kernel launches. */
#include "cpu/driver/library.h"
#include "cpu/driver/marks.h"
#include "cpu/driver/presence.h"
#include "cpu/driver/work/stream.h"

#include <limits.h>

static ChosenBlocks chosen;

/* Not CUDA's: the replayer calls it before its launch, and keeps the list. */
void cuWarpsanChooseBlocks(const uint64_t *runs, size_t count)
{
    chosen = (ChosenBlocks){runs, count};
}

enum {
    PORTABLE_CLUSTER = 8
};

static unsigned largest_cluster(CUfunction function)
{
    return function->settings[CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED]
               ? DEVICE_MAX_CLUSTER
               : PORTABLE_CLUSTER;
}

/* From the launch or else the function, which must agree. Zeros for a launch without clusters. */
static CUresult find_cluster(const KernelCall *call, uint32_t cluster[3])
{
    const Function *code = call->function->code;
    const int *required = &call->function->settings[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH];
    const uint32_t *given = call->attributes.cluster;
    bool is_given = given[0] || given[1] || given[2],
         is_required = required[0] || required[1] || required[2];
    uint64_t size = 1;
    for (size_t i = 0; i < 3; i++) {
        cluster[i] = is_given ? given[i] : (uint32_t)required[i];
        if (!is_given && !is_required && !code->needs_cluster)
            continue;
        size *= cluster[i];
        REQUIRE(size && size <= largest_cluster(call->function) &&
                    call->grid[i] % cluster[i] == 0 &&
                    (!is_required || cluster[i] == (uint32_t)required[i]),
                CUDA_ERROR_INVALID_CLUSTER_SIZE);
    }
    if (code->kernel->arch->sm == HOPPER_SM)
        return CUDA_SUCCESS;
    memset(cluster, 0, 3 * sizeof *cluster);
    return size > 1 ? not_supported("clusters in code that is not for sm_90") : CUDA_SUCCESS;
}

static unsigned resident_blocks(const KernelCall *call)
{
    unsigned threads = call->block[0] * call->block[1] * call->block[2];
    return device_multiprocessors() *
           function_occupancy(call->function, threads, call->dynamic_shared);
}

static CUresult check_shape(const KernelCall *call)
{
    static const uint32_t grid_limits[] = {INT_MAX, MAX_GRID_HEIGHT, MAX_GRID_HEIGHT};
    static const uint32_t block_limits[] = {DEVICE_MAX_THREADS, DEVICE_MAX_THREADS,
                                            MAX_BLOCK_DEPTH};
    uint64_t blocks = 1;
    unsigned threads = 1;
    for (size_t i = 0; i < 3; i++) {
        VALID(call->grid[i] && call->grid[i] <= grid_limits[i]);
        VALID(call->block[i] && call->block[i] <= block_limits[i]);
        blocks *= call->grid[i];
        threads *= call->block[i];
    }
    CUfunction function = call->function;
    uint32_t stated = function->code->max_threads;
    VALID(threads <= DEVICE_MAX_THREADS && (!stated || threads <= stated));
    VALID(call->dynamic_shared <=
          (uint32_t)function->settings[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES]);
    REQUIRE(resident_blocks(call), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    REQUIRE(!call->attributes.cooperative || blocks <= resident_blocks(call),
            CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    return CUDA_SUCCESS;
}

static CUresult pack_pointers(uint8_t *packed, const Kernel *kernel, void *const *pointers)
{
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        Parameter parameter = kernel->parameters.items[i];
        VALID(pointers && pointers[i]);
        memcpy(packed + parameter.offset, pointers[i], parameter.size);
    }
    return CUDA_SUCCESS;
}

static CUresult pack_buffer(uint8_t *packed, size_t room, void *const *extra)
{
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        VALID(extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER ||
              extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else
            size = extra[1];
    }
    if (!room)
        return CUDA_SUCCESS;
    VALID(buffer && size);
    memcpy(packed, buffer, MIN(*size, room));
    return CUDA_SUCCESS;
}

CUresult kernel_operation(Operation *operation, const CUDA_KERNEL_NODE_PARAMS *params,
                          LaunchAttributes attributes)
{
    VALID(params && !(params->kernelParams && params->extra));
    CUfunction function = params->func ? params->func : (CUfunction)params->kern;
    TRY(function_resolve(&function, params->func ? NULL : params->ctx));
    KernelCall call = {function,
                       function->object.id,
                       {params->gridDimX, params->gridDimY, params->gridDimZ},
                       {params->blockDimX, params->blockDimY, params->blockDimZ},
                       params->sharedMemBytes,
                       attributes};
    TRY(check_shape(&call));
    const Kernel *kernel = call.function->code->kernel;
    size_t size = kernel->parameter_size;
    VEC_EACH (parameter, &kernel->parameters)
        size = MAX(size, (size_t)parameter->offset + parameter->size);
    *operation =
        (Operation){DO_KERNEL, .kernel = call, .data = record_new(size), .data_size = size};
    CUresult result = params->extra ? pack_buffer(operation->data, size, params->extra)
                                    : pack_pointers(operation->data, kernel, params->kernelParams);
    if (result)
        operation_release(operation);
    return result;
}

static CUresult error_of(Fault fault)
{
    switch (fault) {
    case FAULT_NONE:
        return CUDA_SUCCESS;
    case FAULT_ADDRESS:
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    case FAULT_MISALIGNED:
        return CUDA_ERROR_MISALIGNED_ADDRESS;
    case FAULT_ASSERT:
        return CUDA_ERROR_ASSERT;
    case FAULT_UNSUPPORTED:
        return CUDA_ERROR_ILLEGAL_INSTRUCTION;
    case FAULT_RESOURCES:
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    default:
        return CUDA_ERROR_LAUNCH_FAILED;
    }
}

CUresult run_kernel_operation(const Operation *operation, CUcontext context)
{
    const KernelCall *call = &operation->kernel;
    if (!kernel_call_is_loaded(call)) {
        tell_user("a kernel's module was unloaded before the kernel ran");
        launch_count_unfinished(
            &call->mark, &(Failure){REASON_UNFINISHED, "its module was unloaded before it ran"});
        return CUDA_ERROR_LAUNCH_FAILED;
    }
    Grid grid = {
        .function = call->function->code,
        .dynamic_shared = call->dynamic_shared,
        .stack_limit = (uint32_t)context->limits[CU_LIMIT_STACK_SIZE],
        .resident_limit = resident_blocks(call),
        .cooperative = call->attributes.cooperative,
        .parameters = {operation->data, operation->data_size},
        .scheduling =
            call->mark.is_observed ? call->mark.log->settings.scheduling : (Scheduling){0},
        .mark = call->mark,
        .surroundings = &driver_surroundings,
        .overlaps = call->overlaps,
        .chosen = chosen,
    };
    memcpy(grid.grid, call->grid, sizeof grid.grid);
    memcpy(grid.block, call->block, sizeof grid.block);
    TRY(find_cluster(call, grid.cluster)); /* a node's attributes come after its parameters */
    state_unlock();
    Fault fault = execute_grid(&grid);
    state_lock();
    return error_of(fault);
}

bool kernel_call_is_loaded(const KernelCall *call)
{
    return object_is(call->function, OBJECT_FUNCTION) &&
           call->function->object.id == call->function_id;
}

static CUresult launch(CUDA_KERNEL_NODE_PARAMS params, CUstream stream, LaunchAttributes attributes)
{
    LOCKED;
    TRY(stream_resolve(&stream));
    TRY(function_resolve(&params.func, stream->context));
    REQUIRE(params.func->module->context == stream->context, CUDA_ERROR_INVALID_HANDLE);
    Operation operation;
    TRY(kernel_operation(&operation, &params, attributes));
    CUresult result = find_cluster(&operation.kernel, (uint32_t[3]){0});
    if (result) {
        operation_release(&operation);
        return result;
    }
    operation.kernel.mark = mark_of_kernel(0);
    operation.kernel.is_dependent = attributes.is_dependent && !stream->capture;
    return stream_submit(stream, operation);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **pointers, void **extra)
{
    return launch((CUDA_KERNEL_NODE_PARAMS){function, grid_x, grid_y, grid_z, block_x, block_y,
                                            block_z, shared, pointers, extra},
                  stream, (LaunchAttributes){0});
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared, CUstream stream,
                                   void **pointers)
{
    return launch((CUDA_KERNEL_NODE_PARAMS){function, grid_x, grid_y, grid_z, block_x, block_y,
                                            block_z, shared, pointers},
                  stream, (LaunchAttributes){.cooperative = true});
}

CUresult launch_attribute_apply(CUlaunchAttributeID id, const CUlaunchAttributeValue *value,
                                LaunchAttributes *attributes)
{
    switch (id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
        attributes->cooperative = value->cooperative;
        return CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        memcpy(attributes->cluster, &value->clusterDim, sizeof attributes->cluster);
        return CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
        attributes->is_dependent = value->programmaticStreamSerializationAllowed;
        return CUDA_SUCCESS;
    /* Hints and permissions, which running in plain order satisfies. */
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return CUDA_SUCCESS;
    default:
        return not_supported("one of the launch attributes given to cuLaunchKernelEx or a node");
    }
}

static CUresult read_attributes(const CUlaunchConfig *config, LaunchAttributes *attributes)
{
    VALID(config && (config->attrs || !config->numAttrs));
    *attributes = (LaunchAttributes){0};
    for (unsigned i = 0; i < config->numAttrs; i++)
        TRY(launch_attribute_apply(config->attrs[i].id, &config->attrs[i].value, attributes));
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **pointers,
                          void **extra)
{
    LaunchAttributes attributes;
    TRY(read_attributes(config, &attributes));
    return launch((CUDA_KERNEL_NODE_PARAMS){function, config->gridDimX, config->gridDimY,
                                            config->gridDimZ, config->blockDimX, config->blockDimY,
                                            config->blockDimZ, config->sharedMemBytes, pointers,
                                            extra},
                  config->hStream, attributes);
}

static CUresult describe_call(KernelCall *call, CUfunction function, const CUlaunchConfig *config)
{
    TRY(function_resolve(&function, NULL));
    VALID(config);
    *call = (KernelCall){function, .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                         .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                         .dynamic_shared = config->sharedMemBytes};
    return read_attributes(config, &call->attributes);
}

/* With so few multiprocessors, the device must take one cluster of any size that a GPU would. */
CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction function,
                                      const CUlaunchConfig *config)
{
    LOCKED;
    KernelCall call;
    uint32_t shape[3];
    TRY(describe_call(&call, function, config));
    TRY(find_cluster(&call, shape));
    unsigned blocks = resident_blocks(&call), size = MAX(shape[0] * shape[1] * shape[2], 1);
    return ANSWER(clusters, blocks ? (int)MAX(blocks / size, 1) : 0);
}

CUresult cuOccupancyMaxPotentialClusterSize(int *size, CUfunction function,
                                            const CUlaunchConfig *config)
{
    LOCKED;
    KernelCall call;
    TRY(describe_call(&call, function, config));
    function = call.function;
    const int *required = &function->settings[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH];
    if (required[0])
        return ANSWER(size, required[0] * required[1] * required[2]);
    return ANSWER(
        size, function->code->kernel->arch->sm == HOPPER_SM ? (int)largest_cluster(function) : 1);
}
