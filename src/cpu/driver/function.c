/* A kernel's attributes and occupancy. */
#include "cpu/driver/library.h"

enum {
    WARP_THREADS = 32,
    SHARED_GRANULE = 128
};

CUfunction function_handle_new(CUmodule module, const Function *code)
{
    CUfunction function = object_new(OBJECT_FUNCTION, sizeof *function);
    *function = (struct CUfunc_st){function->object, module, module->functions, code};
    function->settings[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] =
        MAX(DEFAULT_MAX_SHARED - (int)code->shared_size, 0);
    function->settings[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] =
        CU_SHAREDMEM_CARVEOUT_DEFAULT;
    function->settings[CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET] = code->needs_cluster;
    for (unsigned axis = 0; axis < 3; axis++)
        function->settings[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis] =
            (int)MIN(code->cluster[axis], DEVICE_MAX_CLUSTER + 1);
    return module->functions = function;
}

unsigned function_thread_limit(CUfunction function)
{
    const Function *code = function->code;
    unsigned threads = DEVICE_MAX_THREADS;
    while (threads > WARP_THREADS && !arch_resident_blocks(code->kernel->registers, threads))
        threads -= WARP_THREADS;
    return code->max_threads ? MIN(code->max_threads, threads) : threads;
}

unsigned function_occupancy(CUfunction function, unsigned threads, size_t dynamic_shared)
{
    const Function *code = function->code;
    if (!threads || threads > DEVICE_MAX_THREADS || dynamic_shared > DEVICE_MAX_SHARED)
        return 0;
    uint64_t shared =
        align_up(code->shared_size + dynamic_shared + RESERVED_SHARED, SHARED_GRANULE);
    uint64_t blocks = arch_resident_blocks(code->kernel->registers, threads);
    blocks = MIN(blocks, MULTIPROCESSOR_THREADS / align_up(threads, WARP_THREADS));
    blocks = MIN(blocks, MULTIPROCESSOR_SHARED / shared);
    return (unsigned)MIN(blocks, MULTIPROCESSOR_BLOCKS);
}

static CUresult check(CUfunction function)
{
    return object_is(function, OBJECT_FUNCTION) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    LOCKED;
    TRY(check(function));
    VALID(attribute < CU_FUNC_ATTRIBUTE_MAX);
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return ANSWER(value, (int)function_thread_limit(function));
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return ANSWER(value, (int)function->code->shared_size);
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
        return ANSWER(value, (int)module_constant_size(function->module->loaded));
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        return ANSWER(value, (int)function->code->stack_size);
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return ANSWER(value, (int)function->code->kernel->registers);
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
        return ANSWER(value, (int)function->code->kernel->arch->sm);
    default:
        return ANSWER(value, function->settings[attribute]);
    }
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    LOCKED;
    TRY(check(function));
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
        VALID(value >= 0 && (uint64_t)value + function->code->shared_size <= DEVICE_MAX_SHARED);
    } else if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
        VALID(value >= CU_SHAREDMEM_CARVEOUT_DEFAULT && value <= CU_SHAREDMEM_CARVEOUT_MAX_SHARED);
    } else if (attribute >= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH &&
               attribute <= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH) {
        REQUIRE(!function->code->cluster[0], CUDA_ERROR_NOT_PERMITTED);
        VALID(value >= 0 && value <= DEVICE_MAX_CLUSTER);
    } else {
        VALID(attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED ||
              attribute == CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE);
    }
    function->settings[attribute] = value;
    function->is_set[attribute] = true;
    return CUDA_SUCCESS;
}

/* A preference, which any device may ignore. */
CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config)
{
    LOCKED;
    VALID(config <= CU_FUNC_CACHE_PREFER_EQUAL);
    return check(function);
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    LOCKED;
    TRY(check(function));
    return ANSWER(name, function->code->name);
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction function)
{
    LOCKED;
    TRY(check(function));
    return ANSWER(module, function->module);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    LOCKED;
    TRY(check(function));
    const Kernel *kernel = function->code->kernel;
    VALID(index < kernel->parameters.count);
    if (size)
        *size = kernel->parameters.items[index].size;
    return ANSWER(offset, kernel->parameters.items[index].offset);
}

/* Having a handle means being loaded. */
CUresult cuFuncLoad(CUfunction function)
{
    LOCKED;
    return check(function);
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction function)
{
    TRY(cuFuncLoad(function));
    return ANSWER(state, CU_FUNCTION_LOADING_STATE_LOADED);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction function,
                                                              int threads, size_t dynamic_shared,
                                                              unsigned flags)
{
    LOCKED;
    TRY(function_resolve(&function, NULL));
    VALID(threads > 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    return ANSWER(blocks, (int)function_occupancy(function, (unsigned)threads, dynamic_shared));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t dynamic_shared)
{
    return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads,
                                                                dynamic_shared, 0);
}

/* Without the lock, since it calls the program. */
CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid_size, int *block_size,
                                                   CUfunction function,
                                                   CUoccupancyB2DSize shared_for,
                                                   size_t dynamic_shared, int limit, unsigned flags)
{
    VALID(grid_size && block_size && limit >= 0);
    int most = 0, best_blocks = 0, best_threads = 0;
    CUfunction of_kernel = NULL;
    if (!cuKernelGetFunction(&of_kernel, (CUkernel)function))
        function = of_kernel;
    TRY(cuFuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
    for (int threads = limit ? MIN(limit, most) : most, blocks = 0; threads > 0;
         threads = (threads - 1) / WARP_THREADS * WARP_THREADS) {
        TRY(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
            &blocks, function, threads, shared_for ? shared_for(threads) : dynamic_shared, flags));
        if (blocks * threads > best_blocks * best_threads) {
            best_blocks = blocks;
            best_threads = threads;
        }
    }
    *grid_size = best_blocks * (int)device_multiprocessors();
    *block_size = best_threads;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialBlockSize(int *grid_size, int *block_size, CUfunction function,
                                          CUoccupancyB2DSize shared_for, size_t dynamic_shared,
                                          int limit)
{
    return cuOccupancyMaxPotentialBlockSizeWithFlags(grid_size, block_size, function, shared_for,
                                                     dynamic_shared, limit, 0);
}
