// So much code lies behind this table that its functions are rewritten when they are first called.
#include "buffer.cuh"

#include <cassert>

using Stage = void (*)(float *, int);
extern __device__ Stage stages[];
__device__ int calls;

#define FOUR(text) text text text text
#define THOUSAND(text) FOUR(FOUR(FOUR(FOUR(FOUR(text)))))

template <int N> __device__ __noinline__ void ballast(float *x, int)
{
    float value = x[threadIdx.x];
    asm volatile(FOUR(THOUSAND("fma.rn.f32 %0, %0, %1, %1;")) : "+f"(value) : "f"(1.f / (N + 2)));
    x[threadIdx.x] += value;
}

__device__ __noinline__ void divide(float *x, int divisor)
{
    assert(divisor >= 0);
    if (!threadIdx.x)
        printf("call %d\n", ++calls);
    x[threadIdx.x] /= float(divisor + threadIdx.x); // birth divide
}

__device__ __noinline__ void forward(float *x, int stage)
{
    stages[stage](x, 1);
}

#define FOUR_STAGES(n) ballast<n>, ballast<n + 1>, ballast<n + 2>, ballast<n + 3>
__device__ Stage stages[] = {divide,         forward,        FOUR_STAGES(0), FOUR_STAGES(4),
                             FOUR_STAGES(8), FOUR_STAGES(12), ballast<16>};

__global__ void run_stage(float *x, int even, int odd, int argument)
{
    stages[threadIdx.x % 2 ? odd : even](x, argument);
}

// The birth is in the third launch, in a function that the first has called.
void stream()
{
    Buffer<> x(64);
    run_stage<<<1, 64>>>(x.data, 0, 2, 1);
    run_stage<<<1, 64>>>(x.data, 1, 1, 3);
    run_stage<<<1, 64>>>(x.data, 0, 0, 0);
    x.print();
}

// The program waits inside the driver while the warps ask for their function.
void graph()
{
    Buffer<> x(64), freed(64);
    cudaStream_t stream = new_stream();
    cudaGraph_t captured;
    cudaGraphExec_t exec;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    run_stage<<<1, 64, 0, stream>>>(x.data, 0, 4, 0);
    OK(cudaStreamEndCapture(stream, &captured));
    OK(cudaGraphInstantiate(&exec, captured));
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaFree(freed.data));
    x.print();
}

void reset()
{
    for (int round = 0; round < 2; round++) {
        graph();
        OK(cudaDeviceReset());
    }
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv, {SCENARIO(stream), SCENARIO(graph), SCENARIO(reset)});
}
