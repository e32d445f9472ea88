// Prints the least and the most cycles that a block of each kernel takes, on copies of argv[1].
// The CPU device's clock counts instructions.
#include "buffer.cuh"

#include <algorithm>

constexpr int BLOCKS = 8;

__global__ void activate(const float4 *x, float *y, long long *cycles)
{
    long long start = clock64();
    float4 v = x[threadIdx.x];
    auto gelu = [](float u) { return .5f * u * (1 + erff(u * .707f)); };
    ((float4 *)y)[threadIdx.x] = {gelu(v.x), gelu(v.y), gelu(v.z), gelu(v.w)};
    cycles[blockIdx.x] = clock64() - start;
}

__global__ void multiply(const float4 *x, float *y, long long *cycles)
{
    long long start = clock64();
    __shared__ float4 left[8][2], right[8][32][2];
    for (int k = 0; k < 16; k++) {
        left[k / 2][k % 2] = x[k];
        right[k / 2][threadIdx.x][k % 2] = x[16 * threadIdx.x + k];
    }
    __syncthreads();
    float sums[64] = {};
#pragma unroll 2
    for (int k = 0; k < 256; k++) {
        const float *row = &left[k % 8][0].x, *column = &right[k % 8][threadIdx.x][0].x;
#pragma unroll
        for (int n = 0; n < 64; n++)
            sums[n] += row[n / 8] * column[n % 8];
    }
#pragma unroll
    for (int n = 0; n < 64; n++)
        y[64 * threadIdx.x + n] = sums[n];
    cycles[blockIdx.x] = clock64() - start;
}

int main(int, char **argv)
{
    Buffer<> x(std::vector<float>(2048, strtof(argv[1], nullptr))), y(2048);
    Buffer<long long> cycles(BLOCKS);
    for (auto kernel : {activate, multiply}) {
        long long seen[BLOCKS];
        kernel<<<BLOCKS, 32>>>((float4 *)x.data, y.data, cycles.data);
        OK(cudaMemcpy(seen, cycles.data, sizeof seen, cudaMemcpyDeviceToHost));
        auto [least, most] = std::minmax_element(seen, seen + BLOCKS);
        printf("%lld %lld\n", *least, *most);
    }
}
