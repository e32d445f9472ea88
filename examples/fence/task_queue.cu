// expect: release at line 21; pairs line 17 with line 31
// A queue of tasks that make more tasks. A slot is marked as ready without a fence, so the block
// that waits for it may take what the slot held before.
#include "rounds.cuh"

// A task is an amount of work. The first half of the tasks split theirs in two, and the rest do it.
constexpr int TASKS = 255, WORK = 1 << 30;

struct State {
    Line<int> head, tail, done;
    Line<volatile int> tasks[TASKS], ready[TASKS];
};

__device__ void push(State *queue, int work)
{
    int slot = atomicAdd(&queue->tail.value, 1);
    queue->tasks[slot].value = work;
#ifdef FIXED
    __threadfence();
#endif
    queue->ready[slot].value = 1; // <- here
}

__device__ int take(State *queue, int slot)
{
    for (int tries = 0; !queue->ready[slot].value && tries < PATIENCE; tries++) {
    }
#ifdef FIXED
    __threadfence();
#endif
    return queue->tasks[slot].value;
}

__global__ void work_off(State *queue)
{
    int made[2] = {WORK}, count = blockIdx.x == 0;
    for (;;) {
#pragma unroll 1
        for (int i = 0; i < count; i++)
            push(queue, i ? made[1] : made[0]);
        int slot = atomicAdd(&queue->head.value, 1);
        if (slot >= TASKS)
            return;
        int work = take(queue, slot);
        made[0] = work / 3;
        made[1] = work - work / 3;
        count = slot < TASKS / 2 ? 2 : 0;
        if (!count)
            atomicAdd(&queue->done.value, work);
    }
}

int main(int argc, char **argv)
{
    return run_rounds<State>(
        argc, argv, 2500, [](State *queue) { work_off<<<BLOCKS, 1>>>(queue); },
        [](const State &queue) { return queue.done.value == WORK; });
}
