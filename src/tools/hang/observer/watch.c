/* Watches a launch for hangs: whenever no block has ended for a while, it looks ahead. */

#include "cpu/observer.h"
#include "tools/hang/observer/trace.h"
#include "tools/hang/observer/vigil.h"

#include <stdlib.h>

/* In instructions: when to look, and for how many. */
enum {
    FIRST_LOOK = 50000,
    FIRST_LOOK_AN_ACTOR = 1000,
    LONGEST_INTERVAL = 20000000,
    INTERVAL_TO_BUDGET = 32,
    LEAST_BUDGET = 1000,
    BUDGET_AN_ACTOR = 100,
};

enum {
    SAMPLE_STEPS = 100000,
    SAMPLE_ROUNDS = 64
};

static uint64_t actors(const Watch *watch)
{
    const Launch *launch = watch->launch;
    return (uint64_t)watch->round->count * (launch->scheduler == &fair_scheduler
                                                ? launch->threads
                                                : watch->round->blocks[0]->warp_count);
}

static void look(Job *job, void *argument)
{
    Watch *watch = argument;
    uint64_t interval = MIN(watch->next_look - watch->baseline, LONGEST_INTERVAL);
    look_ahead(job, watch,
               LEAST_BUDGET + BUDGET_AN_ACTOR * actors(watch) + interval / INTERVAL_TO_BUDGET);
}

/* For a launch whose state is not known to repeat. */
static void tell_slow(Job *job, void *argument)
{
    Watch *watch = argument;
    const Launch *launch = watch->launch;
    Sandbox *box = sandbox_open(job, real_scene(watch), false);
    Survey survey =
        survey_threads(box, false, play_stretch, &(Stretch){SAMPLE_ROUNDS, SAMPLE_STEPS});
    if (!survey.draft.places.count) /* they have all ended in the sandbox */
        survey = survey_threads(sandbox_open(job, real_scene(watch), false), false, play_stretch,
                                &(Stretch){0});
    bool polls_in_vain = survey.only_polls && !look_around(watch, 0).others_run;
    watch->polls_since = !polls_in_vain           ? 0
                         : watch->polls_since > 0 ? watch->polls_since
                                                  : clock_seconds();
    bool is_hang =
        polls_in_vain && (watch->is_late || has_lasted_timeout(watch, watch->polls_since));
    double elapsed = clock_seconds() - watch->started;
    survey.draft.kind = is_hang ? "hang" : "launch";
    survey.draft.title = is_hang ? "likely hang" : "slow kernel";
    survey.draft.severity = is_hang ? SEVERITY_ERROR : SEVERITY_WARNING;
    *VEC_ADD(job, &survey.draft.details) = (Detail){"verdict", is_hang ? "unknown" : "slow"};
    const char *text =
        survey.only_polls
            ? job_format(
                  job,
                  "after %.1f s its threads only poll memory that does not change; their state "
                  "does not repeat, so a count or a clock may yet end the loop",
                  elapsed)
            : job_format(
                  job,
                  "no hang was found: after %.1f s it was still working, and %llu of its %llu "
                  "blocks had ended",
                  elapsed,
                  (unsigned long long)(MIN(launch->next_block, launch->blocks) - box->blocks.count),
                  (unsigned long long)launch->blocks);
    watch_publish(job, watch, survey.draft, (Detail){"evidence", "timeout", text},
                  watch->is_late || is_hang);
}

static bool attempt(void (*work)(Job *, void *), Watch *watch)
{
    Job job = {0};
    bool succeeded = job_try(&job, work, watch);
    job_release(&job);
    return succeeded;
}

/* Where even a sandbox cannot say more. */
static void tell_bare_timeout(Job *job, void *argument)
{
    Watch *watch = argument;
    Draft draft = {"launch", "slow kernel", SEVERITY_WARNING};
    watch_publish(job, watch, draft,
                  (Detail){"evidence", "timeout", "no hang was found by the timeout"}, true);
}

static Advice round_ends(Launch *launch, const Round *round)
{
    Watch *watch = launch->observation;
    if (!watch)
        return ADVICE_NONE;
    uint64_t steps = 0;
    for (unsigned i = 0; i < round->count; i++) {
        EACH_WARP (warp, round->blocks[i])
            steps += warp->clock;
    }
    watch->round = round;
    watch->advice = ADVICE_NONE;
    watch->is_late = is_late(watch);
    if (watch->has_progress) {
        watch->baseline = steps;
        watch->next_look =
            steps + (watch->settings->trace ? LEAST_BUDGET
                                            : FIRST_LOOK + FIRST_LOOK_AN_ACTOR * actors(watch));
        watch->has_progress = watch->expects_exit = false;
    }
    if (!round->moved || steps >= watch->next_look || watch->is_late) {
        attempt(look, watch);
        watch->next_look = steps + MIN(steps - watch->baseline, LONGEST_INTERVAL);
    }
    if (watch->is_late || (clock_seconds() >= watch->next_slow && !watch->has_standing_hang)) {
        if (!attempt(tell_slow, watch) && watch->is_late)
            attempt(tell_bare_timeout, watch);
        watch->next_slow = clock_seconds() + SLOW_SECONDS;
    }
    return watch->advice;
}

static void note_progress(ThreadBlock *block)
{
    Watch *watch = block->launch->observation;
    if (watch)
        watch->has_progress = true;
}

static void launch_begins(Launch *launch)
{
    Watch *watch = launch->observation = calloc(1, sizeof *watch);
    if (!watch) {
        observed_outcome(launch, &(Failure){REASON_OUT_OF_MEMORY, "out of memory"});
        return;
    }
    watch->launch = launch;
    watch->settings = hang_settings(&launch->grid->mark.log->settings);
    if (watch->settings->trace)
        trace_launch(launch);
    if (*watch->settings->replay)
        replay(launch, watch->settings);
    if (watch->settings->explore)
        foresee(launch, watch->settings, &watch->foresight);
    watch->started = clock_seconds();
    watch->next_slow = watch->started + SLOW_SECONDS;
}

static void launch_ends(Launch *launch)
{
    Watch *watch = launch->observation;
    if (!watch)
        return;
    watch_withdraw(watch);
    if (watch->foresight.finding && watch->foresight.may_await_host) {
        watch->foresight.finding->is_withdrawn = true;
        log_publish_remark(
            launch->grid->mark.log,
            "--explore did not cover a launch that waits for the host or for other work");
    }
    free(watch);
}

#define HOOKS                                                                                      \
    .launch_begins = launch_begins, .launch_ends = launch_ends, .block_begins = note_progress,     \
    .block_ends = note_progress, .round_ends = round_ends

const Observer *hang_observer(const Settings *settings)
{
    static const Observer plain = {HOOKS}, tracing = {HOOKS, .stepped = trace_step};
    return hang_settings(settings)->trace ? &tracing : &plain;
}
