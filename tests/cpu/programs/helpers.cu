// Static kernels whose faults lie two inlined calls deep, one for each tool.
#include <cstring>

#define HELPER __device__ __forceinline__

namespace maths
{
template <typename T> HELPER T root(T x)
{
    return sqrtf(x); // root
}
} // namespace maths

HELPER float length(float x)
{
    return 2 * maths::root(x - 1); // length
}

static __global__ void measure(float *x)
{
    x[threadIdx.x] = length(x[threadIdx.x]); // measure
}

__device__ __noinline__ float apart(float x)
{
    return 3 + maths::root(x - 2); // apart
}

static __global__ void call(float *x)
{
    x[threadIdx.x] = apart(x[threadIdx.x]); // call
}

HELPER void put(float *x, size_t at, float value)
{
    x[at] = value; // put
}

HELPER void put_column(float *x, size_t row)
{
    put(x, row * 64, blockIdx.x); // put_column
}

static __global__ void columns(float *x)
{
    put_column(x, threadIdx.x); // columns
}

static __global__ void astray(float *x)
{
    put_column(x, 1ull << 36); // astray
}

HELPER void lock(int *word)
{
    while (atomicCAS(word, 0, 1)) {} // lock
}

HELPER void add_alone(int *words)
{
    lock(words); // add_alone
    __syncwarp();
    words[1]++;
    atomicExch(words, 0);
}

static __global__ void count(int *words)
{
    add_alone(words); // count
}

HELPER float repeat(float x, unsigned times)
{
#pragma unroll 1
    for (unsigned i = 0; i < times; i++) // repeat
        x = __sinf(x);
    return x;
}

HELPER float settle(float x)
{
    return repeat(x, threadIdx.x + 1); // settle
}

static __global__ void uneven(float *x)
{
    x[threadIdx.x] = settle(x[threadIdx.x]); // uneven
}

int main(int, char **words)
{
    float *x;
    cudaMalloc(&x, 1 << 16);
    cudaMemset(x, 0, 1 << 16);
    if (!strcmp(words[1], "measure"))
        measure<<<1, 32>>>(x);
    if (!strcmp(words[1], "call"))
        call<<<1, 32>>>(x);
    if (!strcmp(words[1], "columns"))
        columns<<<16, 128>>>(x);
    if (!strcmp(words[1], "astray"))
        astray<<<1, 1>>>(x);
    if (!strcmp(words[1], "count"))
        count<<<1, 32>>>((int *)x);
    if (!strcmp(words[1], "uneven"))
        uneven<<<1, 32>>>(x);
    return cudaDeviceSynchronize() != cudaSuccess;
}
