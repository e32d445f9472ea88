// Kernels and graphs that the device launches, and contexts with a part of the device.
#include "buffer.cuh"

#include <cuda.h>

__constant__ float gain;

struct Offsets {
    float values[40];
};

// Its parameters are longer than its parent's, and its block as large as can be.
__global__ void __launch_bounds__(1024) child(float *x, Offsets offsets)
{
    float &own = x[threadIdx.x];
    own = gain / (own - offsets.values[threadIdx.x % 40]); // birth child
}

__global__ void descend(float *x, int depth)
{
    x[threadIdx.x] += gain * float(depth);
    if (depth && !threadIdx.x)
        descend<<<1, 32, 0, cudaStreamTailLaunch>>>(x, depth - 1);
}

__device__ void (*next_kernel)(float *, int) = descend;

__global__ void parent(float *x, float *y, int *zeroed)
{
    Offsets offsets = {};
    offsets.values[6] = 7;
    child<<<1, 1024>>>(x, offsets);
    next_kernel<<<1, 32, 0, cudaStreamTailLaunch>>>(y, 3);
    cudaMemsetAsync(zeroed, 0, 64 * sizeof(int));
}

void set_gain(float value)
{
    OK(cudaMemcpyToSymbol(gain, &value, sizeof value));
    OK(cudaDeviceSynchronize());
}

void kernels()
{
    Buffer<> x(1000 + 24), y(32);
    Buffer<int> zeroed(100);
    x.set(1006, 1);
    set_gain(2);
    parent<<<1, 1>>>(x.data, y.data, zeroed.data);
    x.print();
    y.print();
    zeroed.print();
}

__global__ void amplify(float *x)
{
    x[threadIdx.x] *= gain; // birth amplify
}

__global__ void start(cudaGraphExec_t exec)
{
    cudaGraphLaunch(exec, cudaStreamGraphFireAndForget);
}

template <class Work> cudaGraphExec_t graph_of(unsigned flags, Work work)
{
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work(stream);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&exec, graph, flags));
    OK(cudaGraphUpload(exec, stream));
    OK(cudaStreamSynchronize(stream));
    return exec;
}

// The constant changes after the inner graph is uploaded. Only the last value overflows.
void graph()
{
    Buffer<> x(32);
    cudaGraphExec_t inner = graph_of(cudaGraphInstantiateFlagDeviceLaunch, [&](cudaStream_t stream) {
        amplify<<<1, 32, 0, stream>>>(x.data);
    });
    cudaGraphExec_t outer =
        graph_of(0, [&](cudaStream_t stream) { start<<<1, 1, 0, stream>>>(inner); });
    for (float value : {2.f, 5.4e36f}) {
        set_gain(value);
        OK(cudaGraphLaunch(outer, nullptr));
        x.print();
    }
}

// It gives up, so that too few resident blocks show as another result.
__global__ void __launch_bounds__(256, 4) meet(float *x, unsigned *arrived)
{
    constexpr int KEPT = 52;
    float kept[KEPT], *mine = x + (blockIdx.x * 256 + threadIdx.x) * KEPT;
    for (int i = 0; i < KEPT; i++)
        kept[i] = __ldcg(mine + i) * 1.5f + i;
    __syncthreads();
    if (!threadIdx.x) {
        atomicAdd(arrived, 1);
        long long start = clock64();
        while (*(volatile unsigned *)arrived < gridDim.x && clock64() - start < 4000000000) {
        }
        atomicAdd(arrived + 1, *(volatile unsigned *)arrived == gridDim.x);
    }
    __syncthreads();
    float factor = __ldcg(x + gridDim.x * 256 * KEPT);
    for (int i = 0; i < KEPT; i++)
        mine[i] = kept[i] * factor - kept[KEPT - 1 - i];
}

// The grid fills the context's multiprocessors, which are few of the device's.
void green_context()
{
    CUdevResource all, part;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUstream stream;
    unsigned parts = 1;
    int each;
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, meet, 256, 0));
    OK(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM));
    OK(cuDevSmResourceSplitByCount(&part, &parts, &all, nullptr, 0, 16));
    OK(cuDevResourceGenerateDesc(&description, &part, 1));
    OK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    OK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    unsigned blocks = part.sm.smCount * each;
    Buffer<> x(blocks * 256 * 52 + 1);
    Buffer<unsigned> arrived(std::vector<unsigned>(2));
    meet<<<blocks, 256, 0, stream>>>(x.data, arrived.data);
    OK(cudaStreamSynchronize(stream));
    OK(cuStreamDestroy(stream));
    OK(cuGreenCtxDestroy(green));
    arrived.print();
    x.print();
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv, {SCENARIO(kernels), SCENARIO(graph), SCENARIO(green_context)});
}
