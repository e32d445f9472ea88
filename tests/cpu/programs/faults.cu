// Kernels that the CPU device cannot finish. Each scenario ignores that, and exits with 0.
#include "buffer.cuh"

#include <cassert>

__global__ void healthy(float *x)
{
    x[threadIdx.x] *= 2;
}

__global__ void stray(float *x, long long step)
{
    if (x[threadIdx.x] > 2)
        x[threadIdx.x * step] = x[threadIdx.x] * 3; // address
}

__global__ void askew(float *x)
{
    *reinterpret_cast<float *>(reinterpret_cast<char *>(x) + 2) = x[1] * 3; // alignment
}

__global__ void asserts(float *x)
{
    assert(x[threadIdx.x] * 2 < 6); // assertion
}

__global__ void traps(float *x)
{
    if (x[threadIdx.x] * 2 > 5)
        asm volatile("trap;"); // trap
}

__global__ void fetches(float *x, cudaTextureObject_t texture)
{
    x[threadIdx.x] += tex1Dfetch<float>(texture, threadIdx.x);
}

template <class Work> void after_healthy(Work work)
{
    Buffer<> x(3);
    Buffer<> other(3);
    healthy<<<1, 3>>>(other.data);
    work(x.data);
    cudaDeviceSynchronize();
}

constexpr long long FAR = 1ll << 40;

void address()
{
    after_healthy([](float *x) { stray<<<1, 3>>>(x, FAR); }); // launch
}

void alignment()
{
    after_healthy([](float *x) { askew<<<1, 1>>>(x); });
}

void assertion()
{
    after_healthy([](float *x) { asserts<<<1, 3>>>(x); });
}

void trap()
{
    after_healthy([](float *x) { traps<<<1, 3>>>(x); });
}

// The graph's last kernel never runs.
void in_graph()
{
    after_healthy([](float *x) {
        cudaStream_t stream = new_stream();
        cudaGraph_t graph;
        cudaGraphExec_t exec;
        OK(cudaDeviceSynchronize());
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        stray<<<1, 3, 0, stream>>>(x, FAR);
        healthy<<<1, 3, 0, stream>>>(x);
        OK(cudaStreamEndCapture(stream, &graph));
        OK(cudaGraphInstantiate(&exec, graph));
        OK(cudaGraphLaunch(exec, stream));
    });
}

void instruction()
{
    after_healthy([](float *x) { fetches<<<1, 3>>>(x, 1); });
}

void runtime_call()
{
    after_healthy([](float *) {
        cudaArray_t array;
        cudaChannelFormatDesc format = {32, 0, 0, 0, cudaChannelFormatKindFloat};
        cudaMallocArray(&array, &format, 4);
    });
}

void launch_attribute()
{
    after_healthy([](float *x) {
        cudaLaunchAttribute event = {cudaLaunchAttributeProgrammaticEvent};
        cudaLaunchConfig_t config = {2, 1, 0, nullptr, &event, 1};
        cudaLaunchKernelEx(&config, healthy, x);
    });
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {SCENARIO(address), SCENARIO(alignment), SCENARIO(assertion),
                         SCENARIO(trap), SCENARIO(in_graph), SCENARIO(instruction),
                         SCENARIO(runtime_call), SCENARIO(launch_attribute)});
}
