#include "tools/hang/observer/repeat.h"

#include "tools/hang/observer/trail.h"

static void run_iteration(const Scheduler *scheduler, RunningWarp *warp, unsigned choice)
{
    for (const Node *last = NULL; scheduler->choices(warp) >> choice & 1;) {
        const Node *node = warp_next(warp, choice).node;
        if (last && node->number <= last->number)
            return;
        scheduler->step(warp, choice);
        last = node;
    }
}

bool play_round(Sandbox *box)
{
    const Scheduler *scheduler = box->launch.scheduler;
    uint64_t steps = box->steps;
    VEC_EACH (block, &box->blocks) {
        EACH_WARP (warp, *block) {
            EACH_ACTIVE (choice, scheduler->choices(warp))
                run_iteration(scheduler, warp, choice);
        }
    }
    return box->steps != steps;
}

static uint64_t hash_state(const Sandbox *box, const RegSet *const *inputs)
{
    uint64_t hash = hash_add(box->traffic.read_hash, box->traffic.new_reads);
    VEC_EACH (block, &box->blocks)
        hash = hash_add(hash, sandbox_hash_block(box, *block, inputs));
    return hash;
}

/* Whether the registers that were compared are all that the trail depends on. */
static bool is_closed(const Sandbox *box, Trail *trail, const RegSet *const *compared)
{
    const RegSet *const *inputs = trail_inputs(trail, true);
    VEC_EACH (block, &box->blocks) {
        EACH_WARP (warp, *block) {
            Path places[LANES];
            warp_places(warp, places);
            EACH_ACTIVE (lane, warp->alive) {
                uint32_t at = places[lane].node->number;
                RegSet known = compared[at] ? *compared[at] : (RegSet){0};
                if (inputs[at] && regset_merge(&known, inputs[at]))
                    return false;
            }
        }
    }
    return !trail_needs_clock(trail);
}

/* Brent's method: each stretch is twice as long as the last, and is compared with its own start. */
Repeat find_repeat(Sandbox *box, uint64_t budget, bool stops_at_exit)
{
    uint64_t threads = sandbox_living_threads(box), end = box->steps + budget, anchor = 0;
    Repeat repeat = {0};
    Trail *trail = trail_follow(box);
    const RegSet *const *inputs = NULL;
    Traffic before = box->traffic;
    for (uint64_t length = 0, done = 0;
         !repeat.course && box->steps < end && !(stops_at_exit && repeat.has_exits);) {
        if (done == length) {
            inputs = trail_inputs(trail, true);
            trail = trail_follow(box);
            anchor = hash_state(box, inputs);
            before = box->traffic;
            length = MAX(2 * length, 1);
            done = 0;
        }
        bool moved = play_round(box);
        uint64_t living = sandbox_living_threads(box);
        repeat.has_exits = living != threads;
        repeat.rounds++;
        done++;
        if (!living)
            repeat.course = COURSE_ENDS;
        else if (!moved)
            repeat = (Repeat){COURSE_REPEATS, 0, repeat.has_exits};
        else if (hash_state(box, inputs) == anchor && is_closed(box, trail, inputs))
            repeat = (Repeat){COURSE_REPEATS, done, repeat.has_exits,
                              box->traffic.disturbances != before.disturbances,
                              box->traffic.global_reads != before.global_reads};
    }
    box->listener = (Listener){0};
    return repeat;
}
