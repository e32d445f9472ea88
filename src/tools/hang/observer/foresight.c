#include "tools/hang/observer/foresight.h"

#include "base/demangle.h"
#include "base/inert.h"
#include "tools/hang/observer/explore.h"
#include "tools/hang/observer/repeat.h"
#include "tools/hang/observer/trace.h"
#include "tools/hang/observer/verdict.h"

#include <inttypes.h>

enum {
    MOST_THREADS = 4096,
    PLAIN_RUN_STEPS = 2000000,
    ROOM_FOR_WORDS = 200
};

typedef struct {
    Launch *launch;
    const HangSettings *settings;
    Foresight *foresight;
    Mover *mover;
    Schedule schedule;
} Task;

static Sandbox *open_grid(Job *job, const Task *task)
{
    Sandbox *box = sandbox_open(job, (Scene){task->launch}, false);
    if (!sandbox_start_rest(box, MOST_THREADS))
        fail(job, REASON_TOO_LARGE, "it has more than %d threads", MOST_THREADS);
    return box;
}

static void play(Job *job, Mover *mover, const Indices *moves)
{
    VEC_EACH (actor, moves) {
        if (!mover_move(mover, *actor))
            fail(job, REASON_UNFINISHED, "thread %u cannot move where the schedule says so",
                 *actor);
    }
}

static void play_cycle(Sandbox *box, void *argument)
{
    const Task *task = argument;
    play(box->job, task->mover, &task->schedule.cycle);
}

/* The sandbox must be where the cycle starts. */
static Survey describe(Sandbox *box, Task *task, bool *can_end)
{
    Survey survey = survey_threads(box, true, play_cycle, task);
    survey.draft.kind = "hang";
    *can_end = add_verdict(box->job, sandbox_scene(box), &survey);
    return survey;
}

static const char *replay_options(Job *job, const Task *task)
{
    Scheduling scheduling = task->launch->scheduling;
    const char *text = job_format(job, "--scheduler %s", scheduler_name(scheduling.kind));
    if (scheduling.order)
        text = job_format(job, "%s --branch-order %s", text,
                          (const char *const[]){ORDER_NAMES}[scheduling.order]);
    if (scheduling.rejoin)
        text = job_format(job, "%s --reconverge %s", text,
                          (const char *const[]){REJOIN_NAMES}[scheduling.rejoin]);
    return job_format(job, "%s --replay %s", text, schedule_text(job, &task->schedule));
}

void add_replay(Job *job, Draft *draft, const Foresight *foresight)
{
    if (*foresight->replay)
        *VEC_ADD(job, &draft->details) =
            (Detail){"schedule", strrchr(foresight->replay, ' ') + 1,
                     job_format(job, "to replay it: %s", foresight->replay)};
}

static bool ends_by_itself(Job *job, Task *task)
{
    return find_repeat(open_grid(job, task), PLAIN_RUN_STEPS, false).course == COURSE_ENDS ||
           explore(open_grid(job, task), GOAL_END, task->settings->explore_bound).result ==
               SEARCH_FOUND;
}

static void search(Job *job, void *argument)
{
    Task *task = argument;
    Foresight *foresight = task->foresight;
    Sandbox *box = open_grid(job, task);
    Search search = explore(box, GOAL_HANG, task->settings->explore_bound);
    if (search.result == SEARCH_AT_BOUND)
        fail(job, REASON_TOO_LARGE,
             "it reached its bound after %" PRIu64 " states, with no hang among "
             "them; --explore-bound raises it",
             search.states);
    if (search.result != SEARCH_FOUND)
        return;
    task->mover = search.mover;
    task->schedule = search.schedule;
    task->schedule.launch = task->launch->grid->mark.number;
    mover_restart(task->mover);
    play(job, task->mover, &task->schedule.prefix);
    uint64_t reads = box->traffic.global_reads;
    bool can_end;
    Draft draft = describe(box, task, &can_end).draft;
    foresight->may_await_host =
        box->traffic.global_reads != reads && !can_end && !ends_by_itself(job, task);
    const char *options = replay_options(job, task);
    *VEC_ADD(job, &draft.details) =
        (Detail){"evidence", "explored",
                 job_format(job, "--explore found this interleaving among %" PRIu64 " states%s",
                            search.states,
                            strlen(options) < PATH_MAX - ROOM_FOR_WORDS
                                ? ""
                                : "; its schedule is too long to print")};
    if (strlen(options) < PATH_MAX - ROOM_FOR_WORDS)
        snprintf(foresight->replay, sizeof foresight->replay, "%s", options);
    add_replay(job, &draft, foresight);
    draft.is_provisional = foresight->may_await_host;
    foresight->finding = observed_finding(task->launch, &draft);
}

typedef struct {
    const Task *task;
    const char *start, *cause;
} Remark;

static void publish_remark(Job *job, void *argument)
{
    const Remark *remark = argument;
    const Grid *grid = remark->task->launch->grid;
    log_publish_remark(grid->mark.log,
                       job_format(job, "%s %.200s: %s", remark->start,
                                  demangle(job, grid->function->name), remark->cause));
}

static void attempt(void (*work)(Job *, void *), Task *task, const char *on_failure)
{
    Job job = {0};
    if (!job_try(&job, work, task))
        job_try(&job, publish_remark,
                &(Remark){task, on_failure,
                          job.failure.reason
                              ? job.failure.message
                              : "an interleaving faults, fails an assertion or calls malloc"});
    job_release(&job);
}

void foresee(Launch *launch, const HangSettings *settings, Foresight *foresight)
{
    attempt(search, &(Task){launch, settings, foresight},
            "--explore did not cover every interleaving of");
}

static void trace(void *context, RunningWarp *warp, const Node *node, uint32_t lanes)
{
    (void)context;
    trace_step(warp, node, lanes);
}

/* Whether the cycle leads back to its start, and passes over no actor that could move throughout.
 */
static bool play_fair_cycle(Job *job, const Task *task)
{
    uint64_t start = mover_hash(task->mover);
    Indices starved = {0}, able = {0};
    mover_list(task->mover, &starved);
    VEC_EACH (actor, &task->schedule.cycle) {
        play(job, task->mover, &(Indices){actor, 1});
        able.count = 0;
        mover_list(task->mover, &able);
        size_t kept = 0, at = 0;
        VEC_EACH (other, &starved) {
            while (at < able.count && able.items[at] < *other)
                at++;
            if (*other != *actor && at < able.count && able.items[at] == *other)
                starved.items[kept++] = *other;
        }
        starved.count = kept;
    }
    return !starved.count && mover_hash(task->mover) == start;
}

static void follow_schedule(Job *job, void *argument)
{
    Task *task = argument;
    if (!schedule_read(job, task->settings->replay, &task->schedule) ||
        task->schedule.launch != task->launch->grid->mark.number)
        return;
    Sandbox *box = open_grid(job, task);
    task->mover = mover_open(box, &task->schedule.points);
    if (!task->mover)
        fail(job, REASON_UNFINISHED, "the schedule is for other code");
    if (task->settings->trace)
        box->listener.stepped = trace;
    mover_restart(task->mover);
    play(job, task->mover, &task->schedule.prefix);
    if (!play_fair_cycle(job, task) || !sandbox_living_threads(box))
        fail(job, REASON_UNFINISHED, "its threads can go on at the schedule's end");
    Draft draft = describe(box, task, &(bool){false}).draft;
    *VEC_ADD(job, &draft.details) =
        (Detail){"evidence", "replayed", "the schedule of --replay leads here"};
    draft.ends_program = true;
    observed_finding(task->launch, &draft);
}

void replay(Launch *launch, const HangSettings *settings)
{
    attempt(follow_schedule, &(Task){launch, settings}, "--replay did not lead to a hang in");
}
