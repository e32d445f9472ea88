/* What the Python package needs of the agent to judge a block of the program. */
#include "agent/api/drivers.h"
#include "agent/contact.h"
#include "agent/context.h"
#include "agent/host/python_api.h"
#include "agent/session.h"
#include "agent/stream_capture.h"
#include "base/clock.h"
#include "base/demangle.h"

#include <stdio.h>
#include <unistd.h>

/* The package has these two too. */
typedef struct {
    uint64_t launches, unchecked, skipped;
    uint32_t writer;
    uint32_t has_second_driver;
} Progress;

typedef enum {
    WAIT_IDLE,
    WAIT_BUSY,
    WAIT_CAPTURING,
    WAIT_FAULTED
} WaitResult;

FOR_PYTHON const char *cuWarpsanRunFolder(void)
{
    return contact_run_folder();
}

FOR_PYTHON void cuWarpsanIgnore(bool ignores)
{
    session_set_ignoring(ignores);
}

/* It does not begin the session, so a child that is forked later can have its own. */
FOR_PYTHON void cuWarpsanProgress(Progress *progress)
{
    *progress = (Progress){.unchecked = session_strays(), .has_second_driver = drivers_are_two()};
    const ProcessEntry *process = session_process();
    if (!process)
        return;
    progress->launches = process->launches;
    progress->unchecked += process->unchecked_launches;
    progress->skipped = process->skipped_launches;
    progress->writer = session_log()->view.writer;
}

typedef struct {
    const KernelEntry *kernel;
    char *text;
    size_t size;
} Description;

static void describe(Job *job, void *argument)
{
    const Description *d = argument;
    snprintf(d->text, d->size, "%s: %s", d->kernel->failure.message,
             demangle(job, d->kernel->name));
}

/* Why the latest launch that ran unchecked did so, and its kernel. */
FOR_PYTHON void cuWarpsanDescribeUnchecked(char *text, size_t size)
{
    const ProcessEntry *process = session_process();
    Description description = {NULL, text, size};
    if (process)
        description.kernel = log_entry(session_log(), process->last_unchecked, ENTRY_KERNEL,
                                       sizeof(KernelEntry), &(size_t){0});
    snprintf(text, size, "this process cannot reach warpsan, or was forked after CUDA had started");
    Job job = {0};
    if (description.kernel)
        job_try(&job, describe, &description);
    job_release(&job);
}

static WaitResult result_of(CUresult result)
{
    return result == CUDA_ERROR_NOT_READY ? WAIT_BUSY : result ? WAIT_FAULTED : WAIT_IDLE;
}

/* A context whose launches are observed has no twin, and so no event yet. */
static WaitResult mark_work(Context *context)
{
    CUresult result = CUDA_SUCCESS;
    if (!context->idle)
        result = driver.cuEventCreate(&context->idle, CU_EVENT_DISABLE_TIMING);
    bool may_ask = captures_hold_off(); /* asking would break any capture under way */
    if (may_ask && !result)
        result = driver.cuCtxRecordEvent(context->handle, context->idle);
    captures_allow();
    return may_ask ? result_of(result) : WAIT_CAPTURING;
}

static WaitResult look_at_mark(Context *context)
{
    return context->idle ? result_of(driver.cuEventQuery(context->idle)) : WAIT_IDLE;
}

/* Gives the gravest result. */
static WaitResult visit_all(WaitResult (*step)(Context *context))
{
    WaitResult gravest = WAIT_IDLE;
    if (!session_has_begun())
        return gravest;
    contexts_hold();
    for (Context *context = contexts_first(); context; context = context->next) {
        Visit visit = context_enter(context);
        WaitResult result = step(context);
        context_leave(&visit);
        gravest = MAX(gravest, result);
    }
    contexts_release();
    return gravest;
}

/* Marks the work so far of every context. */
FOR_PYTHON WaitResult cuWarpsanMarkWork(void)
{
    return visit_all(mark_work);
}

/* Waits up to `seconds` for the work that is marked. It holds no lock meanwhile, since a kernel may
   be waiting for another thread's launch. */
FOR_PYTHON WaitResult cuWarpsanWait(double seconds)
{
    enum {
        POLL_MICROSECONDS = 50
    };
    double deadline = clock_seconds() + seconds;
    WaitResult result;
    while ((result = visit_all(look_at_mark)) == WAIT_BUSY && clock_seconds() < deadline)
        usleep(POLL_MICROSECONDS);
    return result;
}
