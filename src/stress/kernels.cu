// `stress` runs on a stream of its own. `enter` and `leave` stand before and after the work that it
// disturbs. Every wait has a deadline, so nothing here depends on the host to end. Work never waits
// for other work, which would hide the races between the two.
#include "parameters.h"

namespace {

constexpr uint64_t LONGEST_STRESS = 1000000000, LONGEST_WAIT = 500000; // nanoseconds
// More than the host needs for a launch with its bout. It needs less for one without, so without
// this pause, short launches in two streams would no longer meet.
constexpr uint64_t GATHERING = 100000;
constexpr int TURNS_PER_CHECK = 8;

__device__ uint64_t now()
{
    uint64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

// A later bout may have taken over the slot.
__device__ bool has_reached(const volatile uint32_t &mark, uint32_t number)
{
    return int32_t(mark - number) >= 0;
}

__device__ volatile BoutBoard &board_of(const Bout &bout)
{
    return *reinterpret_cast<BoutBoard *>(bout.board);
}

__device__ volatile BoutSlot &slot_of(const Bout &bout, uint32_t number)
{
    return board_of(bout).slots[number % STRESS_SLOTS];
}

__device__ volatile BoutSlot &slot_of(const Bout &bout)
{
    return slot_of(bout, bout.number);
}

__device__ void raise(volatile uint32_t &mark, const Bout &bout)
{
    atomicMax(const_cast<uint32_t *>(&mark), bout.number);
}

enum Prospect {
    STRESS_RUNS,
    STRESS_IS_COMING,
    STRESS_IS_HELD_UP
};

// One stress runs at a time, in the order of the bouts, and it disturbs the work of them all.
__device__ Prospect prospect_of(const Bout &bout)
{
    uint32_t served = board_of(bout).served;
    uint32_t oldest = bout.number - min(bout.number - 1, STRESS_SLOTS - 1);
    for (uint32_t number = max(served, oldest); number <= bout.number; number++) {
        const volatile BoutSlot &slot = slot_of(bout, number);
        if (has_reached(slot.is_over, number) || has_reached(slot.has_stopped, number))
            continue;
        if (number == served)
            return STRESS_RUNS;
        bool waits = has_reached(slot.is_at_gate, number) && !has_reached(slot.has_entered, number);
        return waits ? STRESS_IS_COMING : STRESS_IS_HELD_UP;
    }
    return STRESS_IS_HELD_UP;
}

// Lets a programmatic dependent launch start beside the kernel before this one, as if this one were
// not between them. It still ends after that kernel, for which the dependent one will wait.
__device__ void stand_aside()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;\n griddepcontrol.wait;" ::: "memory");
#endif
}

template <typename Turn> __device__ void repeat(const Bout &bout, Turn turn)
{
    uint64_t deadline = now() + LONGEST_STRESS;
    do {
        for (int i = 0; i < TURNS_PER_CHECK; i++)
            turn();
    } while (!__syncthreads_or(
        threadIdx.x == 0 && (has_reached(slot_of(bout).is_over, bout.number) || now() > deadline)));
    if (threadIdx.x == 0 && blockIdx.x == 0)
        raise(slot_of(bout).has_stopped, bout);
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
        board_of(bout).served = bout.number;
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
    volatile BoutBoard &board = board_of(bout);
    uint64_t arrival = now();
    board.last_arrival = arrival;
    raise(slot_of(bout).is_at_gate, bout);
    Prospect prospect;
    bool is_gathering;
    do {
        prospect = bout.kind == STRESS_NONE ? STRESS_IS_HELD_UP : prospect_of(bout);
        is_gathering =
            bout.has_company && board.running <= 0 && now() < board.last_arrival + GATHERING;
    } while ((is_gathering || prospect == STRESS_IS_COMING) && now() < arrival + LONGEST_WAIT);
    atomicAdd(const_cast<int32_t *>(&board.running), 1);
    raise(slot_of(bout).has_entered, bout);
    if (bout.totals && prospect == STRESS_RUNS)
        add(reinterpret_cast<StressTotals *>(bout.totals)->stressed_bouts, 1);
    slot_of(bout).entered = now();
    stand_aside();
}

extern "C" __global__ void leave(Bout bout)
{
    stand_aside();
    uint64_t left = now();
    raise(slot_of(bout).is_over, bout);
    atomicAdd(const_cast<int32_t *>(&board_of(bout).running), -1);
    if (!bout.totals)
        return;
    auto &totals = *reinterpret_cast<StressTotals *>(bout.totals);
    add(totals.bouts, 1);
    if (bout.inner_mark && atomicExch(reinterpret_cast<uint32_t *>(bout.inner_mark), 0))
        add(totals.inner_bouts, bout.kind == STRESS_NONE);
    add(totals.nanoseconds, left - min(left, slot_of(bout).entered));
}
