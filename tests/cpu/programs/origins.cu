// Values whose stories go on after thousands of others, and launches that overtake one another.
#include "buffer.cuh"

#include <atomic>
#include <csignal>
#include <unistd.h>

constexpr int PLACES = 64;

__global__ void mask(float *x)
{
#pragma unroll
    for (int i = 0; i < PLACES; i++)
        x[PLACES + i] = 1 / (1 + __expf(100 + x[i]));
}

// Over 10,000 origins that are only notes.
static void crowd()
{
    Buffer<> x(2 * PLACES);
    for (int i = 0; i < 300; i++)
        mask<<<1, 1>>>(x.data);
    OK(cudaDeviceSynchronize());
}

__global__ void overflow(const float *x, float *y, unsigned count, bool stores)
{
    float value = (x[threadIdx.x] + 1) * (threadIdx.x < count ? HUGE_FLOAT : 1);
    y[threadIdx.x] = stores ? value : x[32 + threadIdx.x];
}

__global__ void look(const float *y, int *found)
{
    if (!isfinite(y[threadIdx.x]))
        *found = 1;
}

__global__ void cancel(const float *y, float *z)
{
    z[threadIdx.x] = y[threadIdx.x] - y[31 - threadIdx.x];
}

// Until the copy, it looks like an overflow that a loss scaler drops.
static void late_copy()
{
    Buffer<> x(64), y(32);
    Buffer<int> found(1);
    overflow<<<1, 32>>>(x.data, y.data, 32, true);
    look<<<1, 32>>>(y.data, found.data);
    crowd();
    y.print();
}

static void late_nan()
{
    Buffer<> x(64), y(32), z(32);
    overflow<<<1, 32>>>(x.data, y.data, 32, true);
    crowd();
    cancel<<<1, 32>>>(y.data, z.data);
    z.print();
}

static void wait_for(void *flag)
{
    while (!*static_cast<std::atomic<bool> *>(flag))
        usleep(100);
}

// After a launch with 32 births, two with `count` each end in reverse, while warpsan reads nothing.
static void overtake(bool first_stores, unsigned count)
{
    Buffer<> x(64), y(32);
    cudaStream_t held = new_stream(), quick = new_stream();
    std::atomic<bool> may_go(false);
    overflow<<<1, 32>>>(x.data, y.data, 32, first_stores);
    OK(cudaDeviceSynchronize());
    kill(getppid(), SIGSTOP);
    cudaLaunchHostFunc(held, wait_for, &may_go);
    overflow<<<1, 32, 0, held>>>(x.data, y.data, count, true);
    overflow<<<1, 32, 0, quick>>>(x.data, y.data, count, true);
    cudaStreamSynchronize(quick);
    may_go = true;
    cudaDeviceSynchronize();
    kill(getppid(), SIGCONT);
    crowd();
}

static void one_finding()
{
    overtake(true, 1);
}

static void two_findings()
{
    overtake(false, 32);
}

// It overflows in each round. With `turn`, it lets the host have one after the first.
__global__ void rounds(const float *x, float *y, int count, bool stores, volatile int *turn)
{
#pragma unroll 1
    for (int round = 0; round < count; round++) {
        float value = (x[threadIdx.x] + 1 + round) * HUGE_FLOAT;
        y[threadIdx.x] = stores ? value : x[32 + threadIdx.x];
        __syncwarp();
        if (turn && !round) {
            turn[0] = 1;
            while (!turn[1]) {}
        }
    }
}

static void overlap()
{
    Buffer<> x(64), y(32), z(32);
    cudaStream_t slow = new_stream(), quick = new_stream();
    volatile int *turn;
    OK(cudaMallocHost((void **)&turn, 2 * sizeof *turn));
    turn[0] = turn[1] = 0;
    rounds<<<1, 32, 0, slow>>>(x.data, y.data, 2, false, turn);
    while (!turn[0])
        usleep(100);
    rounds<<<1, 32, 0, quick>>>(x.data, z.data, 1, true, nullptr);
    OK(cudaStreamSynchronize(quick));
    turn[1] = 1;
    crowd();
}

int main(int argc, char **argv)
{
    return run_scenario(
        argc, argv,
        {SCENARIO(late_copy), SCENARIO(late_nan), SCENARIO(one_finding), SCENARIO(two_findings),
         SCENARIO(overlap)});
}
