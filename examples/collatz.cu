// Counts the steps of the Collatz sequence for each start. Neighbours need very different numbers,
// so most lanes of a warp wait for its slowest.
#include <cstdio>

constexpr int STARTS = 4096;

__global__ void count_steps(unsigned *total)
{
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x + 2, steps = 0;
    do {
        x = x & 1 ? 3 * x + 1 : x / 2;
        steps++;
    } while (x != 1);
    atomicAdd(total, steps);
}

int main()
{
    unsigned *total;
    cudaMallocManaged(&total, sizeof *total);
    *total = 0;
    count_steps<<<STARTS / 256, 256>>>(total);
    if (cudaDeviceSynchronize())
        return 1;
    printf("%u steps\n", *total);
}
