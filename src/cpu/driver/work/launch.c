/* Kernel launches. */
#include "cpu/driver/marks.h"
#include "cpu/driver/modules.h"
#include "cpu/driver/presence.h"
#include "cpu/driver/work/stream.h"

#include <limits.h>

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
    uint64_t resident = function_occupancy(function, threads, call->dynamic_shared);
    REQUIRE(resident, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    REQUIRE(!call->cooperative || blocks <= resident * DEVICE_MULTIPROCESSORS,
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
                          bool cooperative)
{
    VALID(params && !(params->kernelParams && params->extra));
    REQUIRE(object_is(params->func, OBJECT_FUNCTION), CUDA_ERROR_INVALID_HANDLE);
    KernelCall call = {params->func,
                       params->func->object.id,
                       {params->gridDimX, params->gridDimY, params->gridDimZ},
                       {params->blockDimX, params->blockDimY, params->blockDimZ},
                       params->sharedMemBytes,
                       cooperative};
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
        .resident_limit =
            DEVICE_MULTIPROCESSORS *
            function_occupancy(call->function, call->block[0] * call->block[1] * call->block[2],
                               call->dynamic_shared),
        .cooperative = call->cooperative,
        .parameters = {operation->data, operation->data_size},
        .scheduling =
            call->mark.is_observed ? call->mark.log->settings.scheduling : (Scheduling){0},
        .mark = call->mark,
        .surroundings = &driver_surroundings,
    };
    memcpy(grid.grid, call->grid, sizeof grid.grid);
    memcpy(grid.block, call->block, sizeof grid.block);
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

static CUresult launch(CUDA_KERNEL_NODE_PARAMS params, CUstream stream, bool cooperative)
{
    LOCKED;
    TRY(stream_resolve(&stream));
    REQUIRE(object_is(params.func, OBJECT_FUNCTION) &&
                params.func->module->context == stream->context,
            CUDA_ERROR_INVALID_HANDLE);
    Operation operation;
    TRY(kernel_operation(&operation, &params, cooperative));
    operation.kernel.mark = mark_of_kernel(0);
    return stream_submit(stream, operation);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **pointers, void **extra)
{
    return launch((CUDA_KERNEL_NODE_PARAMS){function, grid_x, grid_y, grid_z, block_x, block_y,
                                            block_z, shared, pointers, extra},
                  stream, false);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared, CUstream stream,
                                   void **pointers)
{
    return launch((CUDA_KERNEL_NODE_PARAMS){function, grid_x, grid_y, grid_z, block_x, block_y,
                                            block_z, shared, pointers},
                  stream, true);
}

CUresult launch_attribute_apply(CUlaunchAttributeID id, const CUlaunchAttributeValue *value,
                                bool *cooperative)
{
    switch (id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
        *cooperative = value->cooperative;
        return CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        if (value->clusterDim.x > 1 || value->clusterDim.y > 1 || value->clusterDim.z > 1)
            return not_supported("launches with clusters");
        return CUDA_SUCCESS;
    /* Hints and permissions, which running in plain order satisfies. */
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return CUDA_SUCCESS;
    default:
        return not_supported("one of the launch attributes given to cuLaunchKernelEx or a node");
    }
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **pointers,
                          void **extra)
{
    VALID(config && (config->attrs || !config->numAttrs));
    bool cooperative = false;
    for (unsigned i = 0; i < config->numAttrs; i++)
        TRY(launch_attribute_apply(config->attrs[i].id, &config->attrs[i].value, &cooperative));
    return launch((CUDA_KERNEL_NODE_PARAMS){function, config->gridDimX, config->gridDimY,
                                            config->gridDimZ, config->blockDimX, config->blockDimY,
                                            config->blockDimZ, config->sharedMemBytes, pointers,
                                            extra},
                  config->hStream, cooperative);
}
