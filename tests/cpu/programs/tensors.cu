// Kernels for python_tensors.py.
extern "C" __global__ void halve(float *x) { *x /= 2; } // ctypes_driver.py asks for it

extern "C" __global__ void root(const float *in, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = sqrtf(in[i]);
}

// As in a matrix product, values pass through shared memory, which hides their addresses.
extern "C" __global__ void staged_sum(const float *in, float *out, int n)
{
    __shared__ float tile[32];
    float sum = 0;
    for (int start = 0; start < n; start += 32) {
        tile[threadIdx.x] = start + threadIdx.x < n ? in[start + threadIdx.x] : 0;
        __syncthreads();
#pragma unroll 1
        for (int i = 0; i < 32; i++)
            sum += tile[i] * 2;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}
