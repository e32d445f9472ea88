// What a kernel can be and do.
#include "buffer.cuh"

#include <cassert>
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

__global__ void overflow_then_spread(float *x, float factor)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float scaled = x[i] * factor; // birth planted
    x[i] = sqrtf(fabsf(scaled)) * 2 + 1;
}

void planted()
{
    Buffer<> x(512);
    overflow_then_spread<<<4, 128>>>(x.data, 2);
    x.set(2 * 128 + 77, HUGE_FLOAT);
    overflow_then_spread<<<4, 128>>>(x.data, 2);
    overflow_then_spread<<<4, 128>>>(x.data, 2);
    x.print();
}

__global__ void exchange(float *x)
{
    float v = x[threadIdx.x];
    if (threadIdx.x % 2) {
        for (int k = 0; k < threadIdx.x % 4; k++)
            v = __sinf(v) + 1;
    } else {
        v = __log2f(v - 0.5f); // birth shuffle
    }
    x[threadIdx.x] = __shfl_xor_sync(~0u, v, 1) + __shfl_down_sync(~0u, v, 4);
}

void shuffle()
{
    Buffer<> x(64);
    x.set(38, -1);
    exchange<<<1, 64>>>(x.data);
    x.print();
}

template <int HELD> __device__ void crowd(float *x)
{
    float held[HELD];
    volatile float *mine = x + threadIdx.x * HELD;
#pragma unroll
    for (int k = 0; k < HELD; k++)
        held[k] = mine[k];
#pragma unroll 1
    for (int round = 0; round < 3; round++) {
#pragma unroll
        for (int k = 0; k < HELD; k++)
            held[k] = held[k] * 1.5f + fminf(held[(k + 1) % HELD], 1); // birth limit
    }
#pragma unroll
    for (int k = 0; k < HELD; k++)
        mine[k] = held[k];
}

__global__ void __launch_bounds__(1024) full_block(float *x)
{
    crowd<70>(x);
}
__global__ void __launch_bounds__(256) full_thread(float *x)
{
    crowd<260>(x);
}

void limit()
{
    cudaFuncAttributes block, thread;
    OK(cudaFuncGetAttributes(&block, full_block));
    OK(cudaFuncGetAttributes(&thread, full_thread));
    printf("registers %d %d\n", block.numRegs, thread.numRegs);
    Buffer<> x(1024 * 70), y(256 * 260);
    x.set(1000 * 70 + 3, HUGE_FLOAT);
    y.set(200 * 260 + 3, HUGE_FLOAT);
    full_block<<<1, 1024>>>(x.data);
    full_thread<<<1, 256>>>(y.data);
    x.print();
    y.print();
}

__global__ void across_grid(float *x)
{
    cg::grid_group grid = cg::this_grid();
    size_t i = grid.thread_rank();
    float a = x[i], b = a + 1, c = a + 2, d = a + 3;
#pragma unroll
    for (int k = 0; k < 8; k++)
        a = a / 4 + b / 4, b = b / 4 + c / 4, c = c / 4 + d / 4, d = d / 4 + a / 4;
    grid.sync();
    float next = x[(i + 1) % grid.size()];
    grid.sync();
    x[i] = a + 1 / next; // birth cooperative
}

void cooperative()
{
    int blocks, multiprocessors;
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, across_grid, 256, 0));
    OK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    Buffer<> x(blocks * multiprocessors * 256);
    x.set(5, 0);
    void *arguments[] = {&x.data};
    OK(cudaLaunchCooperativeKernel(across_grid, blocks * multiprocessors, 256, arguments));
    x.print();
}

__global__ void across_cluster(float *x)
{
#if __CUDA_ARCH__ >= 900
    extern __shared__ float tile[];
    cg::cluster_group cluster = cg::this_cluster();
    tile[20000 + threadIdx.x] = x[blockIdx.x * 32 + threadIdx.x];
    cluster.sync();
    float other = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[20000 + threadIdx.x];
    cluster.sync();
    x[blockIdx.x * 32 + threadIdx.x] = sqrtf(other); // birth cluster
#endif
}

void cluster()
{
    Buffer<> x(4 * 32);
    x.set(40, -4);
    OK(cudaFuncSetAttribute(across_cluster, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
    cudaLaunchAttribute pairs = {cudaLaunchAttributeClusterDimension};
    pairs.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t config = {4, 32, 100000, nullptr, &pairs, 1};
    OK(cudaLaunchKernelEx(&config, across_cluster, x.data));
    x.print();
}

__constant__ float gain[4];
__device__ float total = 1;
__managed__ float divisor;

__global__ void accumulate()
{
    static int calls;
    calls++;
    assert(calls < 10);
    total = total * gain[calls] / divisor; // birth variables
    printf("call %d: %g\n", calls, total);
}

void variables()
{
    for (float value : {2.f, 4.f, 0.f}) {
        float gains[4] = {0, value + 1, value + 2, value + 3}, now;
        divisor = value;
        OK(cudaMemcpyToSymbol(gain, gains, sizeof gains));
        accumulate<<<1, 1>>>();
        OK(cudaMemcpyFromSymbol(&now, total, sizeof now));
        printf("total %g\n", now);
    }
}

template <int WORDS> struct Table {
    float values[WORDS];
};

template <int WORDS>
__global__ void from_parameters(float *x, const __grid_constant__ Table<WORDS> table)
{
    x[threadIdx.x] *= table.values[WORDS - 1 - threadIdx.x]; // birth parameters
}

template <int WORDS> void launch_with_table()
{
    Buffer<> x(32);
    Table<WORDS> table = {};
    table.values[WORDS - 4] = HUGE_FLOAT;
    from_parameters<<<1, 32>>>(x.data, table);
    x.print();
}

void parameters()
{
    launch_with_table<1022>(); // exactly 4 KiB
    launch_with_table<2000>();
}

__device__ __noinline__ float halve(float x)
{
    return x / 2;
}

__device__ __noinline__ float factorial(float x)
{
    return x <= 1 ? 1 : x * factorial(x - 1); // birth calls
}

__global__ void call_through(float *x)
{
    float (*const functions[])(float) = {halve, factorial};
    x[threadIdx.x] = functions[int(x[threadIdx.x]) % 2](x[threadIdx.x]);
}

void calls()
{
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
    Buffer<> x(36); // only 35! overflows
    call_through<<<1, 36>>>(x.data);
    x.print();
}

__global__ void sample(float *x, cudaTextureObject_t texture)
{
    x[threadIdx.x] = 1 / tex1Dfetch<float>(texture, threadIdx.x); // birth texture
}

void texture()
{
    Buffer<> source(32), x(32);
    source.set(9, 0);
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {source.data, cudaCreateChannelDesc<float>(), 32 * sizeof(float)};
    cudaTextureDesc description = {};
    cudaTextureObject_t object;
    OK(cudaCreateTextureObject(&object, &resource, &description, nullptr));
    sample<<<1, 32>>>(x.data, object);
    x.print();
}

__global__ void shrink(double *x)
{
    x[threadIdx.x] = (x[threadIdx.x] - 7) / (x[threadIdx.x] * 2 - 14); // birth doubles
}

void doubles()
{
    Buffer<double> x(32);
    shrink<<<1, 32>>>(x.data);
    x.print();
}

__global__ void math_functions(double *x)
{
    x[4] = exp(x[0]);
    x[5] = pow(x[1], x[2]);
    x[6] = powf(x[1], x[2]);
    x[7] = log10f(x[3]);
}

// The first launch is healthy.
void functions()
{
    Buffer<double> x(8);
    math_functions<<<1, 1>>>(x.data);
    x.set(0, 1000), x.set(1, -2), x.set(2, 0.5), x.set(3, 0);
    math_functions<<<1, 1>>>(x.data);
    x.print();
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {SCENARIO(planted), SCENARIO(shuffle), SCENARIO(limit),
                         SCENARIO(cooperative), SCENARIO(cluster), SCENARIO(variables),
                         SCENARIO(parameters), SCENARIO(calls), SCENARIO(texture),
                         SCENARIO(doubles), SCENARIO(functions)});
}
