// A CUDA library that the tests of the Python package load with ctypes.
#include <cuda_runtime.h>

static __device__ float cell[2];

__global__ void take_root(float x, int rounds)
{
    for (int i = 0; i < rounds; i++)
        atomicAdd(&cell[1], 1.0f);
    cell[0] = sqrtf(x + threadIdx.x); // root <b>&amp;
}

__global__ void double_cell()
{
    cell[0] *= 2;
}

__global__ void clamp_root(float x)
{
    cell[0] = fmaxf(sqrtf(x + threadIdx.x), 0.0f); // clamp
}

__global__ void collide(int *word)
{
    word[0] = word[1 - blockIdx.x] + blockIdx.x;
}

__global__ void store_at(int *word)
{
    *word = 1;
}

static cudaGraphExec_t recorded;
static cudaStream_t stream;

extern "C" {

float fetch()
{
    float value = 0;
    cudaMemcpyFromSymbol(&value, cell, sizeof value);
    return value;
}

// It returns before the kernel has ended, which takes longer with each round.
int start_root(float x, int rounds)
{
    take_root<<<1, 1>>>(x, rounds);
    return cudaGetLastError();
}

float root(float x)
{
    start_root(x, 0);
    return fetch();
}

float twice()
{
    double_cell<<<1, 1>>>();
    return fetch();
}

float clamped_root(float x)
{
    clamp_root<<<1, 1>>>(x);
    return fetch();
}

int race()
{
    int *words;
    cudaMalloc(&words, 2 * sizeof *words);
    collide<<<2, 1>>>(words);
    return cudaGetLastError();
}

int fault()
{
    store_at<<<1, 1>>>(nullptr);
    return cudaGetLastError();
}

int begin_capture()
{
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
}

int capture_root(float x)
{
    cudaGraph_t graph;
    take_root<<<1, 1, 0, stream>>>(x, 0);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&recorded, graph);
    return cudaGraphDestroy(graph);
}

int replay()
{
    return cudaGraphLaunch(recorded, stream);
}
}
