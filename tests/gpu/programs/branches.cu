// Kernels whose divergence is known by construction. A comment names each line that a test expects.
#include "buffer.cuh"

#include <unistd.h>

// So much work that the compiler makes a branch of a condition around it.
template <int STEPS> __device__ __forceinline__ float work(float x, float factor)
{
#pragma unroll
    for (int i = 0; i < STEPS; i++)
        x = fmaf(x, factor, i + 0.5f);
    return x;
}

__global__ void two_sides(float *data, const int *sides)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = data[i];
    if (sides[i]) // sides
        x = work<200>(x, 0.25f);
    else
        x = work<100>(x, 0.5f);
    data[i] = x;
    __syncthreads();
}

__global__ void trips(float *data, const int *limits)
{
    float x = data[threadIdx.x];
    int i = 0, limit = limits[threadIdx.x];
#pragma unroll 1
    do
        x = work<100>(x, 0.25f);
    while (++i < limit); // trips
    __syncwarp();
    data[threadIdx.x] = work<100>(x, 0.5f);
}

__global__ void inner_trips(float *data, const int *limits)
{
    float x = data[threadIdx.x];
    int i = 0, limit = limits[threadIdx.x];
    if (limit) { // outer
#pragma unroll 1
        do
            x = work<100>(x, 0.25f);
        while (++i < limit); // inner
    }
    __syncwarp();
    data[threadIdx.x] = x;
}

__global__ void bounded(float *data, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) // bound
        return;
    data[i] = work<50>(data[i], 0.25f);
}

__device__ __noinline__ float halve(float x) { return work<200>(x, 0.5f); }
__device__ __noinline__ float quarter(float x) { return work<200>(x, 0.25f); }

__global__ void calls(float *data)
{
    float x = data[threadIdx.x];
    if (threadIdx.x < 8) // calls
        x = halve(x);
    __syncwarp();
    data[threadIdx.x] = quarter(x);
}

// nvcc makes a tree of most switches, so the table is spelt out.
__global__ void table(float *data, const int *cases)
{
    float x = data[threadIdx.x];
    asm volatile("{ T: .branchtargets A, B, C, D, F, G, H, I; brx.idx %1, T;"
                 "A: ex2.approx.f32 %0, %0; bra E; B: lg2.approx.f32 %0, %0; bra E;"
                 "C: sin.approx.f32 %0, %0; bra E; D: cos.approx.f32 %0, %0; bra E;"
                 "F: rcp.approx.f32 %0, %0; bra E; G: rsqrt.approx.f32 %0, %0; bra E;"
                 "H: tanh.approx.f32 %0, %0; bra E; I: sqrt.approx.f32 %0, %0; E: }"
                 : "+f"(x)
                 : "r"(cases[threadIdx.x])); // table
    data[threadIdx.x] = x;
}

// One thread fetches a tile, and another sums it by itself.
__global__ void fetch_and_sum(float *data)
{
#if __CUDA_ARCH__ >= 900
    __shared__ alignas(128) float tile[32];
    __shared__ unsigned long long full;
    unsigned bar = __cvta_generic_to_shared(&full), to = __cvta_generic_to_shared(tile);
    if (threadIdx.x == 0) // producer
        asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async.shared::cta;"
                     "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;"
                     "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], 128, [%0];"
                     ::"r"(bar), "r"(to), "l"(data) : "memory");
    __syncthreads();
    asm volatile("{.reg .pred p; W: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra W;}" ::"r"(bar) : "memory");
    if (threadIdx.x == 1) // loner
        data[32] = work<100>(tile[0], 0.5f);
#endif
}

template <class Rule> Buffer<int> by_thread(int threads, Rule rule)
{
    std::vector<int> values(threads);
    for (int i = 0; i < threads; i++)
        values[i] = rule(i);
    return Buffer<int>(values);
}

// Of every four warps, one takes each side whole, and two have 8 lanes on the long side.
void launch_sides(int launches, cudaStream_t stream = 0)
{
    Buffer<> data(40 * 128);
    auto sides = by_thread(40 * 128, [](int i) { return i / 32 % 4 < 2 ? i / 32 % 4 : i % 4 == 0; });
    for (int i = 0; i < launches; i++)
        two_sides<<<40, 128, 0, stream>>>(data.data, sides.data);
    data.print();
}

void sides() { launch_sides(1); }
void repeated() { launch_sides(6, new_stream()); }

void reset()
{
    launch_sides(1);
    OK(cudaDeviceReset());
    launch_sides(2);
}

void cut_short()
{
    launch_sides(1);
    fflush(stdout);
    _exit(0);
}

// Every warp splits.
void replay(int times, int blocks, int threads, int shared)
{
    Buffer<> data(blocks * threads);
    auto sides = by_thread(blocks * threads, [](int i) { return i & 1; });
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    two_sides<<<blocks, threads, shared, stream>>>(data.data, sides.data);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&ready, graph));
    for (int i = 0; i < times; i++)
        OK(cudaGraphLaunch(ready, stream));
    data.print();
}

void replayed() { replay(5, 1, 32, 0); }

// A multiprocessor holds five of these blocks.
void short_of_shared_memory() { replay(1, 1000, 128, 40 << 10); }

void full_then_alone()
{
    Buffer<> data(1200 * 256);
    auto sides = by_thread(1200 * 256, [](int i) { return i & 1; });
    two_sides<<<1200, 256>>>(data.data, sides.data);
    two_sides<<<1, 128>>>(data.data, sides.data);
    data.print();
}

void uniform()
{
    Buffer<> data(48);
    two_sides<<<1, 48>>>(data.data, by_thread(48, [](int i) { return i / 32; }).data);
    data.print();
}

void shapes()
{
    Buffer<> data(128 * 256);
    trips<<<1, 32>>>(data.data, by_thread(32, [](int i) { return i < 24 ? 2 : i - 20; }).data);
    inner_trips<<<1, 32>>>(data.data, by_thread(32, [](int i) { return i < 16 ? 0 : i < 28 ? 1 : 9; }).data);
    bounded<<<128, 256>>>(data.data, 128 * 256 - 5);
    calls<<<1, 32>>>(data.data);
    table<<<1, 64>>>(data.data, by_thread(64, [](int i) { return i < 32 ? i % 8 : 2; }).data);
    data.print();
}

void elected()
{
    Buffer<> data(64);
    fetch_and_sum<<<1, 32>>>(data.data);
    data.print();
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {SCENARIO(sides), SCENARIO(repeated), SCENARIO(reset), SCENARIO(cut_short),
                         SCENARIO(replayed), SCENARIO(short_of_shared_memory), SCENARIO(full_then_alone),
                         SCENARIO(uniform), SCENARIO(shapes), SCENARIO(elected)});
}
