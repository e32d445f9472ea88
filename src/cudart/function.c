/* Kernels' attributes and occupancy. */
#include "cudart/registry.h"

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *kernel)
{
    REQUIRE(function, cudaErrorInvalidValue);
    return find_kernel(kernel, function);
}

/* The driver's launches take a function wherever they take a kernel. */
cudaError_t cudaGetKernel(cudaKernel_t *handle, const void *kernel)
{
    return cudaGetFuncBySymbol((cudaFunction_t *)handle, kernel);
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *out, const void *kernel)
{
    CUfunction function = NULL;
    REQUIRE(out, cudaErrorInvalidValue);
    TRY(find_kernel(kernel, &function));
    int values[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT + 1] = {0};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        TRY(DRIVER(cuFuncGetAttribute, &values[i], (CUfunction_attribute)i, function));
    *out = (struct cudaFuncAttributes){
        .sharedSizeBytes = values[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES],
        .constSizeBytes = values[CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES],
        .localSizeBytes = values[CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES],
        .maxThreadsPerBlock = values[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK],
        .numRegs = values[CU_FUNC_ATTRIBUTE_NUM_REGS],
        .ptxVersion = values[CU_FUNC_ATTRIBUTE_PTX_VERSION],
        .binaryVersion = values[CU_FUNC_ATTRIBUTE_BINARY_VERSION],
        .cacheModeCA = values[CU_FUNC_ATTRIBUTE_CACHE_MODE_CA],
        .maxDynamicSharedSizeBytes = values[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES],
        .preferredShmemCarveout = values[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT],
    };
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute attribute, int value)
{
    CUfunction function = NULL;
    TRY(find_kernel(kernel, &function));
    return DRIVER(cuFuncSetAttribute, function, (CUfunction_attribute)attribute, value);
}

cudaError_t cudaFuncSetCacheConfig(const void *kernel, enum cudaFuncCache preference)
{
    CUfunction function = NULL;
    TRY(find_kernel(kernel, &function));
    return DRIVER(cuFuncSetCacheConfig, function, (CUfunc_cache)preference);
}

cudaError_t cudaFuncGetName(const char **name, const void *kernel)
{
    CUfunction function = NULL;
    TRY(find_kernel(kernel, &function));
    return DRIVER(cuFuncGetName, name, function);
}

cudaError_t cudaFuncGetParamInfo(const void *kernel, size_t index, size_t *offset, size_t *size)
{
    CUfunction function = NULL;
    TRY(find_kernel(kernel, &function));
    return DRIVER(cuFuncGetParamInfo, function, index, offset, size);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *kernel,
                                                                   int threads, size_t shared,
                                                                   unsigned flags)
{
    CUfunction function = NULL;
    TRY(find_kernel(kernel, &function));
    return DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, blocks, function, threads,
                  shared, flags);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel,
                                                          int threads, size_t shared)
{
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, kernel, threads, shared,
                                                                  cudaOccupancyDefault);
}
