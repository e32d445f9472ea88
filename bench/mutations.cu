// Five correct kernels, from whose PTX mutations.py deletes one barrier, wait or fence at a time.
// Usage: mutations CUBIN NAME...   Each name is that of a kernel below, with _N for a mutant.
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cuda_pipeline.h>

#include <cstdio>
#include <cstring>
#include <vector>

constexpr int BLOCKS = 4, WORDS = 1 << 20;
#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)

// 64 x 64 tiles of a product of 128 x 128 matrices, through two stages that cp.async fills.
KERNEL(256) gemm(const float *in, float *out, int steps)
{
    constexpr int N = 128, DEPTH = 16;
    __shared__ alignas(16) float a[2][DEPTH][64], b[2][DEPTH][64], c[64][64];
    int x = threadIdx.x % 16 * 4, y = threadIdx.x / 16, row = blockIdx.x / 2 * 64, column = blockIdx.x % 2 * 64;
    auto fetch = [&](int step) {
        __pipeline_memcpy_async(&a[step & 1][y][x], in + (step * DEPTH + y) * N + row + x, 16);
        __pipeline_memcpy_async(&b[step & 1][y][x], in + (N + step * DEPTH + y) * N + column + x, 16);
    };
    float sums[4][4] = {};
    fetch(0);
    __pipeline_commit();
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        if (step + 1 < steps)
            fetch(step + 1);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        for (int k = 0; k < DEPTH; k++)
            for (int i = 0; i < 16; i++)
                sums[i / 4][i % 4] += a[step & 1][k][y * 4 + i / 4] * b[step & 1][k][x + i % 4];
        __syncthreads();
    }
    for (int i = 0; i < 16; i++)
        c[y * 4 + i / 4][x + i % 4] = sums[i / 4][i % 4];
    __syncthreads();
    for (int i = threadIdx.x; i < 64 * 64; i += 256)
        out[(row + i / 64) * N + column + i % 64] = c[i / 64][i % 64];
}

// CUB sums each tile, and the last block to finish adds up the blocks' sums.
KERNEL(256) reduction(const float *in, float *out, int steps)
{
    using Reduce = cub::BlockReduce<float, 256, cub::BLOCK_REDUCE_RAKING>;
    __shared__ Reduce::TempStorage storage;
    __shared__ bool is_last;
    float sum = 0;
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        sum += Reduce(storage).Sum(in[(blockIdx.x * steps + step) * 256 + threadIdx.x]);
        __syncthreads();
    }
    if (!threadIdx.x) {
        out[2 + blockIdx.x] = sum;
        __threadfence();
        is_last = atomicInc((unsigned *)out + 1, gridDim.x - 1) == gridDim.x - 1;
        __threadfence();
    }
    __syncthreads();
    if (!is_last)
        return;
    sum = Reduce(storage).Sum(threadIdx.x < gridDim.x ? out[2 + threadIdx.x] : 0);
    if (!threadIdx.x)
        *out = sum;
}

// CUB's load, scan and store share one piece of shared memory.
KERNEL(128) scan(const float *in, float *out, int steps)
{
    using Load = cub::BlockLoad<float, 128, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Scan = cub::BlockScan<float, 128>;
    using Store = cub::BlockStore<float, 128, 4, cub::BLOCK_STORE_TRANSPOSE>;
    __shared__ union {
        Load::TempStorage load;
        Scan::TempStorage scan;
        Store::TempStorage store;
    } storage;
    float carry = 0;
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        float items[4], total;
        int start = (blockIdx.x * steps + step) * 512;
        Load(storage.load).Load(in + start, items);
        __syncthreads();
        Scan(storage.scan).InclusiveSum(items, items, total);
        __syncthreads();
        for (float &item : items)
            item += carry;
        carry += total;
        Store(storage.store).Store(out + start, items);
        __syncthreads();
    }
}

// Attention with a running softmax. A warp has 8 queries, and a lane one key of each tile.
KERNEL(128) attention(const float *in, float *out, int steps)
{
    constexpr int D = 32, ROWS = 8;
    __shared__ float q[32][D], k[32][D + 1], v[32][D], p[4][D];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    float top[ROWS], total[ROWS] = {}, result[ROWS] = {};
    for (int r = 0; r < ROWS; r++) {
        q[r * 4 + warp][lane] = in[(blockIdx.x * 32 + r * 4 + warp) * D + lane];
        top[r] = -1e30f;
    }
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        __syncthreads();
        for (int r = warp; r < 32; r += 4) {
            k[r][lane] = in[8192 + (step * 32 + r) * D + lane];
            v[r][lane] = in[32768 + (step * 32 + r) * D + lane];
        }
        __syncthreads();
#pragma unroll 1
        for (int r = 0; r < ROWS; r++) {
            float score = 0;
            for (int d = 0; d < D; d++)
                score += q[warp * ROWS + r][d] * k[lane][d];
            float highest = fmaxf(top[r], score);
            for (int by = 16; by; by /= 2)
                highest = fmaxf(highest, __shfl_xor_sync(~0u, highest, by));
            float scale = __expf(top[r] - highest), sum = 0, mix = 0;
            p[warp][lane] = __expf(score - highest);
            __syncwarp();
            for (int j = 0; j < 32; j++) {
                sum += p[warp][j];
                mix += p[warp][j] * v[j][lane];
            }
            top[r] = highest;
            total[r] = total[r] * scale + sum;
            result[r] = result[r] * scale + mix;
        }
    }
    for (int r = 0; r < ROWS; r++)
        out[(blockIdx.x * 32 + warp * ROWS + r) * D + lane] = result[r] / total[r];
}

__device__ unsigned in_shared(const void *pointer)
{
    return unsigned(__cvta_generic_to_shared(pointer));
}

// It gives up after a while, so that no mutant hangs.
__device__ __forceinline__ void await_phase(unsigned long long *barrier, int parity)
{
    long long start = clock64();
    unsigned is_over;
    do
        asm volatile("{.reg .pred p;\n mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n selp.u32 %0, 1, 0, p;}"
                     : "=r"(is_over) : "r"(in_shared(barrier)), "r"(parity) : "memory");
    while (!is_over && clock64() - start < 200000000);
}

// One warp's bulk copies feed a warp group's wgmma through two stages, and bulk stores take the sums away.
KERNEL(160) pipeline(const float *in, float *out, int steps)
{
    constexpr int TILE = 2304; // bytes: 64 x 16 halves, and 8 x 16
    __shared__ alignas(128) char stages[2][TILE];
    __shared__ alignas(128) float4 results[128];
    __shared__ unsigned long long full[2], empty[2];
    if (threadIdx.x < 2) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(in_shared(full + threadIdx.x)) : "memory");
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 128;" ::"r"(in_shared(empty + threadIdx.x)) : "memory");
    }
    __syncthreads();
#pragma unroll 1
    for (int step = 0; threadIdx.x == 128 && step < steps; step++) {
        unsigned barrier = in_shared(full + step % 2);
        await_phase(empty + step % 2, (step / 2 & 1) ^ 1);
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "n"(TILE) : "memory");
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     ::"r"(in_shared(stages[step % 2])), "l"(in + step * TILE), "n"(TILE), "r"(barrier) : "memory");
    }
    if (threadIdx.x >= 128)
        return;
    float4 sums = {};
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        auto describe = [](const char *at) { return in_shared(at) >> 4 | 8ULL << 16 | 16ULL << 32; };
        await_phase(full + step % 2, step / 2 & 1);
        asm volatile("wgmma.fence.sync.aligned;\n"
                     "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;\n"
                     "wgmma.commit_group.sync.aligned;\n wgmma.wait_group.sync.aligned 0;"
                     : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
                     : "l"(describe(stages[step % 2])), "l"(describe(stages[step % 2] + 2048)) : "memory");
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(in_shared(empty + step % 2)) : "memory");
        if (!threadIdx.x)
            asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
        asm volatile("bar.sync 1, 128;" ::: "memory");
        results[threadIdx.x] = sums;
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        asm volatile("bar.sync 1, 128;" ::: "memory");
        if (!threadIdx.x)
            asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 2048;\n cp.async.bulk.commit_group;"
                         ::"l"(out + (blockIdx.x * steps + step) * 512), "r"(in_shared(results)) : "memory");
    }
    if (!threadIdx.x)
        asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        unsigned threads;
    } kernels[] = {{"gemm", 256}, {"reduction", 256}, {"scan", 128}, {"attention", 128}, {"pipeline", 160}};
    std::vector<float> values(WORDS);
    for (int i = 0; i < WORDS; i++)
        values[i] = float(i * 7 % 31) / 32;
    float *in, *out;
    int steps = 8;
    cudaLibrary_t library;
    if (argc < 2 || cudaMalloc(&in, 4 * WORDS) || cudaMalloc(&out, 4 * WORDS) ||
        cudaMemcpy(in, values.data(), 4 * WORDS, cudaMemcpyHostToDevice) ||
        cudaLibraryLoadFromFile(&library, argv[1], nullptr, nullptr, 0, nullptr, nullptr, 0))
        return puts("cuda error"), 2;
    for (int i = 2; i < argc; i++) {
        for (auto &each : kernels) {
            cudaKernel_t kernel;
            void *arguments[] = {&in, &out, &steps};
            if (!strncmp(argv[i], each.name, strlen(each.name)) &&
                (cudaMemset(out, 0, 4 * WORDS) || cudaLibraryGetKernel(&kernel, library, argv[i]) ||
                 cudaLaunchKernel(kernel, BLOCKS, each.threads, arguments, 0, nullptr) || cudaDeviceSynchronize()))
                return printf("%s failed\n", argv[i]), 2;
        }
    }
}
