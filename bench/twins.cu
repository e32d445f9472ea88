// Four kernels that diverge on mixed data. Each one's twin is the same code on the same items,
// sorted so that no warp diverges. `twins mixed|sorted [LAUNCHES [BLOCKS]]` prints for each kernel
// the cycles that a launch takes, summed over all warp schedulers.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr int THREADS = 256, SCHEDULERS = 4;

template <int STEPS> __device__ __forceinline__ float work(float x, float factor)
{
#pragma unroll
    for (int i = 0; i < STEPS; i++)
        x = fmaf(x, factor, i + 0.5f);
    return x;
}

// Each thread takes its item several times, so that memory and starting a block do not matter.
#define KERNEL(name) extern "C" __global__ void __launch_bounds__(THREADS) name(float *out, const int *items, int rounds)

KERNEL(two_sides)
{
    int i = blockIdx.x * THREADS + threadIdx.x, item = items[i];
    float x = i;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        if ((item + round) & 1)
            x = work<160>(x, 0.25f);
        else
            x = work<96>(x, 0.5f);
        __syncwarp();
    }
    out[i] = x;
}

template <int STEPS> __device__ __forceinline__ void take_trips(float *out, const int *items, int rounds)
{
    int i = blockIdx.x * THREADS + threadIdx.x, item = items[i];
    float x = i;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll 1
        for (int trip = 0; trip <= item; trip++)
            x = work<STEPS>(x, 0.25f);
        __syncwarp();
    }
    out[i] = x;
}

KERNEL(trip_counts) { take_trips<64>(out, items, rounds); }

// Here a split is worth as much as a trip.
KERNEL(short_trips) { take_trips<12>(out, items, rounds); }

KERNEL(four_cases)
{
    int i = blockIdx.x * THREADS + threadIdx.x, item = items[i];
    float x = i;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        switch ((item + round) & 3) {
        case 0:
            x = work<64>(x, 0.5f);
            break;
        case 1:
            x = work<96>(x, 0.25f);
            break;
        case 2:
            x = work<128>(x, 0.125f);
            break;
        default:
            x = work<48>(x, 0.75f);
        }
        __syncwarp();
    }
    out[i] = x;
}

extern "C" __global__ void spin(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

template <class Launch> double milliseconds(int launches, Launch launch)
{
    cudaEvent_t start, end;
    float time = 0;
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    cudaEventRecord(start);
    for (int i = 0; i < launches; i++)
        launch();
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    cudaEventElapsedTime(&time, start, end);
    return time / launches;
}

int main(int argc, char **argv)
{
    bool sorted = argc > 1 && !strcmp(argv[1], "sorted");
    int launches = argc > 2 ? atoi(argv[2]) : 20, blocks = argc > 3 ? atoi(argv[3]) : 16384;
    if (argc < 2 || (!sorted && strcmp(argv[1], "mixed")) || launches < 1 || blocks < 1)
        return fputs("usage: twins mixed|sorted [LAUNCHES [BLOCKS]]\n", stderr), 2;

    // Each block has 32 items of each of 8 values, in either order.
    std::vector<int> items(size_t(blocks) * THREADS);
    for (size_t i = 0; i < items.size(); i++)
        items[i] = sorted ? (i / 32 + i / THREADS) % 8 : i % 8;
    int *on_device, multiprocessors = 0;
    float *out;
    cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
    cudaMalloc(&on_device, items.size() * sizeof(int));
    cudaMalloc(&out, items.size() * sizeof(float));
    cudaMemcpy(on_device, items.data(), items.size() * sizeof(int), cudaMemcpyHostToDevice);

    const struct {
        const char *name;
        void (*kernel)(float *, const int *, int);
    } kernels[] = {{"two_sides", two_sides}, {"trip_counts", trip_counts}, {"short_trips", short_trips},
                   {"four_cases", four_cases}};
    for (auto [name, kernel] : kernels) {
        constexpr long long SPIN = 5000000;
        auto launch = [&, kernel = kernel] { kernel<<<blocks, THREADS>>>(out, on_device, 16); };
        milliseconds(1, launch);
        double time = milliseconds(launches, launch);
        milliseconds(1, [] { spin<<<1, 1>>>(0); });
        double rate = SPIN / milliseconds(1, [] { spin<<<1, 1>>>(SPIN); });
        printf("%s %.0f\n", name, time * rate * multiprocessors * SCHEDULERS);
    }
    return cudaDeviceSynchronize() || cudaGetLastError();
}
