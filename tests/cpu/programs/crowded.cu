// A kernel that keeps every register alive and has nothing on its stack, so probes must spill.
#include <cstdio>

constexpr int HELD = 100, THREADS = 32;

__global__ void crowded(const volatile float *values, float *sums)
{
    float held[HELD], sum = 0;
#pragma unroll
    for (int k = 0; k < HELD; k++)
        held[k] = values[k + threadIdx.x];
    __syncthreads();
    sums[THREADS + threadIdx.x] = values[0] * (threadIdx.x == 5 ? 3e38f : 1.f); // overflows
#pragma unroll
    for (int k = HELD; k--;)
        sum = sum * 0.5f + held[k] * values[k];
    sums[threadIdx.x] = sum;
}

int main()
{
    float *values, *sums;
    cudaMallocManaged(&values, (HELD + THREADS) * sizeof *values);
    cudaMallocManaged(&sums, 2 * THREADS * sizeof *sums);
    for (int i = 0; i < HELD + THREADS; i++)
        values[i] = i + 2;
    crowded<<<1, THREADS>>>(values, sums);
    cudaDeviceSynchronize();
    for (int i = 0; i < 2 * THREADS; i++)
        printf("%a\n", sums[i]);
}
