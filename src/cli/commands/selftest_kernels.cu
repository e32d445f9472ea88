#include "selftest.cuh"

__constant__ float table[3];

template <class T> __device__ __noinline__ T sum(T a, T b)
{
    return a + b;
}

template <class T> __device__ __noinline__ T product(T a, T b)
{
    return a * b;
}

template <class T> __device__ T (*pointers[2])(T, T) = {sum<T>, product<T>};

// Each lane takes one of three ways, and a shuffle then needs them all together again.
template <class T> __device__ T divergent(T a, T b, int i)
{
    if (i % 3 == 0)
        for (int k = 0; k <= i % 2; k++)
            a *= b;
    else if (i % 32 == 7)
        a = a / b;
    return __shfl_xor_sync(~0u, a, 1);
}

template <class T> __device__ T crowded(const volatile T *values, T a, int i)
{
    T held[CROWD];
#pragma unroll
    for (int k = 0; k < CROWD; k++)
        held[k] = a * values[(i + k) % VALUES];
    __syncthreads();
    T largest = values[0];
#pragma unroll
    for (int k = CROWD; k--;)
        largest = fmax(largest, held[k] + values[k % VALUES]);
    return largest;
}

#define DEFINE(T, name, computed, counted)                                                         \
    extern "C" __global__ void name##_##T(const T *values, T *results)                             \
    {                                                                                              \
        int i = blockIdx.x * BLOCK + threadIdx.x;                                                  \
        [[maybe_unused]] T a = values[i % VALUES], b = values[i / VALUES % VALUES],                \
                           c = values[i / VALUES / VALUES];                                        \
        results[i] = computed;                                                                     \
    }
OPERATIONS(DEFINE, float)
OPERATIONS(DEFINE, double)
