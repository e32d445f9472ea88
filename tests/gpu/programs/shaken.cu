// Programs whose results `fence` must leave as they are, on either device.
#include "buffer.cuh"

#include <cooperative_groups.h>
#include <cub/device/device_scan.cuh>

constexpr int PATIENCE = 1 << 22;

template <class T> std::vector<T> read(const Buffer<T> &buffer)
{
    std::vector<T> values(buffer.count);
    OK(cudaGetLastError());
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(values.data(), buffer.data, buffer.count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
}

// Each thread adds 1 to its own word if its lane, warp and block are those that its ids imply.
__global__ void sign(int *signatures, int *homes)
{
    __shared__ int first_block;
    int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    int block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z), lane;
    asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
    if (thread == 0) {
        first_block = block;
        asm volatile("mov.u32 %0, %%smid;" : "=r"(homes[block]));
    }
    __syncthreads();
    bool fits = lane == thread % 32 && first_block == block;
    fits &= __shfl_sync(__activemask(), thread, 0) == thread - lane;
    atomicAdd(&signatures[block * blockDim.x * blockDim.y * blockDim.z + thread], fits);
}

// Its checksum tells which multiprocessor ran each block.
void sign_with(dim3 grid, dim3 block, bool in_graph = false)
{
    size_t blocks = grid.x * grid.y * grid.z;
    Buffer<int> signatures(std::vector<int>(blocks * block.x * block.y * block.z)), homes(blocks);
    cudaStream_t stream = new_stream();
    if (in_graph)
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    sign<<<grid, block, 0, stream>>>(signatures.data, homes.data);
    if (in_graph) {
        cudaGraph_t graph;
        cudaGraphExec_t exec;
        OK(cudaStreamEndCapture(stream, &graph));
        OK(cudaGraphInstantiate(&exec, graph));
        OK(cudaGraphLaunch(exec, stream));
    }
    for (int signature : read(signatures))
        OK(signature != 1);
    homes.print();
}

void shapes()
{
    for (dim3 block : {dim3(256), dim3(96), dim3(100), dim3(16, 12), dim3(48, 4), dim3(8, 4, 6)})
        for (dim3 grid : {dim3(7), dim3(2, 3, 2)})
            sign_with(grid, block);
}

void graph()
{
    sign_with(12, 128, true);
}

// Every block waits for the one before it, or with `for_all` for all others.
__global__ void await(int *arrived, int *given_up, bool for_all)
{
    if (threadIdx.x)
        return;
    if (for_all)
        atomicAdd(arrived, 1);
    int tries = 0;
    while (atomicAdd(arrived, 0) < (for_all ? gridDim.x : blockIdx.x) && ++tries < PATIENCE)
        __nanosleep(20);
    atomicAdd(given_up, tries == PATIENCE);
    if (!for_all)
        atomicAdd(arrived, 1);
}

void await_in(int waves, bool for_all)
{
    int multiprocessors, each;
    OK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, await, 1024, 0));
    Buffer<int> counts(std::vector<int>(2));
    await<<<waves * multiprocessors * each, 1024>>>(counts.data, counts.data + 1, for_all);
    OK(read(counts)[1]);
}

void in_order()
{
    await_in(3, false);
    sign_with(301, 1024);
}

void full()
{
    await_in(1, true);
}

// Each warp hands a number to one of another block, through a flag. The grid fills the device.
struct Mailbox {
    alignas(256) volatile int number;
    alignas(256) volatile int flag;
};

__global__ void hand_over(Mailbox *boxes, int *stale, int round, bool has_fences)
{
    int warps = blockDim.x / 32, own = blockIdx.x * warps + threadIdx.x / 32;
    Mailbox &to = boxes[own], &from = boxes[(own + 5 * warps) % (gridDim.x * warps)];
    if (threadIdx.x % 32)
        return;
    to.number = round;
    if (has_fences)
        __threadfence();
    to.flag = round;
    while (from.flag != round) {
    }
    if (has_fences)
        __threadfence();
    if (from.number != round)
        atomicAdd(stale, 1);
}

void hand_over_in(int rounds, bool has_fences)
{
    int multiprocessors, each;
    OK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, hand_over, 256, 0));
    Buffer<int> stale(std::vector<int>(1));
    Mailbox *boxes;
    size_t size = multiprocessors * each * 8 * sizeof(Mailbox);
    OK(cudaMalloc(&boxes, size));
    OK(cudaMemset(boxes, 0, size));
    for (int round = 1; round <= rounds; round++)
        hand_over<<<multiprocessors * each, 256>>>(boxes, stale.data, round, has_fences);
    printf("stale=%d\n", read(stale)[0]);
}

void full_unfenced()
{
    hand_over_in(100, false);
}

void full_fenced()
{
    hand_over_in(100, true);
}

#if __CUDA_ARCH__ && __CUDA_ARCH__ < 900
__global__ void rank_in_cluster(int *) {}
#else
__global__ void __cluster_dims__(4) rank_in_cluster(int *wrong)
{
    atomicAdd(wrong, cooperative_groups::this_cluster().block_rank() != blockIdx.x % 4);
}
#endif

void clusters()
{
    Buffer<int> wrong(std::vector<int>(1));
    for (int round = 0; round < 8; round++)
        rank_in_cluster<<<12, 64>>>(wrong.data);
    OK(read(wrong)[0]);
}

__global__ void fill(unsigned *values, size_t count)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        values[i] = i;
}

__global__ void compare(const unsigned *sums, size_t count, int *wrong)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        if (sums[i] != unsigned(i * (i + 1) / 2))
            atomicAdd(wrong, 1);
}

void scan_of(size_t count, int rounds)
{
    Buffer<int> wrong(std::vector<int>(1));
    unsigned *values;
    void *storage;
    size_t size = 0;
    OK(cudaMalloc(&values, count * sizeof *values));
    OK(cub::DeviceScan::InclusiveSum(nullptr, size, values, values, count));
    OK(cudaMalloc(&storage, size));
    for (int round = 0; round < rounds; round++) {
        fill<<<count / 20000, 256>>>(values, count);
        OK(cub::DeviceScan::InclusiveSum(storage, size, values, values, count));
        compare<<<count / 20000, 256>>>(values, count, wrong.data);
    }
    OK(read(wrong)[0]);
}

void small_scan()
{
    scan_of(40000, 4);
}

void large_scan()
{
    scan_of(100000000, 20);
    scan_of(300000, 200); // its whole grid is resident, so its blocks move
}

// The fault also stops the kernel that would end the stress.
void faults()
{
    fill<<<1, 32>>>(nullptr, 32);
    OK(cudaDeviceSynchronize());
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {SCENARIO(shapes), SCENARIO(graph), SCENARIO(in_order), SCENARIO(full),
                         SCENARIO(clusters), SCENARIO(small_scan), SCENARIO(large_scan),
                         SCENARIO(faults), SCENARIO(full_unfenced), SCENARIO(full_fenced)});
}
