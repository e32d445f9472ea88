// Kernels that are hard on the race detector, since they do little but touch memory or synchronise.
// Prints each one's processor time in milliseconds: the best of three runs. `races NAME` runs one.
#include <cstdio>
#include <cstring>
#include <ctime>

constexpr int COUNT = 1 << 22, THREADS = 256;

#define KERNEL(name) __global__ void name(int *a, int *b, int *c)
#define ID int(blockIdx.x * THREADS + threadIdx.x)

__device__ unsigned scrambled(unsigned i)
{
    return i * 2654435761u % COUNT;
}

KERNEL(add)
{
    c[ID] = a[ID] + b[ID];
}

KERNEL(copy_wide)
{
    ((int4 *)c)[ID] = ((int4 *)a)[ID];
}

KERNEL(bytes)
{
    ((char *)c)[ID] = ((char *)a)[ID];
}

KERNEL(scatter)
{
    c[scrambled(ID)] = a[scrambled(ID + 1)];
}

KERNEL(histogram)
{
    atomicAdd(&c[scrambled(ID) >> 12], 1);
}

KERNEL(tiles)
{
    __shared__ int left[16][16], right[16][16];
    int x = threadIdx.x % 16, y = threadIdx.x / 16, sum = 0;
    for (int tile = 0; tile < 64; tile++) {
        left[y][x] = a[tile * THREADS + threadIdx.x];
        right[y][x] = b[tile * THREADS + threadIdx.x];
        __syncthreads();
        for (int i = 0; i < 16; i++)
            sum += left[y][i] * right[i][x];
        __syncthreads();
    }
    c[ID] = sum;
}

KERNEL(fence_all)
{
    c[ID] = 1;
    __threadfence();
    b[ID] = atomicInc((unsigned *)a, ~0u);
}

KERNEL(locks)
{
    int bucket = scrambled(ID) >> 12;
    while (atomicCAS(&a[bucket], 0, 1)) {
    }
    __threadfence();
    c[bucket]++;
    __threadfence();
    atomicExch(&a[bucket], 0);
}

KERNEL(all_race)
{
    c[ID % 1000] += ID;
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void (*run)(int *, int *, int *);
        int threads;
    } kernels[] = {{"add", add, COUNT},
                   {"copy_wide", copy_wide, COUNT / 4},
                   {"bytes", bytes, COUNT},
                   {"scatter", scatter, COUNT / 4},
                   {"histogram", histogram, COUNT / 4},
                   {"tiles", tiles, 64 * THREADS},
                   {"fence_all", fence_all, COUNT / 16},
                   {"locks", locks, COUNT / 64},
                   {"all_race", all_race, COUNT / 4}};
    int *a;
    cudaMalloc(&a, 3 * COUNT * sizeof(int));
    for (const auto &kernel : kernels) {
        if (argc > 1 && strcmp(argv[1], kernel.name))
            continue;
        double best = 1e9;
        for (int run = 0; run < 3; run++) {
            cudaMemset(a, 0, 3 * COUNT * sizeof(int));
            cudaDeviceSynchronize();
            clock_t start = clock();
            kernel.run<<<kernel.threads / THREADS, THREADS>>>(a, a + COUNT, a + 2 * COUNT);
            if (cudaDeviceSynchronize())
                return 1;
            best = min(best, (clock() - start) * 1e3 / CLOCKS_PER_SEC);
        }
        printf("%s %.1f\n", kernel.name, best);
    }
}
