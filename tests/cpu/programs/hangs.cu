// Kernels that hang under some schedulers or interleavings, and some that only seem to.
#include "buffer.cuh"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <thread>
#include <unistd.h>

// The two programs of Habermaier and Knapp.
__global__ void lock_by_id(int *out)
{
    volatile __shared__ int lock;
    lock = 0;
    __syncthreads();
    while (lock != threadIdx.x) {} // lock_by_id spins
    lock = lock + 1;               // lock_by_id releases
    *out = 32;
}

// With a plain increment, the compiler would guard it and leave no branch to diverge at.
__global__ void take_turns(int *out)
{
    volatile __shared__ int next;
    next = 0;
    __syncthreads();
    while (next != 32) {
        if (threadIdx.x == next)
            atomicAdd((int *)&next, 1);
    }
    *out = next;
}

__global__ void two_locks(int *locks, int stride)
{
    if (threadIdx.x % stride)
        return;
    int own = threadIdx.x / stride + blockIdx.x;
    while (atomicCAS(&locks[own], 0, 1)) {}
    while (atomicCAS(&locks[1 - own], 0, 1)) {} // two_locks second
    atomicExch(&locks[1 - own], 0);
    atomicExch(&locks[own], 0);
}

// Two warps in step would give way to each other for ever.
__global__ void give_way(int *locks)
{
    if (threadIdx.x % 32)
        return;
    int own = threadIdx.x / 32;
    for (;;) {
        atomicExch(&locks[own], 1);
        __nanosleep(0);
        int other = atomicAdd(&locks[1 - own], 0);
        __nanosleep(0);
        if (!other)
            break;
        atomicExch(&locks[own], 0);
    }
    atomicExch(&locks[own], 0);
}

__global__ void locked_sum(int *words)
{
    while (atomicCAS(words, 0, 1)) {}
    __threadfence();
    ((volatile int *)words)[1] += 1;
    __threadfence();
    atomicExch(words, 0);
}

// The holder waits at a reconvergence point for lanes that spin at two places.
__global__ void two_loops(volatile int *words)
{
    if (threadIdx.x % 3 == 1)
        while (words[0] != 1) {}
    else if (threadIdx.x % 3 == 2)
        while (atomicAdd((int *)words + 1, 0) != 1) {}
    words[0] = 1;
    words[1] = 1;
}

__global__ void await(volatile int *flag, volatile int *then)
{
    int tries = 0;
    while (!*flag) tries++; // await spins
    *then = tries + 1;
}

__global__ void await_plainly(volatile int *flag)
{
    while (!*flag) {}
}

__global__ void await_noisily(volatile int *flag, int *tries)
{
    while (!*flag) atomicAdd(tries, 1); // await_noisily spins
}

__global__ void await_under_lock(int *lock, volatile int *flag)
{
    for (int seen = 0; !seen;) {
        while (atomicCAS(lock, 0, 1)) {}
        seen = *flag;
        atomicExch(lock, 0);
    }
}

__global__ void await_with_backoff(volatile int *flag)
{
    for (unsigned tries = 0; !*flag; tries++)
        if (tries % 1024 == 1023) __nanosleep(10);
}

__global__ void await_briefly(volatile int *flag, int *out)
{
    for (auto start = clock64(); !*flag && (clock64() - start) >> 26 == 0;) {}
    *out = 1;
}

// Its count lives in another lane's register for half of the time.
__global__ void await_counted(volatile int *flag)
{
    for (int left = 100000; !*flag && __any_sync(~0u, left > 0); __syncthreads())
        left = __shfl_xor_sync(~0u, left, 1) - 1;
}

__global__ void grid_barrier(int *arrived)
{
    if (threadIdx.x == 0) {
        atomicAdd(arrived, 1);
        while (atomicAdd(arrived, 0) < gridDim.x) {} // grid_barrier spins
    }
    __syncthreads();
    arrived[1] = 1;
}

__global__ void crossed(int *out)
{
    if (threadIdx.x < 16) {
        __syncwarp(0x1ffff); // crossed first
        out[0] = 1;
    } else {
        __syncwarp(); // crossed second
        out[1] = 2;
    }
}

__global__ void iterate(float *x, long long rounds)
{
    float value = x[threadIdx.x];
#pragma unroll 1
    for (long long i = 0; i < rounds; i++) value = value * 0.5f + 1; // iterate runs
    x[threadIdx.x] = value;
}

// No two threads touch a word without a barrier between them.
__global__ void tree_sum(int *x)
{
    __shared__ int sums[64];
    sums[threadIdx.x] = x[threadIdx.x] + __shfl_xor_sync(~0u, threadIdx.x, 1);
    for (int half = 32; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        x[64 + blockIdx.x] = sums[0];
}

__global__ void groups(int *x)
{
    namespace cg = cooperative_groups;
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    int value = x[threadIdx.x] + threadIdx.x;
    for (int round = 0; round <= threadIdx.x / 8; round++)
        value += tile.shfl_down(value, 1) + tile.ballot(value & 2);
    if (threadIdx.x % 32 < 16)
        value += __shfl_xor_sync(0xffff, value, 5);
    value += cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), value, cg::plus<int>()) +
             __syncthreads_count(value & 1);
    atomicAdd(x + 64, value);
    x[threadIdx.x] = value;
}

struct Words : Buffer<int> {
    Words(size_t count = 2) : Buffer<int>(std::vector<int>(count)) {}
};

static void finish()
{
    OK(cudaDeviceSynchronize());
    puts("finished");
}

static int *pinned_flag()
{
    int *flag;
    OK(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    return flag;
}

#define LAUNCH(name, ...)                                                                          \
    Scenario                                                                                       \
    {                                                                                              \
        #name, [] {                                                                                \
            Words buffer(128);                                                                     \
            int *words = buffer.data;                                                              \
            __VA_ARGS__;                                                                           \
            finish();                                                                              \
        }                                                                                          \
    }

static void from_thread()
{
    int *flag = pinned_flag();
    Words words;
    await<<<1, 32>>>(flag, words.data);
    std::thread later([&] { usleep(400'000), *flag = 1; });
    finish();
    later.join();
}

static void copy_later(const Words &words)
{
    usleep(400'000);
    OK(cudaMemsetAsync(words.data, 1, 1, new_stream()));
}

static void from_host_function()
{
    int *flag = pinned_flag();
    Words words;
    await<<<1, 32, 0, new_stream()>>>(flag, words.data);
    OK(cudaLaunchHostFunc(new_stream(), [](void *flag) { usleep(400'000), *(int *)flag = 1; }, flag));
    finish();
}

static void left_waiting()
{
    await<<<1, 32>>>(pinned_flag(), Words().data);
    usleep(800'000);
    _exit(0);
}

static void in_graph()
{
    Words words, arrived;
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    locked_sum<<<1, 1, 0, stream>>>(words.data);
    grid_barrier<<<1, 1, 0, stream>>>(arrived.data);
    await<<<1, 32, 0, stream>>>(words.data, words.data + 1);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&exec, graph));
    puts("launching");
    OK(cudaGraphLaunch(exec, stream));
    finish();
}

int main(int argc, char **argv)
{
    alarm(60);
    return run_scenario(
        argc, argv,
        {LAUNCH(lock_by_id, lock_by_id<<<1, 32>>>(words)),
         LAUNCH(take_turns, take_turns<<<1, 32>>>(words)),
         LAUNCH(locks_in_lanes, two_locks<<<1, 2>>>(words, 1)),
         LAUNCH(locks_in_warps, two_locks<<<1, 64>>>(words, 32)),
         LAUNCH(locks_in_blocks, two_locks<<<2, 1>>>(words, 1)),
         LAUNCH(give_way, give_way<<<1, 64>>>(words)),
         LAUNCH(small_lock, locked_sum<<<2, 2>>>(words)),
         LAUNCH(large_lock, locked_sum<<<2, 64>>>(words)),
         LAUNCH(two_loops, two_loops<<<1, 32>>>(words)),
         LAUNCH(counting, await<<<3, 32>>>(words, words + 1)),
         LAUNCH(host_flag, await<<<1, 32>>>(pinned_flag(), words)),
         LAUNCH(noisy, await_noisily<<<1, 32>>>(words, words + 1)),
         LAUNCH(under_lock, await_under_lock<<<2, 1>>>(words, words + 1)),
         LAUNCH(backoff, await_with_backoff<<<1, 32>>>(words)),
         LAUNCH(clocked, await_briefly<<<1, 1>>>(words, words + 1)),
         LAUNCH(counted, await_counted<<<1, 64>>>(words)),
         LAUNCH(each_other, await<<<1, 1, 0, new_stream()>>>(words, words + 1);
                await<<<1, 1, 0, new_stream()>>>(words + 1, words)),
         LAUNCH(fitting_grid, grid_barrier<<<100, 64>>>(words)),
         LAUNCH(large_grid, grid_barrier<<<200, 64>>>(words)),
         LAUNCH(crossed, crossed<<<1, 32>>>(words)),
         LAUNCH(slow, iterate<<<1, 32>>>((float *)words, 1LL << 40)),
         LAUNCH(tree_sum, tree_sum<<<2, 64>>>(words); buffer.print()),
         LAUNCH(groups, groups<<<1, 64>>>(words); buffer.print()),
         LAUNCH(large_fill, iterate<<<100, 64>>>((float *)words, 0)),
         LAUNCH(from_copy, await<<<1, 32, 0, new_stream()>>>(words, words + 1); copy_later(buffer)),
         LAUNCH(plainly_from_copy, await_plainly<<<1, 1, 0, new_stream()>>>(words);
                copy_later(buffer)),
         SCENARIO(from_thread), SCENARIO(from_host_function),
         SCENARIO(left_waiting), SCENARIO(in_graph)});
}
