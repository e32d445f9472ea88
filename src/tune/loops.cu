// The two kernels of Bialas and Strzelecki (PPAM 2015), for one warp. Each lane has its own limit.
// The loops are written so that each has one branch, and all lanes meet before the second clock.
#include "loops.h"

template <int DEPTH> __device__ __forceinline__ float repeat(float sum, int limit)
{
    int i = 0;
#pragma unroll 1
    do {
        if constexpr (DEPTH > 1)
            sum = repeat<DEPTH - 1>(sum, limit);
        asm volatile("add.f32 %0, %0, 1.5;" : "+f"(sum));
    } while (++i < limit);
    return sum;
}

template <int DEPTH> __device__ __forceinline__ void measure(LoopRun *run, int leaving)
{
    int lane = threadIdx.x;
    int limit = min(LOOP_LANES, 2 * LOOP_LANES - 1 - leaving - lane);
    unsigned start = clock();
    float sum = repeat<DEPTH>(0, limit);
    __syncwarp();
    run->cycles[lane] = (unsigned)clock() - start;
    run->sums[lane] = sum;
}

extern "C" __global__ void single(LoopRun *run, int leaving)
{
    measure<1>(run, leaving);
}

extern "C" __global__ void nested(LoopRun *run, int leaving)
{
    measure<2>(run, leaving);
}
