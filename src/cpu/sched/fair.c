/* Single threads, interleaved. Each gets its turn, and none waits for another unless the program
   says so. */
#include "cpu/sched/apart.h"

#include <stdlib.h>

/* Whether the lane can run. It is then a path of its own, at the front. */
static bool single_out(RunningWarp *warp, unsigned lane)
{
    uint32_t own = 1U << lane;
    Path *path = warp->paths;
    if (!(warp->alive & own))
        return false;
    while (!(path->lanes & own))
        path++;
    if (path->state != PATH_READY && path->state != PATH_AT_COLLECTIVE)
        return false;
    if (path->lanes != own)
        add_path(warp, (Path){path->node, path->lanes & ~own, path->state}, false);
    Path chosen = {path->node, own, path->state};
    *path = *warp->paths;
    *warp->paths = chosen;
    gather(warp, warp->paths);
    return warp->paths->state == PATH_READY;
}

static uint32_t choices(RunningWarp *warp)
{
    uint32_t open = 0, doubtful = 0;
    EACH_PATH (path, warp) {
        if (path->node->is_collective)
            doubtful |= path->lanes;
        else if (path->state == PATH_READY)
            open |= path->lanes;
    }
    EACH_ACTIVE (lane, doubtful)
        open |= (uint32_t)single_out(warp, lane) << lane;
    return open;
}

static bool step(RunningWarp *warp, unsigned lane)
{
    if (!single_out(warp, lane))
        return true;
    const Node *node = warp->paths->node;
    uint32_t lanes;
    bool goes_on = apart_step(warp, &lanes) || run_control(warp, &node->step, lanes);
    OBSERVE(warp->block->launch, stepped, warp, node, warp->active);
    return goes_on;
}

/* A thread's turn ends after an access that others could see, or at the end of a loop. */
static void run_thread(RunningWarp *warp, unsigned lane)
{
    for (const Node *last = NULL; single_out(warp, lane);) {
        const Node *node = warp->paths->node;
        if (last && (last->shares_memory || node->number <= last->number))
            return;
        step(warp, lane);
        last = node;
    }
}

static bool run(RunningWarp *warp, unsigned steps)
{
    unsigned short *random = warp->block->random;
    uint64_t started = warp->clock;
    for (uint32_t open; warp->clock - started < steps && (open = choices(warp));) {
        EACH_ACTIVE (lane, random ? open & (uint32_t)jrand48(random) : open)
            run_thread(warp, lane);
    }
    return warp->clock != started;
}

static void start(RunningWarp *warp)
{
    apart_start(warp, true);
}

static uint64_t hash(const RunningWarp *warp)
{
    (void)warp;
    return 0;
}

const Scheduler fair_scheduler = {sizeof(Apart), start, run, choices, step, hash};
