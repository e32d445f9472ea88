// The kernels of driver_calls.c.
__device__ int calls;
__constant__ int steps[3] = {1, 2, 3};

extern "C" __global__ void count()
{
    calls += steps[threadIdx.x];
}

extern "C" __global__ void store(int *at, int value)
{
    *at = value;
}
