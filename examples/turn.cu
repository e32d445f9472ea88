// The threads of a warp take turns. That ends on today's GPUs, and hangs where a spinning lane never
// gives way to the others. docs/schedulers.md shows both.
__global__ void in_turn()
{
    volatile __shared__ int lock;
    lock = 0;
    __syncthreads();
    while (lock != threadIdx.x) {}
    lock = lock + 1;
}

int main()
{
    in_turn<<<1, 32>>>();
    return cudaDeviceSynchronize();
}
