#include "cpu/sched/stack.h"

const Scheduler *scheduler_of(SchedulerKind kind)
{
    return kind == SCHEDULER_STACK  ? &stack_scheduler
           : kind == SCHEDULER_FAIR ? &fair_scheduler
                                    : &independent_scheduler;
}

Path warp_next(const RunningWarp *warp, unsigned choice)
{
    const Path *path = warp->paths;
    if (warp->block->launch->scheduler != &fair_scheduler)
        return *path;
    while (!(path->lanes >> choice & 1))
        path++;
    return (Path){path->node, 1U << choice, path->state};
}

void warp_places(const RunningWarp *warp, Path places[LANES])
{
    const Stack *stack = warp_stack(warp);
    uint32_t held = warp->alive;
    EACH_PATH (path, warp) {
        held &= ~path->lanes;
        EACH_ACTIVE (lane, path->lanes)
            places[lane] = *path;
    }
    EACH_ACTIVE (lane, stack ? held : 0)
        places[lane] = (Path){stack->resumes[lane], 1U << lane, PATH_ON_STACK};
}

bool run_stepwise(RunningWarp *warp, unsigned steps)
{
    const Scheduler *scheduler = warp->block->launch->scheduler;
    bool moved = false;
    while (scheduler->choices(warp)) {
        bool is_control = !warp->paths->node->step.run;
        steps -= steps != 0;
        moved = true;
        if (!scheduler->step(warp, 0) || (is_control && !steps))
            break;
    }
    return moved;
}
