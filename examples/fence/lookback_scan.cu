// expect: release at line 22; pairs line 18 with line 34
// A prefix sum in one launch. A block publishes its own sum, looks back over earlier blocks until
// one has its whole prefix, and then publishes its own. It sets its status without a fence, so
// a later block may read a sum that has not arrived.
#include "rounds.cuh"

constexpr int THREADS = 32, COUNT = BLOCKS * THREADS;

enum Status { NOTHING, OWN_SUM, WHOLE_PREFIX };

struct State {
    Line<volatile int> status[BLOCKS], sums[BLOCKS][3]; // a sum for each status
    int prefixes[COUNT];
};

__device__ void publish(State *state, Status status, int sum)
{
    state->sums[blockIdx.x][status].value = sum;
#ifdef FIXED
    __threadfence();
#endif
    state->status[blockIdx.x].value = status; // <- here
}

__device__ int look_back(State *state)
{
    int before = 0, status = NOTHING;
    for (int block = blockIdx.x - 1; block >= 0 && status != WHOLE_PREFIX; block--) {
        for (int tries = 0; !(status = state->status[block].value) && tries < PATIENCE; tries++) {
        }
#ifdef FIXED
        __threadfence();
#endif
        before += state->sums[block][status].value;
    }
    return before;
}

__global__ void scan(const int *values, State *state)
{
    int i = blockIdx.x * THREADS + threadIdx.x, sum = values[i], before = 0;
    for (int distance = 1; distance < THREADS; distance *= 2) {
        int lower = __shfl_up_sync(~0u, sum, distance);
        sum += threadIdx.x >= distance ? lower : 0;
    }
    if (threadIdx.x == THREADS - 1) {
        publish(state, OWN_SUM, sum);
        before = look_back(state);
        publish(state, WHOLE_PREFIX, before + sum);
    }
    state->prefixes[i] = sum + __shfl_sync(~0u, before, THREADS - 1);
}

int main(int argc, char **argv)
{
    static int values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = 1 + i % 11;
    const int *device_values = copy_to_device(values, COUNT);
    return run_rounds<State>(
        argc, argv, 5000, [&](State *state) { scan<<<BLOCKS, THREADS>>>(device_values, state); },
        [](const State &state) {
            for (int i = 0, sum = 0; i < COUNT; i++)
                if (state.prefixes[i] != (sum += values[i]))
                    return false;
            return true;
        });
}
