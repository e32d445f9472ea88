// `stress` runs on a stream of its own. `enter` and `leave` stand before and after the work that it
// disturbs. Every wait has a deadline, so nothing here depends on the host to end.
#include "parameters.h"

namespace {

constexpr uint64_t LONGEST_STRESS = 1000000000, LONGEST_WAIT = 500000; // nanoseconds
constexpr int TURNS_PER_CHECK = 8;
constexpr uint32_t PATCH_STEP = 37; // coprime to STRESS_PATCHES, so the chosen patches differ

__device__ uint64_t now()
{
    uint64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

// A later bout may have taken over the slot.
__device__ bool has_reached(const volatile uint32_t &mark, const Bout &bout)
{
    return int32_t(mark - bout.number) >= 0;
}

__device__ volatile BoutSlot &slot_of(const Bout &bout)
{
    return *reinterpret_cast<BoutSlot *>(bout.slot);
}

template <typename Turn> __device__ void repeat(const Bout &bout, Turn turn)
{
    uint64_t deadline = now() + LONGEST_STRESS;
    do {
        for (int i = 0; i < TURNS_PER_CHECK; i++)
            turn();
    } while (!__syncthreads_or(threadIdx.x == 0 &&
                               (has_reached(slot_of(bout).is_over, bout) || now() > deadline)));
}

__device__ void add(uint64_t &total, uint64_t amount)
{
    atomicAdd(reinterpret_cast<unsigned long long *>(&total), amount);
}

} // namespace

extern "C" __global__ void __launch_bounds__(STRESS_THREADS) stress(Bout bout)
{
    auto *words = reinterpret_cast<volatile uint32_t *>(bout.scratchpad);
    __builtin_assume(__isGlobal(const_cast<uint32_t *>(words)));
    uint32_t id = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
    uint32_t value = 1;
    if (id == threads - 1)
        slot_of(bout).has_started = bout.number;
    if (bout.kind == STRESS_TUNED) {
        uint32_t patch = (id % bout.spread * PATCH_STEP + bout.seed) % STRESS_PATCHES;
        volatile uint32_t &word = words[patch * bout.patch_words];
        repeat(bout, [&] {
            for (int i = 0; i < MAX_SEQUENCE; i++) {
                if (bout.loads >> i & 1)
                    value |= word;
                if (bout.stores >> i & 1)
                    word = value;
            }
        });
    } else if (bout.kind == STRESS_RANDOM) {
        uint32_t random = bout.seed + id * 0x9e3779b9;
        repeat(bout, [&] {
            random = random * 1664525 + 1013904223;
            volatile uint32_t &word = words[(random >> 8) % bout.words];
            if (random >> 31)
                value |= word;
            else
                word = value;
        });
    } else {
        uint32_t index = id + bout.seed;
        repeat(bout, [&] {
            index = (index + threads) % bout.words;
            words[index] = words[index] + 1;
        });
    }
}

extern "C" __global__ void enter(Bout bout)
{
    bool is_stressed = false;
    for (uint64_t deadline = now() + LONGEST_WAIT;
         bout.kind != STRESS_NONE && !is_stressed && now() < deadline;)
        is_stressed = has_reached(slot_of(bout).has_started, bout);
    if (bout.totals && is_stressed)
        add(reinterpret_cast<StressTotals *>(bout.totals)->stressed_bouts, 1);
    slot_of(bout).entered = now();
}

extern "C" __global__ void leave(Bout bout)
{
    uint64_t left = now();
    atomicMax(&reinterpret_cast<BoutSlot *>(bout.slot)->is_over, bout.number);
    if (!bout.totals)
        return;
    auto &totals = *reinterpret_cast<StressTotals *>(bout.totals);
    add(totals.bouts, 1);
    add(totals.nanoseconds, left - min(left, slot_of(bout).entered));
}
