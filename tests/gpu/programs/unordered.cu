// Races that only traces show, and correct programs that a partial trace could mistake for racy.
// Usage: unordered NAME [fixed]. A comment "NAME access" marks each line of a race.
#include "scenario.cuh"

#include <cuda_pipeline.h>
#include <thread>

constexpr int N = 256;
static bool fixed;
static int *data, *other, *pinned;
static cudaStream_t first, second;
static cudaEvent_t event;

__global__ void produce(int *to) { to[threadIdx.x] = threadIdx.x; } // branches download threads access
__global__ void consume(const int *from, int *to) { to[threadIdx.x] = from[threadIdx.x]; } // branches fill upload threads access

static void order(cudaStream_t earlier, cudaStream_t later)
{
    OK(cudaEventRecord(event, earlier));
    OK(cudaStreamWaitEvent(later, event));
}

static void branches()
{
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    order(first, second);
    produce<<<1, N, 0, first>>>(data);
    if (fixed)
        order(first, second);
    consume<<<1, N, 0, second>>>(data, other);
    order(second, first);
    OK(cudaStreamEndCapture(first, &graph));
    OK(cudaGraphInstantiate(&exec, graph));
    for (int replay = 0; replay < 40; replay++)
        OK(cudaGraphLaunch(exec, first));
}

// The host does not wait for cudaMemset, and neither does a non-blocking stream.
static void fill()
{
    OK(cudaMemset(data, 0, 4 * N)); // fill access
    if (fixed)
        OK(cudaStreamSynchronize(0));
    consume<<<1, N, 0, first>>>(data, other);
}

static void upload()
{
    OK(cudaMemcpyAsync(data, pinned, 4 * N, cudaMemcpyHostToDevice, second)); // upload access
    if (fixed)
        order(second, first);
    consume<<<1, N, 0, first>>>(data, other);
}

static void download()
{
    produce<<<1, N, 0, first>>>(data);
    OK(cudaEventRecord(event, first));
    while (fixed && cudaEventQuery(event) == cudaErrorNotReady) {
    }
    OK(cudaMemcpyAsync(pinned, data, 4 * N, cudaMemcpyDeviceToHost, second)); // download access
}

static void threads()
{
    std::thread([] {
        produce<<<1, N, 0, cudaStreamPerThread>>>(data);
        if (fixed)
            OK(cudaStreamSynchronize(cudaStreamPerThread));
    }).join();
    consume<<<1, N, 0, first>>>(data, other);
}

template <int LEFT> __global__ void prefetch(const int *from, int *to)
{
    __shared__ int stages[2][N];
    for (auto &stage : stages) {
        __pipeline_memcpy_async(stage + threadIdx.x, from + threadIdx.x, 4); // late_wait access
        __pipeline_commit();
    }
    __pipeline_wait_prior(LEFT);
    __syncthreads();
    int sum = stages[0][N - 1 - threadIdx.x];
    to[threadIdx.x] = sum + stages[1][N - 1 - threadIdx.x]; // late_wait access
    __pipeline_wait_prior(0);
}

static void late_wait()
{
    (fixed ? prefetch<0> : prefetch<1>)<<<1, N>>>(data, other);
}

// The last block of a grid that is far larger than a trace.
__global__ void collide(int *to, bool is_fixed)
{
    if (blockIdx.x == gridDim.x - 1 && (!is_fixed || !threadIdx.x))
        *to = threadIdx.x; // last_block access
}

static void last_block()
{
    for (int launch = 0; launch < 7; launch++)
        collide<<<1000, N>>>(data, fixed);
}

// The rest is correct.

static void columns()
{
    OK(cudaMemset2DAsync(data + N, 8 * N, 0, 4 * N, 2, second));
    produce<<<1, N, 0, first>>>(data + 2 * N);
}

static void pool()
{
    for (int round = 0; round < 8; round++) {
        cudaStream_t stream = round % 2 ? first : second;
        int *block;
        OK(cudaMallocAsync(&block, 4 * N, stream));
        produce<<<1, N, 0, stream>>>(block);
        OK(cudaFreeAsync(block, stream));
    }
}

static void callback()
{
    static volatile bool is_done;
    produce<<<1, N, 0, first>>>(data);
    OK(cudaLaunchHostFunc(first, [](void *) { is_done = true; }, nullptr));
    while (!is_done) {
    }
    consume<<<1, N, 0, second>>>(data, other);
}

// The election orders the lanes, and leaves nothing in the code but a uniform copy.
__global__ void send(int *to)
{
#if __CUDA_ARCH__ == 900
    __shared__ alignas(16) int row[32];
    row[threadIdx.x] = threadIdx.x;
    asm volatile("{ .reg .pred p; fence.proxy.async.shared::cta; elect.sync _|p, 0xffffffff;"
                 "@p cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 128; }"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(to),
                 "r"((unsigned)__cvta_generic_to_shared(row))
                 : "memory");
#endif
}

static void elected()
{
    send<<<1, 32>>>(data);
}

__device__ void hand_on(volatile int *awaited, int *flag)
{
    while (!*awaited) {
    }
    __threadfence();
    atomicExch(flag, 1);
}

// Block 0's word reaches block 1 through the last block, which a small trace leaves out.
__global__ void relay(int *word, int *flags)
{
    if (threadIdx.x)
        return;
    if (blockIdx.x == 0) {
        *word = 7;
        __threadfence();
        atomicExch(flags, 1);
    } else if (blockIdx.x == gridDim.x - 1) {
        hand_on(flags, flags + 1);
    } else if (blockIdx.x == 1) {
        hand_on(flags + 1, flags + 2);
        word[1] = *word;
    }
}

static void relayed()
{
    relay<<<6, 1024>>>(data, other);
}

// It fills any trace, and blocks hand a word on only at their ends.
__global__ void long_chain(int *words, int *flags)
{
    __shared__ int tile[N];
    int sum = 0;
    if (!threadIdx.x)
        words[N + blockIdx.x] = 1;
    for (int round = 0; round < 100; round++) {
        tile[threadIdx.x] = sum + round;
        __syncthreads();
        sum += tile[N - 1 - threadIdx.x];
        __syncthreads();
    }
    if (threadIdx.x)
        return;
    if (blockIdx.x != gridDim.x - 1) {
        hand_on(flags + blockIdx.x + 1, flags + N);
        sum += words[N + blockIdx.x + 1];
    }
    words[blockIdx.x] = sum;
    __threadfence();
    atomicExch(flags + blockIdx.x, 1);
}

static void cut_short()
{
    long_chain<<<4, N>>>(data, other);
}

int main(int argc, char **argv)
{
    fixed = argc > 2;
    for (int **each : {&data, &other}) {
        OK(cudaMalloc(each, 16 * N));
        OK(cudaMemset(*each, 0, 16 * N));
    }
    OK(cudaMallocHost(&pinned, 4 * N));
    OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    OK(cudaEventCreate(&event));
    OK(cudaDeviceSynchronize());
    int status = run_scenario(argc - fixed, argv,
                              {SCENARIO(branches), SCENARIO(fill), SCENARIO(upload), SCENARIO(download),
                               SCENARIO(threads), SCENARIO(late_wait), SCENARIO(last_block), SCENARIO(columns),
                               SCENARIO(pool), SCENARIO(callback), SCENARIO(elected),
                               SCENARIO(relayed), SCENARIO(cut_short)});
    OK(cudaDeviceSynchronize());
    return status;
}
