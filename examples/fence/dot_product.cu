// expect: release at line 36; pairs line 32 with line 32
// A dot product. Each block adds its share to the total under a lock, and unlocks without a fence,
// so the next block may add to an old total.
#include "rounds.cuh"

constexpr int THREADS = 64, COUNT = 4 * BLOCKS * THREADS;

struct State {
    Line<int> lock;
    alignas(256) Line<volatile float> total; // a GPU may keep the order within 256 bytes
};

__global__ void dot_product(const float *a, const float *b, State *state)
{
    __shared__ float sums[THREADS];
    float sum = 0;
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < COUNT; i += BLOCKS * THREADS)
        sum += a[i] * b[i];
    sums[threadIdx.x] = sum;
    for (int half = THREADS / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x)
        return;
    for (int tries = 0; atomicCAS(&state->lock.value, 0, 1) && tries < PATIENCE; tries++) {
    }
#ifdef FIXED
    __threadfence();
#endif
    state->total.value += sums[0];
#ifdef FIXED
    __threadfence();
#endif
    atomicExch(&state->lock.value, 0); // <- here
}

int main(int argc, char **argv)
{
    // Small whole numbers add up exactly in any order.
    static float a[COUNT], b[COUNT];
    float expected = 0;
    for (int i = 0; i < COUNT; i++) {
        a[i] = 1 + i % 7;
        b[i] = 1 + i % 5;
        expected += a[i] * b[i];
    }
    const float *device_a = copy_to_device(a, COUNT), *device_b = copy_to_device(b, COUNT);
    return run_rounds<State>(
        argc, argv, 3000,
        [&](State *state) { dot_product<<<BLOCKS, THREADS>>>(device_a, device_b, state); },
        [&](const State &state) { return state.total.value == expected; });
}
