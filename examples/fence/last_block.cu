// expect: release at line 25; pairs line 21 with line 32
// A sum in one launch: the block that finishes last adds up all blocks' sums. A block counts itself
// as finished without a fence, so the last one may not see its sum yet.
#include "rounds.cuh"

constexpr int THREADS = 32, COUNT = 4 * BLOCKS * THREADS;
static_assert(BLOCKS == THREADS, "the last block reads one sum in each thread");

struct State {
    Line<int> finished, total;
    Line<volatile int> sums[BLOCKS];
};

__global__ void add_up(const int *values, State *state)
{
    int sum = 0, finished = 0;
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < COUNT; i += BLOCKS * THREADS)
        sum += values[i];
    sum = __reduce_add_sync(~0u, sum);
    if (threadIdx.x == 0) {
        state->sums[blockIdx.x].value = sum;
#ifdef FIXED
        __threadfence();
#endif
        finished = atomicAdd(&state->finished.value, 1) + 1; // <- here
    }
    if (!__syncthreads_or(finished == BLOCKS))
        return;
#ifdef FIXED
    __threadfence();
#endif
    sum = __reduce_add_sync(~0u, state->sums[threadIdx.x].value);
    if (threadIdx.x == 0)
        state->total.value = sum;
}

int main(int argc, char **argv)
{
    static int values[COUNT];
    int expected = 0;
    for (int i = 0; i < COUNT; i++)
        expected += values[i] = 1 + i % 11;
    const int *device_values = copy_to_device(values, COUNT);
    return run_rounds<State>(
        argc, argv, 8000, [&](State *state) { add_up<<<BLOCKS, THREADS>>>(device_values, state); },
        [&](const State &state) { return state.total.value == expected; });
}
