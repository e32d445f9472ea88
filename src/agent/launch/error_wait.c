#include "agent/launch/error_wait.h"

#include "agent/journal.h"
#include "agent/launch/dump.h"
#include "agent/session.h"
#include "agent/stream_capture.h"

#include <time.h>

/* A kernel may be waiting for something that the program does only after this launch. One that
   does so again and again must not cost the whole wait each time. */
#define LONGEST_WAIT_SECONDS 10.0
#define SHORTEST_WAIT_SECONDS 0.1

/* One launch at a time, so that a verdict is about that launch. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static double patience = LONGEST_WAIT_SECONDS;
static _Atomic bool has_dumped;

static void lapse(void)
{
    session_process()->outcome.flags |= OUTCOME_WAIT_LAPSED;
}

static bool any_is(LaunchState state, const LaunchRecord *launches, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (launches[i].state == state)
            return true;
    return false;
}

static bool wants_dump(void)
{
    return *session_settings()->dump_folder && !has_dumped;
}

static bool take_turn(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += (time_t)(2 * LONGEST_WAIT_SECONDS);
    return !pthread_mutex_timedlock(&turn, &deadline);
}

ErrorWait error_wait_begin(CUstream stream, const LaunchRecord *launches, size_t count)
{
    const Settings *settings = session_settings();
    if (!settings->waits_for_errors || !journal_is_kept() ||
        !(settings->exit_on_first_error || wants_dump()) ||
        !any_is(LAUNCH_CHECKED, launches, count))
        return (ErrorWait){0};
    CUcontext handle;
    Context *context = stream_is_captured(stream) || driver.cuStreamGetCtx(stream, &handle)
                           ? NULL
                           : context_get(handle);
    if (!context || !take_turn()) {
        lapse();
        return (ErrorWait){0};
    }
    ErrorWait wait = {context, launches, count};
    if (wants_dump())
        wait.before = snapshot_take(context, stream, launches, count);
    return wait;
}

typedef enum {
    WORK_ENDED, /* also by a fault */
    WORK_OUTLASTED_WAIT,
    WORK_NOT_AWAITED /* it could not be, or earlier work still runs */
} Ending;

static Ending await_work(Context *context)
{
    if (captures_are_under_way())
        return WORK_NOT_AWAITED;
    Visit visit = context_enter(context);
    bool was_busy = context->was_busy;
    double seconds = session_settings()->dump_after ? session_settings()->dump_after : patience;
    bool ended = context->entry && context_wait(context, seconds) != CUDA_ERROR_NOT_READY;
    bool has_outlasted = !was_busy && context->was_busy;
    context_leave(&visit);
    if (!ended && !was_busy)
        patience = MAX(patience / 2, SHORTEST_WAIT_SECONDS);
    return ended ? WORK_ENDED : has_outlasted ? WORK_OUTLASTED_WAIT : WORK_NOT_AWAITED;
}

static bool has_error(void)
{
    Note question = {.kind = NOTE_QUESTION, .launch = session_process()->launches};
    return journal_await(journal_write(&question)) &&
           session_process()->journal.verdict == VERDICT_ERROR;
}

/* The error may have begun earlier than these launches; the last that was checked then stands in.
 */
static const LaunchRecord *culprit(const ErrorWait *wait, uint64_t number)
{
    const LaunchRecord *last = NULL;
    for (size_t i = 0; i < wait->count && !(last && last->number == number); i++)
        if (wait->launches[i].state == LAUNCH_CHECKED)
            last = &wait->launches[i];
    return last;
}

static void judge(const ErrorWait *wait)
{
    Ending ending = await_work(wait->context);
    if (ending == WORK_OUTLASTED_WAIT && session_settings()->dump_after && wants_dump()) {
        const LaunchRecord *last = culprit(wait, 0);
        dump_launch((Dump){wait->context, last, last->number, &wait->before, .still_runs = true});
        has_dumped = true;
        return;
    }
    if (ending != WORK_ENDED) {
        lapse();
        return;
    }
    if (!session_has_events() || !has_error() || !wants_dump())
        return;
    uint64_t number = session_process()->journal.failed_launch;
    dump_launch((Dump){wait->context, culprit(wait, number), number, &wait->before});
    has_dumped = true;
    if (session_settings()->exit_on_first_error) /* the launcher has held back for the dump */
        has_error();
}

void error_wait_end(ErrorWait *wait, bool accepted)
{
    if (!wait->context)
        return;
    if (accepted && any_is(LAUNCH_CHECKED, wait->launches, wait->count))
        judge(wait);
    snapshot_release(&wait->before);
    pthread_mutex_unlock(&turn);
}
