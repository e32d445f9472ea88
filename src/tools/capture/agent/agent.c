/* Copies memory aside before the chosen launch, and afterwards saves the part that it has touched.
 */
#include "agent/launch/dump.h"
#include "agent/session.h"
#include "agent/stream_capture.h"
#include "tools/capture/agent/extent.h"

#include <errno.h>
#include <inttypes.h>

/* Copying all of a large program's memory would take from its neighbours on the GPU. */
#define MOST_COPIED (16ULL << 30)
#define EARLIER_WORK_SECONDS 10.0

/* The filters let one launch of a process through, so this is used once. */
static struct {
    Context *context;
    const LaunchRecord *launch;
    Variables variables;
    Snapshot before; /* its job holds all the rest */
    CUdeviceptr room;
    bool has_failed;
} capture;

#define REMARK(job, ...) log_publish_remark(session_log(), job_format(job, __VA_ARGS__))

/* Waiting for a context would break a stream capture that another thread has under way. */
static CUresult await_work(Job *job, double seconds)
{
    if (captures_are_under_way())
        fail(job, REASON_DRIVER, "another stream was being recorded into a graph");
    return context_wait(capture.context, seconds);
}

static void copy_aside(Job *job, void *argument)
{
    const Work *work = argument;
    size_t available, total;
    context_prepare(job, capture.context);
    capture.variables = variables_of(job, capture.launch->twin);
    bool is_alone = await_work(job, EARLIER_WORK_SECONDS) != CUDA_ERROR_NOT_READY;
    if (!is_alone)
        REMARK(job, "other work ran beside the captured launch, so a replay may end otherwise");
    capture.context->was_busy = false;
    CHECK(job, cuMemGetInfo, &available, &total);
    Pieces *pieces = &capture.before.pieces;
    *pieces =
        extent_before(job, capture.launch, &capture.variables, MIN(available / 2, MOST_COPIED));
    if (pieces_size(pieces))
        CHECK(job, cuMemAlloc, &capture.room, pieces_size(pieces));
    pieces_copy(pieces, capture.room, work->stream);
    /* The stream's order is not relied on for a graph whose first nodes are turned off. */
    if (is_alone)
        await_work(job, EARLIER_WORK_SECONDS);
    capture.context->was_busy = false;
}

static void save(Job *job, void *argument)
{
    (void)argument;
    Context *context = capture.context;
    const LaunchRecord *launch = capture.launch;
    const CaptureSettings *settings = capture_settings(session_settings());
    CUresult ending = await_work(job, settings->timeout);
    bool still_runs = ending == CUDA_ERROR_NOT_READY;
    if (ending && !still_runs)
        fail(job, REASON_DRIVER, "the GPU's memory was lost to %s", driver_error(ending));
    Marks *marks = NEW(job, Marks, 1);
    CHECK(job, cuMemcpyDtoHAsync, marks, context->cursor + SHARED_STATE, sizeof *marks,
          context->stream);
    CHECK(job, cuStreamSynchronize, context->stream);
    bool sees_all = launch->state == LAUNCH_CHECKED && !launch->facts->entry->gaps &&
                    !launch->facts->unchecked_callee && !still_runs;
    Extent extent = extent_after(job, launch, &capture.variables, &capture.before, marks, sees_all);
    int error =
        dump_write(&(Dump){context, launch, launch->number, &capture.before, settings->folder,
                           extent.buffers, true, extent.lacks_memory, still_runs});
    if (!still_runs) /* else freeing would wait for it */
        driver.cuMemFree(capture.room);
    if (error == EEXIST) /* another process came first */
        return;
    if (error)
        fail(job, REASON_INTERNAL, "%s", strerror(error));
    REMARK(job, "launch %" PRIu64 " is saved in %s, with %.3g MB of memory%s", launch->number,
           settings->folder, (double)pieces_size(&extent.buffers) / 1e6,
           still_runs ? "; it had not ended by the timeout" : "");
    if (extent.lacks_memory)
        REMARK(job, "the capture lacks some of the memory that the launch may have touched");
}

static void tell_failure(Job *job, void *argument)
{
    REMARK(job, "the launch could not be captured: %s", ((const Failure *)argument)->message);
}

static void take_step(void (*step)(Job *, void *), Work *work)
{
    Job *job = &capture.before.job;
    Visit visit = context_enter(capture.context);
    capture.has_failed = !job_try(job, step, work);
    if (capture.has_failed && capture.room)
        driver.cuMemFree(capture.room);
    context_leave(&visit);
    Failure failure = job->failure;
    if (capture.has_failed)
        job_try(job, tell_failure, &failure);
}

static void before_work(Work *work)
{
    if (work->context && !work->config)
        log_publish_remark(session_log(),
                           "the launch could not be captured: its graph has a node that cannot be "
                           "turned off, such as an allocation, a host function or another graph");
    if (!work->context || !work->config || !work->launches->twin)
        return;
    capture = (__typeof__(capture)){work->launches->twin->context, work->launches};
    take_step(copy_aside, work);
}

static void after_work(Work *work)
{
    if (capture.launch != work->launches || !work->config)
        return;
    if (!capture.has_failed && !work->is_refused)
        take_step(save, work);
    else if (!capture.has_failed && capture.room)
        driver.cuMemFree(capture.room);
    snapshot_release(&capture.before);
    capture.launch = NULL;
}

const ToolAgent capture_agent = {&capture_probe, .before_work = before_work,
                                 .after_work = after_work, .isolates_launch = true};
