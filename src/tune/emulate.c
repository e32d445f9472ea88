/* What the benchmark's loops do to a reconvergence stack. The side that stays in a loop runs first,
   so each lane that leaves stays on the stack until the loop has ended. */
#include "cpu/memory.h"
#include "cpu/observer.h"
#include "cpu/sched/stack.h"
#include "tune/divergence.h"

static StackUse last_use;

static void note_use(RunningWarp *warp, const Node *node, uint32_t lanes)
{
    (void)node;
    (void)lanes;
    last_use = warp_stack(warp)->use;
}

Divergence divergence_emulate(Job *job)
{
    static const Observer observer = {.stepped = note_use};
    static LoopRun run;
    Divergence divergence = {0};
    Failure failure;
    Module *module = module_load(loops_image(), &failure);
    if (!module)
        fail_with(job, &failure);
    memory_add((Region){(uintptr_t)&run, sizeof run});
    for (LoopKernel k = 0; k < LOOP_KERNELS; k++) {
        for (unsigned n = 0; n < LOOP_LANES; n++) {
            const uint64_t parameters[] = {(uintptr_t)&run, n};
            Grid grid = {module_function(module, loop_names[k]),
                         {1, 1, 1},
                         {LOOP_LANES, 1, 1},
                         .parameters = {(const uint8_t *)parameters, sizeof parameters},
                         .scheduling = {SCHEDULER_STACK, ORDER_LOWEST, REJOIN_COMPILER},
                         .observer = &observer};
            if (!grid.function || execute_grid(&grid))
                fail(job, REASON_INTERNAL, "the CPU device cannot run the %s loop", loop_names[k]);
            divergence.points[k][n] = (LoopPoint){.splits = last_use.splits,
                                                  .pushes = last_use.pushes,
                                                  .depth = last_use.deepest,
                                                  .spills = last_use.spills};
        }
    }
    memory_remove((uintptr_t)&run);
    module_unload(module);
    return divergence;
}
