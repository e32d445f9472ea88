// What the examples share. Each repeats a round and checks its result, since a missing fence
// rarely shows:
//
//     nvcc -arch=sm_90 -lineinfo -cudart shared [-DFIXED] EXAMPLE.cu -o example
//     ./example [ROUNDS]
//
// The exit status is 0 if every round was right, 1 if not, and 2 if the rounds could not be run.
#pragma once

#include <cstdio>
#include <cstdlib>

// Few enough to be resident together on any GPU, so blocks may wait for one another.
constexpr int BLOCKS = 32;

// A wait gives up after this many tries, so that a run that went wrong still ends.
constexpr int PATIENCE = 1 << 23;

// Words on different cache lines can take different ways through the memory system.
template <class T> struct alignas(128) Line {
    T value;
};

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
// Turing has no such instruction. The examples use it only on whole warps.
__device__ inline int __reduce_add_sync(unsigned warp, int value)
{
    for (int distance = 16; distance; distance /= 2)
        value += __shfl_xor_sync(warp, value, distance);
    return value;
}
#endif

inline void check(cudaError_t error)
{
    if (error) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(2);
    }
}

template <class T> T *copy_to_device(const T *values, size_t count)
{
    T *copy;
    check(cudaMalloc(&copy, count * sizeof(T)));
    check(cudaMemcpy(copy, values, count * sizeof(T), cudaMemcpyHostToDevice));
    return copy;
}

// `launch` gets a zeroed State on the device, and `is_right` a copy of what became of it. The State
// moves between rounds, because some addresses are more prone to reordering than others.
template <class State, class Launch, class Check>
int run_rounds(int argc, char **argv, long rounds, Launch launch, Check is_right)
{
    char *rest = nullptr;
    if (argc > 1)
        rounds = strtol(argv[1], &rest, 10);
    if (argc > 2 || rounds < 1 || (rest && *rest)) {
        fprintf(stderr, "usage: %s [ROUNDS]\n", argv[0]);
        return 2;
    }
    constexpr int PLACES = 64;
    static State result;
    State *places;
    check(cudaMalloc(&places, PLACES * sizeof(State)));
    long wrong = 0;
    for (long round = 0; round < rounds; round++) {
        State *state = places + round % PLACES;
        check(cudaMemset(state, 0, sizeof(State)));
        launch(state);
        check(cudaGetLastError());
        check(cudaMemcpy(&result, state, sizeof(State), cudaMemcpyDeviceToHost));
        wrong += !is_right(result);
    }
    printf("wrong=%ld\n", wrong);
    return wrong != 0;
}
