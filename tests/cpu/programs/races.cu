// Kernels for the race detector. `races NAME` runs one. With another argument it runs the repaired
// form, for that many rounds where it has any, and prints the process's peak memory.
// A comment at the end of a line names it for test_races.py.
#include "scenario.cuh"

#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda_pipeline_primitives.h>

namespace cg = cooperative_groups;

constexpr int BLOCKS = 4, THREADS = 64;

struct Memory {
    int flag, other_flag, count, sum;
    int data[BLOCKS * THREADS], out[BLOCKS * THREADS];
    double real;
    long long wide;
    unsigned char bytes[BLOCKS * THREADS];
};

#define FAULTY(name) template <bool FIXED> __global__ void name(Memory *m)
#define RIGHT(name) __global__ void name(Memory *m)
#define VOLATILE(word) (*(volatile int *)&(word))
#define ID (blockIdx.x * THREADS + threadIdx.x)

template <cuda::thread_scope SCOPE> using Atomic = cuda::atomic_ref<int, SCOPE>;
using DeviceAtomic = Atomic<cuda::thread_scope_device>;

// Races

FAULTY(no_acquire)
{
    if (ID == 0) {
        m->data[0] = 1; // no_acquire access
        __threadfence();
        VOLATILE(m->flag) = 1;
    } else if (ID == THREADS) {
        while (!VOLATILE(m->flag)) { // no_acquire blamed
        }
        if (FIXED)
            __threadfence();
        m->out[0] = m->data[m->count]; // no_acquire access
    }
}

FAULTY(narrow_release)
{
    if (blockIdx.x == 0) {
        m->data[threadIdx.x] = 1; // narrow_release access
        FIXED ? __threadfence() : __threadfence_block(); // narrow_release fence
        __syncthreads();
        if (threadIdx.x == 0)
            atomicExch(&m->flag, 1); // narrow_release blamed
    } else {
        while (!VOLATILE(m->flag)) {
        }
        __threadfence();
        m->out[ID] = m->data[threadIdx.x]; // narrow_release access
    }
}

FAULTY(narrow_acquire)
{
    if (ID == 0) {
        m->data[0] = 1; // narrow_acquire access
        DeviceAtomic(m->flag).store(1, cuda::memory_order_release);
    } else if (ID == THREADS) {
        while (!VOLATILE(m->flag)) { // narrow_acquire blamed
        }
        FIXED ? __threadfence() : __threadfence_block(); // narrow_acquire fence
        m->out[0] = m->data[0];                          // narrow_acquire access
    }
}

FAULTY(narrow_atomic)
{
    FIXED ? atomicAdd(&m->sum, 1) : atomicAdd_block(&m->sum, 1); // narrow_atomic blamed access
}

FAULTY(early_signal)
{
    if (blockIdx.x == 0) {
        m->data[threadIdx.x] = 1; // early_signal access
        if (FIXED)
            __syncthreads();
        if (threadIdx.x == THREADS - 1) {
            __threadfence();
            VOLATILE(m->flag) = 1; // early_signal blamed
        }
    } else if (ID == THREADS) {
        while (!DeviceAtomic(m->flag).load(cuda::memory_order_acquire)) {
        }
        m->out[0] = m->data[0]; // early_signal access
    }
}

FAULTY(late_store)
{
    if (ID == 0) {
        if (FIXED)
            m->data[0] = 1;
        __threadfence();
        if (!FIXED)
            m->data[0] = 1;    // late_store access
        VOLATILE(m->flag) = 1; // late_store blamed
    } else if (ID == THREADS) {
        while (!DeviceAtomic(m->flag).load(cuda::memory_order_acquire)) {
        }
        m->out[0] = m->data[0]; // late_store access
    }
}

FAULTY(relaxed_lock)
{
    DeviceAtomic lock(m->flag);
    while (lock.exchange(1, cuda::memory_order_acquire)) {
    }
    m->sum += ID; // relaxed_lock access
    lock.store(0, FIXED ? cuda::memory_order_release : cuda::memory_order_relaxed); // relaxed_lock blamed
}

FAULTY(tested_volatile)
{
    if (ID == 0) {
        VOLATILE(m->data[0]) = 7; // tested_volatile access
        if (FIXED)
            __threadfence();
        VOLATILE(m->flag) = 1; // tested_volatile blamed
    } else if (ID == THREADS) {
        while (!VOLATILE(m->flag))
            __nanosleep(20);
        if (VOLATILE(m->data[0]) != 7) // tested_volatile access
            atomicAdd(&m->count, 1);
    }
}

// The lock is to blame, although the size is tested too and follows the item.
FAULTY(volatile_stack)
{
    for (int i = 0; threadIdx.x == 0 && i < 8; i++) {
        while (atomicExch(&m->flag, 1)) {
        }
        int size = VOLATILE(m->count); // volatile_stack access
        if (size > i % 3)
            m->out[ID] += VOLATILE(m->data[--size]); // volatile_stack access
        else
            VOLATILE(m->data[size++]) = ID + i; // volatile_stack access
        VOLATILE(m->count) = size;              // volatile_stack access
        if (FIXED)
            __threadfence();
        atomicExch(&m->flag, 0); // volatile_stack blamed
    }
}

FAULTY(atomic_sum)
{
    if (threadIdx.x)
        return;
    atomicAdd(&m->sum, 1 + blockIdx.x); // atomic_sum access
    if (FIXED)
        __threadfence();
    if (atomicInc((unsigned *)&m->count, ~0u) == BLOCKS - 1) { // atomic_sum blamed
        __threadfence();
        m->out[0] = m->sum; // atomic_sum access
        m->count = 0;
    }
}

FAULTY(overwritten)
{
    if (ID == 0) {
        m->out[0] = m->data[0]; // overwritten access
        if (FIXED)
            __threadfence();
        atomicAdd(&m->flag, 1); // overwritten blamed
    } else if (ID == THREADS) {
        while (!DeviceAtomic(m->flag).load(cuda::memory_order_acquire)) {
        }
        m->data[0] = 1; // overwritten access
    }
}

FAULTY(shared_flag)
{
    __shared__ volatile int flag, data;
    if (threadIdx.x == 0)
        flag = 0;
    __syncthreads();
    if (threadIdx.x == 32) {
        data = 1; // shared_flag access
        if (FIXED)
            __threadfence_block();
        flag = 1; // shared_flag blamed
    } else if (threadIdx.x == 0) {
        while (!flag)
            __nanosleep(20);
        m->out[ID] = data; // shared_flag access
    }
}

FAULTY(no_syncthreads)
{
    __shared__ int tile[THREADS];
    tile[threadIdx.x] = ID; // no_syncthreads access
    FIXED ? __syncthreads() : __syncwarp();
    m->out[ID] = tile[threadIdx.x ^ 32]; // no_syncthreads access
}

FAULTY(no_syncwarp)
{
    __shared__ volatile int tile[THREADS];
    tile[threadIdx.x] = ID; // no_syncwarp access
    if (FIXED)
        __syncwarp();
    m->out[ID] = tile[threadIdx.x ^ 1]; // no_syncwarp blamed access
}

FAULTY(small_tile)
{
    __shared__ int tile[THREADS];
    tile[threadIdx.x] = ID; // small_tile access
    cg::tiled_partition<8>(cg::this_thread_block()).sync();
    m->out[ID] = tile[threadIdx.x ^ (FIXED ? 4 : 8)]; // small_tile access
}

FAULTY(after_arrival)
{
    __shared__ volatile int tile[32];
    if (threadIdx.x < 32) {
        if (FIXED)
            tile[threadIdx.x] = ID;
        asm volatile("bar.arrive 1, 64;" ::: "memory");
        if (!FIXED)
            tile[threadIdx.x] = ID; // after_arrival access
        asm volatile("bar.sync 2, 64;" ::: "memory");
    } else {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        m->out[ID] = tile[threadIdx.x - 32]; // after_arrival access
        asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
}

FAULTY(copied_tile)
{
    __shared__ int tile[THREADS];
    __pipeline_memcpy_async(&tile[threadIdx.x], &m->data[ID], sizeof(int)); // copied_tile access
    __pipeline_commit();
    __pipeline_wait_prior(0);
    FIXED ? __syncthreads() : __syncwarp();
    m->out[ID] = tile[threadIdx.x ^ 32]; // copied_tile access
}

// Neighbouring bytes are apart, until a wider access covers them.
FAULTY(overlap)
{
    m->bytes[threadIdx.x * BLOCKS + blockIdx.x] = 1; // overlap access
    if (!FIXED && ID == 0)
        m->out[0] = *(int *)&m->bytes[8]; // overlap access
}

FAULTY(peek)
{
    if ((FIXED ? +VOLATILE(m->sum) : +m->sum) <= int(ID)) // peek access
        atomicMax(&m->sum, ID + 1);                       // peek access
}

FAULTY(same_value)
{
    if (FIXED)
        VOLATILE(m->flag) = 1;
    else
        m->flag = 1; // same_value blamed access
}

// Right programs

RIGHT(grid_sync)
{
    for (int round = 1; round < 4; round++) {
        m->data[ID] = m->out[(ID + round * THREADS + 1) % (BLOCKS * THREADS)] + 1;
        cg::this_grid().sync();
        m->out[ID] = m->data[(ID + round * THREADS + 5) % (BLOCKS * THREADS)];
        cg::this_grid().sync();
    }
}

// The compiler lets one lane of each warp do the fences and the addition.
RIGHT(counted_together)
{
    m->data[ID] = 1;
    if (DeviceAtomic(m->count).fetch_add(1, cuda::memory_order_acq_rel) == BLOCKS * THREADS - 1)
        for (int i = 0; i < BLOCKS * THREADS; i++)
            m->sum += m->data[i];
}

// Here that lane branches off to do so.
RIGHT(counted_by_leader)
{
    cuda::atomic_ref<long long, cuda::thread_scope_device> count(m->wide);
    m->data[ID] = 1;
    long long before = count.fetch_add(1, cuda::memory_order_acq_rel);
    while (before < BLOCKS * THREADS)
        before = count.load(cuda::memory_order_acquire);
    m->out[ID] = m->data[(ID + THREADS + 1) % (BLOCKS * THREADS)];
}

// Each block overwrites what the one before it has loaded.
RIGHT(shift_in_place)
{
    int value = m->data[ID];
    __syncthreads();
    if (threadIdx.x == 0) {
        while (VOLATILE(m->flag) != blockIdx.x) {
        }
        VOLATILE(m->flag) = blockIdx.x + 1;
    }
    __syncthreads();
    if (blockIdx.x)
        m->data[ID - THREADS] = value + 1;
}

RIGHT(counted_in_block)
{
    m->data[ID] = 1;
    Atomic<cuda::thread_scope_block> count(m->out[blockIdx.x]);
    if (count.fetch_add(1, cuda::memory_order_acq_rel) == THREADS - 1)
        m->bytes[blockIdx.x] = m->data[blockIdx.x * THREADS + 1] + m->data[ID ^ 32];
}

RIGHT(relaxed_atomics)
{
    Atomic<cuda::thread_scope_system> latest(m->flag);
    DeviceAtomic other(m->other_flag);
    latest.store(ID, cuda::memory_order_relaxed);
    other.store(ID, cuda::memory_order_relaxed);
    m->out[ID] = latest.load(cuda::memory_order_relaxed) + other.load(cuda::memory_order_relaxed);
}

RIGHT(swap_loops)
{
    __shared__ float total;
    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();
    atomicAdd(&total, 1.f);
    auto *word = (unsigned long long *)&m->real;
    for (unsigned long long old = *word, expected = ~old; old != expected;) {
        expected = old;
        old = atomicCAS(word, old, __double_as_longlong(__longlong_as_double(old) + 1));
    }
    atomicCAS((unsigned short *)m->bytes + ID % 8, 0, ID);
    __syncthreads();
    m->out[ID] = total;
}

RIGHT(plain_unlock)
{
    if (threadIdx.x % 32)
        return;
    while (atomicCAS(&m->flag, 0, 1)) {
    }
    __threadfence();
    m->sum++;
    __threadfence();
    m->flag = 0;
}

RIGHT(stop_flag)
{
    __shared__ int stop;
    for (int i = 0; i < 20; i++) {
        if (threadIdx.x == 0)
            stop = VOLATILE(m->flag);
        __syncthreads();
        if (stop)
            return;
        if (atomicAdd(&m->count, 1) > 1000)
            VOLATILE(m->flag) = ID + 1;
        __syncthreads();
    }
}

// A load that bypasses the cache needs no acquire.
RIGHT(volatile_without_acquire)
{
    if (threadIdx.x)
        return;
    VOLATILE(m->data[blockIdx.x]) = 1;
    __threadfence();
    if (atomicAdd(&m->count, 1) == BLOCKS - 1)
        m->sum = VOLATILE(m->data[0]) + __ldcg(&m->data[1]);
}

// From a thread through its block, then through the device, and through another block.
RIGHT(relay)
{
    __shared__ int flag;
    Atomic<cuda::thread_scope_block> inner(flag);
    if (threadIdx.x == 0)
        flag = 0;
    __syncthreads();
    if (ID == 0) {
        m->data[0] = 1;
        inner.store(1, cuda::memory_order_release);
    } else if (ID == 32 || ID == THREADS + 32) {
        while (!inner.load(cuda::memory_order_acquire)) {
        }
        m->data[0]++;
        DeviceAtomic(m->flag).store(1, cuda::memory_order_release);
    } else if (ID == THREADS) {
        while (!DeviceAtomic(m->flag).load(cuda::memory_order_acquire)) {
        }
        inner.store(1, cuda::memory_order_release);
    }
}

// The compiler fetches the three words with one load of four.
RIGHT(widened_load)
{
    alignas(16) __shared__ int words[4];
    if (threadIdx.x < 3)
        words[threadIdx.x] = ID;
    __syncthreads();
    m->out[ID] = words[0] * words[1] + words[2];
    if (threadIdx.x == 0)
        words[m->flag + 3] = 1;
}

__device__ __noinline__ void add_one(int *word)
{
    ++*word;
}

RIGHT(generic_pointers)
{
    __shared__ int tile[THREADS];
    int own[2] = {};
    tile[threadIdx.x] = 0;
    int *const places[] = {&own[m->flag], &tile[threadIdx.x], &m->data[ID]};
    add_one(places[(ID + m->flag) % 3]);
    m->out[ID] = own[0] + tile[threadIdx.x];
}

// Every thread fences and counts, for as long as it is told to, and all touch the same memory.
RIGHT(long_run)
{
    for (int round = 0; round < m->other_flag; round++) {
        m->data[ID] = round;
        __threadfence();
        m->out[ID] = atomicAdd(&m->count, 1);
        __syncthreads();
    }
}

struct Kernel {
    const char *name;
    void (*broken)(Memory *), (*fixed)(Memory *);
};

#define BOTH(name) {#name, name<false>, name<true>}
#define ONE(name) {#name, name, name}

int main(int argc, char **argv)
{
    const Kernel kernels[] = {
        BOTH(no_acquire), BOTH(narrow_release), BOTH(narrow_acquire), BOTH(narrow_atomic),
        BOTH(early_signal), BOTH(late_store), BOTH(relaxed_lock), BOTH(tested_volatile),
        BOTH(volatile_stack), BOTH(atomic_sum), BOTH(overwritten), BOTH(shared_flag),
        BOTH(no_syncthreads), BOTH(no_syncwarp), BOTH(small_tile), BOTH(after_arrival),
        BOTH(copied_tile), BOTH(overlap), BOTH(peek), BOTH(same_value), ONE(grid_sync),
        ONE(counted_together), ONE(counted_by_leader), ONE(shift_in_place), ONE(counted_in_block),
        ONE(relaxed_atomics), ONE(swap_loops), ONE(plain_unlock), ONE(stop_flag),
        ONE(volatile_without_acquire), ONE(relay), ONE(widened_load), ONE(generic_pointers),
        ONE(long_run)};
    static Memory start;
    Memory *memory;
    start.other_flag = argc > 2 ? atoi(argv[2]) : 0;
    OK(cudaMalloc(&memory, sizeof start));
    OK(cudaMemcpy(memory, &start, sizeof start, cudaMemcpyHostToDevice));
    void *arguments[] = {&memory};
    for (const Kernel &kernel : kernels) {
        if (argc < 2 || strcmp(argv[1], kernel.name))
            continue;
        OK(cudaLaunchCooperativeKernel((void *)(argc > 2 ? kernel.fixed : kernel.broken), BLOCKS,
                                       THREADS, arguments));
        if (argc == 2) // its races must be found although nothing waits for it
            return 0;
        OK(cudaDeviceSynchronize());
        return system("grep VmHWM /proc/$PPID/status");
    }
    return 91;
}
