// Launches and copies in several ways. A comment names each line for the tests.
#include <cstdio>

extern "C" __global__ void halve(float *x) { x[threadIdx.x] *= 0.5f; }

__global__ void plain(float *x) { x[threadIdx.x] += 1; }

namespace {
template <int N> __global__ void generic(float *x) { x[threadIdx.x] += N; }
} // namespace

__global__ void by_call(float *x) { x[threadIdx.x] -= 1; }

__global__ void captured(float *x) { x[threadIdx.x] *= 3; }

__global__ void repeated(float *x) { x[threadIdx.x] *= 1.5f; }

static inline __attribute__((always_inline)) void inlined(float *x)
{
    generic<2><<<1, 1>>>(x); // generic
}

// Its name is like one of the runtime's.
__attribute__((noinline)) int cudaHelper(float *x)
{
    void *arguments[] = {&x};
    return cudaLaunchKernel(by_call, 1, 1, arguments) != cudaSuccess; // by_call
}

int main()
{
    float value = NAN, *x;
    cudaMalloc(&x, sizeof value);
    cudaMemcpy(x, &value, sizeof value, cudaMemcpyHostToDevice); // copy
    cudaMemset(x, 0, sizeof value);
    plain<<<1, 1>>>(x); // plain
    halve<<<1, 1>>>(x); // halve
    inlined(x);         // inlined
    int failed = cudaHelper(x); // helper

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    captured<<<1, 1, 0, stream>>>(x); // captured
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&exec, graph);
    cudaGraphLaunch(exec, stream);
    cudaStreamSynchronize(stream);

    for (volatile int i = 0; i < 5; i = i + 1)
        repeated<<<1, 1>>>(x); // repeated
    return failed || cudaDeviceSynchronize();
}
