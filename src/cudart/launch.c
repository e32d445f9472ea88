#include "cudart/registry.h"

_Static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute), "passed on as they are");

enum {
    MAX_NESTED_LAUNCHES = 16
};

/* A launch's arguments are evaluated after its <<<...>>>, and may launch kernels themselves. */
static _Thread_local cudaLaunchConfig_t pending[MAX_NESTED_LAUNCHES];
static _Thread_local unsigned pending_count;

static bool within(dim3 size, unsigned x, unsigned y, unsigned z)
{
    return size.x && size.y && size.z && size.x <= x && size.y <= y && size.z <= z;
}

/* The runtime has an error of its own for a shape that no kernel could have. */
static cudaError_t prepare(const void *kernel, dim3 grid, dim3 block, CUfunction *function)
{
    REQUIRE(within(grid, INT32_MAX, UINT16_MAX, UINT16_MAX) && within(block, 1024, 1024, 64) &&
                block.x * block.y * block.z <= 1024,
            cudaErrorInvalidConfiguration);
    return find_kernel(kernel, function);
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                             size_t shared, cudaStream_t stream)
{
    CUfunction function = NULL;
    REQUIRE(shared <= UINT32_MAX, cudaErrorInvalidValue);
    TRY(prepare(kernel, grid, block, &function));
    return DRIVER(cuLaunchKernel, function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                  shared, stream, arguments, NULL);
}

cudaError_t cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                                        size_t shared, cudaStream_t stream)
{
    CUfunction function = NULL;
    REQUIRE(shared <= UINT32_MAX, cudaErrorInvalidValue);
    TRY(prepare(kernel, grid, block, &function));
    return DRIVER(cuLaunchCooperativeKernel, function, grid.x, grid.y, grid.z, block.x, block.y,
                  block.z, shared, stream, arguments);
}

static cudaError_t describe(const cudaLaunchConfig_t *config, CUlaunchConfig *described)
{
    REQUIRE(config && config->dynamicSmemBytes <= UINT32_MAX, cudaErrorInvalidValue);
    dim3 grid = config->gridDim, block = config->blockDim;
    *described = (CUlaunchConfig){grid.x,
                                  grid.y,
                                  grid.z,
                                  block.x,
                                  block.y,
                                  block.z,
                                  config->dynamicSmemBytes,
                                  config->stream,
                                  (CUlaunchAttribute *)config->attrs,
                                  config->numAttrs};
    return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *kernel,
                                void **arguments)
{
    CUfunction function = NULL;
    CUlaunchConfig described;
    TRY(describe(config, &described));
    TRY(prepare(kernel, config->gridDim, config->blockDim, &function));
    return DRIVER(cuLaunchKernelEx, &described, function, arguments, NULL);
}

cudaError_t cudaOccupancyMaxActiveClusters(int *clusters, const void *kernel,
                                           const cudaLaunchConfig_t *config)
{
    CUfunction function = NULL;
    CUlaunchConfig described;
    TRY(describe(config, &described));
    TRY(find_kernel(kernel, &function));
    return DRIVER(cuOccupancyMaxActiveClusters, clusters, function, &described);
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int *size, const void *kernel,
                                                 const cudaLaunchConfig_t *config)
{
    CUfunction function = NULL;
    CUlaunchConfig described;
    TRY(describe(config, &described));
    TRY(find_kernel(kernel, &function));
    return DRIVER(cuOccupancyMaxPotentialClusterSize, size, function, &described);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): nvcc's generated code calls these names */

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream)
{
    REQUIRE(pending_count < MAX_NESTED_LAUNCHES, cudaErrorInvalidConfiguration);
    pending[pending_count++] = (cudaLaunchConfig_t){grid, block, shared, stream};
    return cudaSuccess;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                       cudaStream_t *stream)
{
    REQUIRE(pending_count, cudaErrorMissingConfiguration);
    const cudaLaunchConfig_t *config = &pending[--pending_count];
    *grid = config->gridDim;
    *block = config->blockDim;
    *shared = config->dynamicSmemBytes;
    *stream = config->stream;
    return cudaSuccess;
}

/* The caller keeps the handle for ever, and only the host address outlasts a reset. */
cudaError_t __cudaGetKernel(const void **handle, const void *host)
{
    *handle = host;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void *handle, dim3 grid, dim3 block, void **arguments,
                               size_t shared, cudaStream_t stream)
{
    return cudaLaunchKernel(handle, grid, block, arguments, shared, stream);
}

/* NOLINTEND(bugprone-reserved-identifier) */
