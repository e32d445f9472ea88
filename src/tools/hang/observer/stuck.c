/* A state that repeats proves a hang once nothing outside can change what its threads read. */
#include "tools/hang/observer/repeat.h"
#include "tools/hang/observer/verdict.h"
#include "tools/hang/observer/vigil.h"

#include <unistd.h>

#define STUCK_SECONDS 0.2 /* after which it has a finding, should the program end before it */

enum {
    ESCAPE_STATES = 5000
};

typedef struct {
    Job *job;
    Watch *watch;
    Sandbox *box; /* on the cycle */
    Repeat repeat;
    Survey survey;     /* once it has places */
    MemoryOwner owner; /* the most exposed of the memory that it reads */
} Stuck;

static void tell_stuck(Stuck *stuck, bool is_hang, Detail evidence, bool ends_program)
{
    if (!stuck->survey.draft.places.count) {
        stuck->survey = survey_threads(stuck->box, true, play_stretch,
                                       &(Stretch){stuck->repeat.rounds, UINT64_MAX});
        stuck->survey.draft.kind = "hang";
    }
    if (is_hang && !stuck->survey.draft.details.count)
        add_verdict(stuck->job, sandbox_scene(stuck->box), &stuck->survey);
    Draft draft = stuck->survey.draft;
    Detail waiting = {"verdict", "waiting"};
    if (!is_hang) {
        draft.kind = "launch";
        draft.title = "waiting kernel";
        draft.severity = SEVERITY_WARNING;
        draft.details.items = &waiting;
        draft.details.count = 1;
    }
    watch_publish(stuck->job, stuck->watch, draft, evidence, ends_program);
}

static void tell_proved(Stuck *stuck)
{
    Detail evidence = {
        "evidence", "proved",
        !stuck->repeat.rounds ? "proved: no thread can move"
        : stuck->repeat.reads_global
            ? "proved: the state repeats, and the host and all other work are waiting too"
        : stuck->box->launch.cluster_size > 1
            ? "proved: the state repeats, and nothing outside the cluster can change it"
            : "proved: the state repeats, and nothing outside the block can change it"};
    tell_stuck(stuck, true, evidence, true);
}

/* It is no hang if what it waits for is still under way, or is the host's to give in its own time.
 */
static bool looks_like_hang(const Stuck *stuck, Situation situation, bool is_awaited)
{
    return !situation.others_run && (is_awaited || stuck->owner == OWNED_BY_DEVICE);
}

static void tell_unproved(Stuck *stuck, bool is_hang, bool is_late)
{
    const char *text = job_format(
        stuck->job, "%s, and had not %s",
        is_hang ? "the state repeats; the host or later work could still have written what it reads"
                : "the state repeats; the host or work that was running may be meant to write what "
                  "it reads",
        is_late ? job_format(stuck->job, "after %.1f s", clock_seconds() - stuck->watch->started)
                : "when the program ended");
    tell_stuck(stuck, is_hang, (Detail){"evidence", is_late ? "timeout" : "unfinished", text},
               is_late);
}

static MemoryOwner owner_of_reads(const Stuck *stuck)
{
    MemoryOwner owner = OWNED_BY_DEVICE;
    VEC_EACH (cell, &stuck->box->cells) {
        if ((*cell)->space != MEMORY_GLOBAL || !(*cell)->read)
            continue;
        MemoryOwner own = stuck->watch->launch->grid->surroundings->owner_of(
            (uintptr_t)(*cell)->home + (unsigned)__builtin_ctz((*cell)->read));
        owner = MAX(owner, own);
    }
    return owner;
}

/* Its threads change nothing, so they may as well rest until something that they read changes. */
static void rest(Stuck *stuck)
{
    enum {
        EAGER_MICROSECONDS = 100,
        LAZY_MICROSECONDS = 2000
    };
    Watch *watch = stuck->watch;
    Situation first = look_around(watch, 0), now = first;
    double since = clock_seconds(), hang_since = since;
    for (bool has_told = false;;) {
        now = look_around(watch, now.epoch);
        if (!sandbox_is_current(stuck->box))
            break;
        bool is_awaited = now.host_waits || now.questions != first.questions;
        bool is_hang = looks_like_hang(stuck, now, is_awaited);
        double time = clock_seconds();
        hang_since = is_hang && is_awaited ? hang_since : time;
        if (now.is_still && stuck->owner != OWNED_BY_ANYONE) {
            tell_proved(stuck);
        } else if (is_late(watch) || has_lasted_timeout(watch, hang_since)) {
            tell_unproved(stuck, is_hang, true);
        } else if (time - since > STUCK_SECONDS &&
                   (!has_told || is_hang > watch->has_standing_hang)) {
            tell_unproved(stuck, is_hang, false);
            has_told = true;
        }
        usleep(has_told ? LAZY_MICROSECONDS : EAGER_MICROSECONDS);
    }
    look_around(watch, 0);
    watch_withdraw(watch);
    watch->has_progress = true;
    watch->is_late = false;
    watch->next_slow = clock_seconds() + SLOW_SECONDS;
}

/* Its threads go on writing, so it must keep running. `before` is from before the sandbox was made.
 */
static void judge_busy(Stuck *stuck, Situation before)
{
    Watch *watch = stuck->watch;
    Ending ending = stuck->repeat.disturbs
                        ? search_for_ending(real_scene(watch), false, ESCAPE_STATES)
                        : ENDING_IMPOSSIBLE;
    bool is_sealed =
        !stuck->repeat.reads_global || (before.is_still && stuck->owner != OWNED_BY_ANYONE);
    if (ending != ENDING_IMPOSSIBLE)
        watch->advice = ADVICE_SHUFFLE;
    if (ending == ENDING_IMPOSSIBLE && is_sealed)
        tell_proved(stuck);
    else if (ending == ENDING_POSSIBLE && !watch->is_late)
        watch_withdraw(watch);
    else if (watch->is_late ||
             (!watch->has_standing_hang && clock_seconds() - watch->started > STUCK_SECONDS))
        tell_unproved(stuck, looks_like_hang(stuck, before, before.host_waits || before.questions),
                      watch->is_late);
}

void look_ahead(Job *job, Watch *watch, uint64_t budget)
{
    Situation before = look_around(watch, 0);
    Stuck stuck = {job, watch, sandbox_open(job, real_scene(watch), false)};
    Repeat repeat = stuck.repeat = find_repeat(stuck.box, budget, true);
    const Traffic *traffic = &stuck.box->traffic;
    /* Where another order gets on and the real one does not, the real one may be in step. */
    if (repeat.has_exits && watch->expects_exit)
        watch->advice = ADVICE_SHUFFLE;
    watch->expects_exit = repeat.has_exits;
    /* A cycle that lies beyond some change is one that another order might miss. */
    if (repeat.course != COURSE_REPEATS || repeat.has_exits ||
        (traffic->disturbances && !repeat.disturbs)) {
        if (watch->has_standing_hang)
            watch_withdraw(watch);
        return;
    }
    stuck.repeat.reads_global = repeat.rounds && traffic->global_reads;
    stuck.owner = owner_of_reads(&stuck);
    if (stuck.repeat.reads_global && watch->round->can_take_in)
        watch->advice = ADVICE_TAKE_IN;
    else if (!traffic->global_reads && !repeat.disturbs)
        tell_proved(&stuck);
    else if (!repeat.rounds)
        watch->has_progress = true;
    else if (repeat.disturbs || traffic->global_changes)
        judge_busy(&stuck, before);
    else
        rest(&stuck);
}
