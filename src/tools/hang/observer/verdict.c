#include "tools/hang/observer/verdict.h"

#include "tools/hang/observer/explore.h"
#include "tools/hang/observer/repeat.h"

#include <inttypes.h>

enum {
    MOST_THREADS = 1 << 18,
    MOST_EXPLORED_THREADS = 4096,
    LEAST_STEPS = 4000000,
    STEPS_A_THREAD = 64,
    VERDICT_STATES = 10000
};

const char *scheduler_name(SchedulerKind kind)
{
    return (const char *const[]){SCHEDULER_NAMES}[kind % SCHEDULER_COUNT];
}

typedef struct {
    Scene from;
    bool as_fair;
    uint64_t bound;
    Ending ending;
    bool has_all_blocks, has_exits, is_still;
} Trial;

static void search(Job *job, void *argument)
{
    Trial *trial = argument;
    SearchResult result =
        explore(sandbox_open(job, trial->from, trial->as_fair), GOAL_END, trial->bound).result;
    trial->ending = result == SEARCH_FOUND       ? ENDING_POSSIBLE
                    : result == SEARCH_EXHAUSTED ? ENDING_IMPOSSIBLE
                                                 : ENDING_UNKNOWN;
}

Ending search_for_ending(Scene from, bool as_fair, uint64_t bound)
{
    Trial trial = {from, as_fair, bound};
    Job job = {0};
    if (from.count * from.launch->threads <= MOST_EXPLORED_THREADS)
        job_try(&job, search, &trial);
    job_release(&job);
    return trial.ending;
}

static void run_fairly(Job *job, void *argument)
{
    Trial *trial = argument;
    Sandbox *box = sandbox_open(job, trial->from, true);
    trial->has_all_blocks = !trial->bound || sandbox_start_rest(box, trial->bound);
    Repeat repeat =
        find_repeat(box, LEAST_STEPS + STEPS_A_THREAD * sandbox_living_threads(box), false);
    trial->has_exits = repeat.has_exits;
    trial->is_still = !box->traffic.disturbances;
    if (repeat.course == COURSE_ENDS)
        trial->ending = ENDING_POSSIBLE;
    else if (repeat.course == COURSE_REPEATS && !repeat.disturbs &&
             (trial->has_all_blocks || !repeat.reads_global))
        trial->ending = ENDING_IMPOSSIBLE;
}

/* With room for so many threads, the blocks that have not started run too. */
static Trial try_fairly(Scene stuck, uint64_t room)
{
    Trial trial = {stuck, true, room};
    Job job = {0};
    job_try(&job, run_fairly, &trial);
    job_release(&job);
    return trial;
}

/* One fair order is tried first. Where that changes what threads read, another may do better. */
static Ending fair_ending(Scene stuck)
{
    Trial trial = try_fairly(stuck, 0);
    if (trial.ending == ENDING_POSSIBLE || (trial.ending && trial.is_still))
        return trial.ending;
    Ending searched = search_for_ending(stuck, true, VERDICT_STATES);
    return searched          ? searched
           : trial.ending    ? trial.ending
           : trial.has_exits ? ENDING_POSSIBLE
                             : ENDING_UNKNOWN;
}

static Detail verdict_on(Job *job, Scene stuck, const char *held)
{
    const Launch *launch = stuck.launch;
    const char *scheduler = scheduler_name(launch->scheduling.kind);
    uint64_t unstarted = launch->blocks - MIN(launch->next_block, launch->blocks);
    Ending ending = fair_ending(stuck);
    if (ending == ENDING_POSSIBLE && held)
        return (Detail){"verdict", "scheduler",
                        job_format(job,
                                   "it hangs only under the %s scheduler, which never runs %s; "
                                   "fair scheduling would release the others",
                                   scheduler, held)};
    if (ending == ENDING_POSSIBLE)
        return (Detail){"verdict", launch->scheduler == &fair_scheduler ? "order" : "scheduler",
                        job_format(job,
                                   "it hangs while threads take turns in this order under the %s "
                                   "scheduler; another order would end it",
                                   scheduler)};
    if (ending == ENDING_IMPOSSIBLE && unstarted)
        ending = try_fairly(stuck, MOST_THREADS).ending;
    if (ending == ENDING_POSSIBLE)
        return (Detail){"verdict", "scheduler",
                        job_format(job,
                                   "it hangs only because %" PRIu64
                                   " blocks are never run: they would "
                                   "release the %zu that fill the device's %u multiprocessors",
                                   unstarted, stuck.count, launch->multiprocessors)};
    if (ending == ENDING_IMPOSSIBLE)
        return (Detail){"verdict", "program",
                        "from here it hangs under every scheduler, so the program is at fault"};
    return (Detail){"verdict", "unknown",
                    "whether another scheduler would end it could not be decided"};
}

bool add_verdict(Job *job, Scene stuck, Survey *survey)
{
    Detail verdict = verdict_on(job, stuck, survey->held);
    *VEC_ADD(job, &survey->draft.details) = verdict;
    *VEC_ADD(job, &survey->draft.details) =
        (Detail){"scheduler", scheduler_name(stuck.launch->scheduling.kind)};
    return !strcmp(verdict.value, "scheduler") || !strcmp(verdict.value, "order");
}
