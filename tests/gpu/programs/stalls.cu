// Programs that do not end in time, each for another reason, and some that only seem not to.
#include "buffer.cuh"

#include <chrono>
#include <unistd.h>

__device__ unsigned long long nanoseconds()
{
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

__global__ void await(volatile int *flag, int wanted)
{
    if (threadIdx.x == 0 && blockIdx.x == gridDim.x - 1)
        while (*flag < wanted) {} // await spins
    __syncthreads();              // await waits
    flag[1] = wanted;
}

// One thread polls for its block, as Triton's atomics and CUTLASS's semaphore do.
__global__ void relay(int *lock)
{
    __shared__ int seen;
    do {
        __syncthreads();
        if (threadIdx.x == 0)
            seen = atomicCAS(lock, 0, 1); // relay spins
        __syncthreads();
    } while (seen == 1);
}

__global__ void vote(volatile int *flag)
{
    while (__syncthreads_or(threadIdx.x == 0 && *flag == 1)) {} // vote spins
}

// It looks much the same, but each round takes new work.
__global__ void take_tickets(unsigned *next, unsigned end)
{
    __shared__ unsigned ticket;
    do {
        __syncthreads();
        if (threadIdx.x == 0)
            ticket = atomicAdd(next, 1);
        __syncthreads();
    } while (ticket < end);
}

__global__ void ncclLookalike(volatile int *flag)
{
    while (*flag < 2) {}
}

__global__ void hoisted(int *flag)
{
    if (*flag == 1)
        for (;;) __nanosleep(100); // hoisted spins
}

__global__ void crossed(int *out)
{
    if (threadIdx.x < 32)
        asm volatile("bar.sync 1, 96;"); // crossed first
    else
        asm volatile("bar.sync 2, 96;"); // crossed second
    out[threadIdx.x] = 0;
}

__global__ void linger(float *out, unsigned long long duration)
{
    float sum = 0;
    for (auto end = nanoseconds() + duration; nanoseconds() < end;) sum += 1; // linger runs
    *out = sum;
}

__global__ void take_turns(int *lock, volatile int *count, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        while (atomicCAS(lock, 0, 1) != 0) {}
        *count = *count + 1;
        __threadfence();
        atomicExch(lock, 0);
    }
}

__global__ void step(int *count) { atomicAdd(count, 1); }

// For `inspect`: the lock of Habermaier and Knapp, with a point where the warp must meet.
__global__ void in_turn(volatile int *turn)
{
    while (*turn != threadIdx.x) {} // in_turn spins
    __syncwarp();                   // in_turn meets
    *turn = threadIdx.x + 1;
}

__global__ void block_lock(int *lock, int *data)
{
    if (threadIdx.x == 0)
        while (atomicCAS(lock, 0, 1) != 0) {}
    __syncthreads();
    data[threadIdx.x]++;
    __syncthreads();
    if (threadIdx.x == 0)
        atomicExch(lock, 0);
}

static void finish()
{
    OK(cudaDeviceSynchronize());
    puts("finished");
}

static void unset_flag()
{
    Buffer<int> flag(2);
    await<<<3, 64>>>(flag.data, 1);
    await<<<3, 64>>>(flag.data, 2);
    finish();
}

// The driver holds its locks while these calls wait.
static void while_freeing()
{
    Buffer<int> flag(2), spare(1 << 20);
    await<<<3, 64>>>(flag.data, 1);
    await<<<3, 64>>>(flag.data, 2);
    OK(cudaFree(spare.data));
    finish();
}

static void with_full_queue()
{
    Buffer<int> flag(2);
    for (int i = 0; i < 10000; i++)
        await<<<3, 64>>>(flag.data, i ? 2 : 1);
    finish();
}

static void in_graph()
{
    Buffer<int> flag(2), count(1);
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    step<<<1, 1, 0, stream>>>(count.data);
    await<<<3, 64, 0, stream>>>(flag.data, 1);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&exec, graph));
    for (int replay = 1; replay <= 4; replay++) {
        if (replay == 3)
            OK(cudaMemsetAsync(flag.data, 0, sizeof(int), stream));
        OK(cudaGraphLaunch(exec, stream));
    }
    finish();
}

static void relayed()
{
    relay<<<1, 64>>>(Buffer<int>(1).data);
    finish();
}

static void voted()
{
    vote<<<1, 64>>>(Buffer<int>(1).data);
    finish();
}

static void tickets()
{
    take_tickets<<<1, 64>>>(Buffer<unsigned>(1).data, ~0u);
    finish();
}

static void endless()
{
    hoisted<<<1, 32>>>(Buffer<int>(1).data);
    finish();
}

static void named_barriers()
{
    crossed<<<1, 96>>>(Buffer<int>(96).data);
    finish();
}

static void slow()
{
    linger<<<1, 32>>>(Buffer<>(1).data, 20'000'000'000);
    finish();
}

static void contended()
{
    Buffer<int> words(std::vector<int>(2));
    take_turns<<<4, 1>>>(words.data, words.data + 1, 1 << 30);
    finish();
}

static void collective()
{
    ncclLookalike<<<1, 32>>>(Buffer<int>(1).data);
    finish();
}

static void shared_with_peer()
{
    Buffer<int> flag(2);
    cudaIpcMemHandle_t handle;
    OK(cudaIpcGetMemHandle(&handle, flag.data));
    await<<<3, 64>>>(flag.data, 2);
    finish();
}

static void host_sleeps()
{
    step<<<1, 1>>>(Buffer<int>(1).data);
    sleep(20);
}

static void host_computes()
{
    step<<<1, 1>>>(Buffer<int>(1).data);
    using Clock = std::chrono::steady_clock;
    for (auto end = Clock::now() + std::chrono::seconds(2); Clock::now() < end;) {}
    finish();
}

static void long_queue()
{
    Buffer<> out(1);
    for (int i = 0; i < 50; i++)
        linger<<<1, 32>>>(out.data, 50'000'000);
    finish();
}

// Asking whether the first kernel has ended must not keep the others from ending it.
static void released_late()
{
    Buffer<int> flag(2);
    std::vector<cudaStream_t> streams(40);
    for (cudaStream_t &stream : streams)
        stream = new_stream();
    step<<<1, 1>>>(flag.data);
    OK(cudaDeviceSynchronize());
    await<<<1, 64, 0, streams[0]>>>(flag.data, 1 + streams.size());
    usleep(1'200'000);
    for (size_t i = 1; i < streams.size(); i++)
        step<<<1, 1, 0, streams[i]>>>(flag.data);
    finish();
    OK(cudaDeviceReset());
}

// The last round announces more than it copies. One warp waits for the copy, and the other for it.
__global__ void tiles(const int *in, int rounds)
{
#if __CUDA_ARCH__ >= 900
    __shared__ alignas(128) int tile[32];
    __shared__ unsigned long long full;
    unsigned bar = __cvta_generic_to_shared(&full), to = __cvta_generic_to_shared(tile);
    if (threadIdx.x == 0)
        asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async.shared::cta;" ::"r"(bar) : "memory");
    __syncthreads();
#pragma unroll 1
    for (int k = 0; k < rounds; k++) {
        if (threadIdx.x == 0) {
            asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(bar), "r"(k == rounds - 1 ? 176 : 128) : "memory"); // tiles announces
            asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];" ::"r"(to), "l"(in), "r"(bar) : "memory");
        }
        __syncwarp();
        if (threadIdx.x < 32)
            asm volatile("{.reg .pred p; W: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra W;}" ::"r"(bar), "r"(k & 1) : "memory"); // tiles spins
        __syncthreads(); // tiles waits
        tile[threadIdx.x % 32] = k;
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        __syncthreads();
    }
#endif
}

static void last_tile()
{
    Buffer<int> in(32);
    tiles<<<3, 64>>>(in.data, 6);
    finish();
}

int main(int argc, char **argv)
{
    alarm(30);
    return run_scenario(argc, argv,
                        {SCENARIO(unset_flag), SCENARIO(while_freeing), SCENARIO(with_full_queue),
                         SCENARIO(in_graph), SCENARIO(endless), SCENARIO(named_barriers),
                         SCENARIO(slow), SCENARIO(contended), SCENARIO(collective),
                         SCENARIO(shared_with_peer), SCENARIO(host_sleeps), SCENARIO(host_computes),
                         SCENARIO(relayed), SCENARIO(voted), SCENARIO(tickets),
                         SCENARIO(long_queue), SCENARIO(released_late), SCENARIO(last_tile)});
}
