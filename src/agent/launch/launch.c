#include "agent/launch/launch.h"

#include "agent/host/place.h"
#include "agent/journal.h"
#include "agent/launch/error_wait.h"
#include "agent/launch/record.h"
#include "agent/session.h"
#include "agent/twin/arguments.h"
#include "agent/twin/attributes.h"

#include <stdio.h>

static CUresult call_driver(const Launch *launch)
{
    const CUlaunchConfig *c = &launch->config;
    if (launch->call == CALL_EXTENDED)
        return driver.cuLaunchKernelEx(c, launch->function, launch->pointers, launch->extra);
    if (launch->call == CALL_COOPERATIVE)
        return driver.cuLaunchCooperativeKernel(
            launch->function, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX, c->blockDimY,
            c->blockDimZ, c->sharedMemBytes, c->hStream, launch->pointers);
    return driver.cuLaunchKernel(launch->function, c->gridDimX, c->gridDimY, c->gridDimZ,
                                 c->blockDimX, c->blockDimY, c->blockDimZ, c->sharedMemBytes,
                                 c->hStream, launch->pointers, launch->extra);
}

/* `record` is null for a launch that is not counted. */
static CUresult send(const Launch *launch, const LaunchRecord *record)
{
    if (!driver.mark_launches || !record)
        return call_driver(launch);
    LaunchMark mark = launch_mark(record, place_here());
    driver.mark_launches(&mark, 1);
    CUresult result = call_driver(launch);
    driver.mark_launches(NULL, 0);
    return result;
}

static CUresult send_with_hooks(const Launch *launch, const Twin *twin, const LaunchRecord *record)
{
    Work work = {twin->context->handle, launch->config.hStream, &launch->config, record, 1};
    work_begin(&work);
    CUresult result = send(launch, record);
    work.is_refused = result;
    work_end(&work);
    return result;
}

static LaunchShape shape_of(const LaunchRecord *launch)
{
    const CUlaunchConfig *c = launch->config;
    LaunchShape shape = {c->blockDimX * c->blockDimY * c->blockDimZ, launch_is_cooperative(launch)};
    for (unsigned i = 0; c->attrs && i < c->numAttrs; i++)
        shape.needs_residency |= c->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    return shape;
}

static bool send_twin(const Launch *launch, Twin *twin, Variant *variant, LaunchRecord *record,
                      Failure *failure)
{
    Arguments arguments;
    CUresult result = CUDA_ERROR_INVALID_VALUE;
    if (arguments_make(&arguments, twin, variant, launch->pointers, launch->extra)) {
        arguments.parameter.launch = record->number;
        record->plan = launch_plan(twin, variant, &launch->config, arguments.own);
        Launch checked = {launch->call, launch->config, variant->function, arguments.pointers};
        context_note_launch(twin->context->entry);
        result = send_with_hooks(&checked, twin, record);
        /* The runtime has ways to the driver that no hook sees. */
        if (result && attributes_copy(twin, variant, true, failure))
            result = send_with_hooks(&checked, twin, record);
        arguments_release(&arguments);
    }
    if (result) {
        failure->reason = REASON_DRIVER;
        snprintf(failure->message, sizeof failure->message, "launching its twin gave %s",
                 driver_error(result));
    }
    return !result;
}

/* Null if the driver does not know the stream or the kernel. One that is captured is looked up all
   the same: its node will hold only a function, whose library no call reveals. */
static Twin *twin_for(CUfunction function, CUstream stream, bool *is_captured)
{
    CUstreamCaptureStatus capture;
    CUcontext handle;
    if (!function || !session_active() || driver.cuStreamIsCapturing(stream, &capture) ||
        driver.cuStreamGetCtx(stream, &handle))
        return NULL;
    *is_captured = capture != CU_STREAM_CAPTURE_STATUS_NONE;
    Context *context = context_get(handle);
    return context ? twin_find(function, context) : NULL;
}

static CUresult run_in_stream(const Launch *launch, Twin *twin)
{
    const CUlaunchConfig *c = &launch->config;
    uint8_t packed[twin->facts->parameter_size + 1];
    Failure failure;
    LaunchRecord record = {
        .facts = twin->facts,
        .number = session_count_launches(1) + 1,
        .failure = &failure,
        .parameters = arguments_pack(packed, twin->facts, launch->pointers, launch->extra),
        .grid = {c->gridDimX, c->gridDimY, c->gridDimZ},
        .block = {c->blockDimX, c->blockDimY, c->blockDimZ},
        .shared_size = c->sharedMemBytes,
        .stream = c->hStream,
        .twin = twin,
        .config = c,
        .is_cooperative = launch->call == CALL_COOPERATIVE,
    };
    Choice choice = selection_choose(twin->facts, selection_has_started());
    choice.is_taken = choice.is_taken && launch_is_wanted(&record, 1);
    record.state = choice.is_taken ? LAUNCH_CHECKED : LAUNCH_SKIPPED;
    ErrorWait wait = error_wait_begin(c->hStream, &record, 1);

    bool needs_twin = choice.is_taken && !session_observes();
    Variant *variant = needs_twin ? twin_variant(twin, shape_of(&record), &failure) : NULL;
    CUresult result = CUDA_SUCCESS;
    if (!needs_twin) {
        result = send(launch, &record);
    } else if (!variant || !send_twin(launch, twin, variant, &record, &failure)) {
        record.state = LAUNCH_UNCHECKED;
        record.plan = launch_plan(twin, NULL, c, NULL);
        result = send_with_hooks(launch, twin, &record);
    }

    if (result == CUDA_SUCCESS) {
        launch_note(&record, NULL);
    } else { /* a refused launch gives its number back, unless another thread has taken the next */
        uint64_t number = record.number;
        atomic_compare_exchange_strong(&session_process()->launches, &number, number - 1);
        selection_undo(twin->facts, choice);
    }
    error_wait_end(&wait, !result);
    return result;
}

static void count_unknown_launch(void)
{
    static const Failure failure = {REASON_DRIVER,
                                    "the driver did not tell its stream, context or module"};
    if (!session_active()) {
        session_count_stray();
        return;
    }
    session_count_launches(1);
    kernel_count_launch(image_kernel_entry(image_of(NULL), "(a kernel that was not identified)"),
                        LAUNCH_UNCHECKED, &failure);
}

CUresult launch_run(Launch launch)
{
    bool is_captured = false;
    Twin *twin = twin_for(launch.function, launch.config.hStream, &is_captured);
    if (twin && !is_captured && !place_is_trial())
        return run_in_stream(&launch, twin);
    CUresult result = send(&launch, NULL);
    if (!result && !twin && !is_captured && !place_is_trial())
        count_unknown_launch();
    if (!result && is_captured && (journal_is_kept() || driver.mark_launches))
        place_keep_captured(launch.config.hStream);
    return result;
}

CUresult launch_ran_unchecked(CUresult result, CUfunction function, CUstream stream)
{
    static const Failure failure = {REASON_LAUNCH_CALL, "it was launched by a deprecated call"};
    bool is_captured = false;
    Twin *twin = result ? NULL : twin_for(function, legacy_stream(stream), &is_captured);
    if (twin && !is_captured) {
        bool is_taken = selection_choose(twin->facts, selection_has_started()).is_taken;
        launch_note(&(LaunchRecord){twin->facts, session_count_launches(1) + 1,
                                    is_taken ? LAUNCH_UNCHECKED : LAUNCH_SKIPPED, &failure},
                    NULL);
    } else if (!result && !is_captured) {
        count_unknown_launch();
    }
    return result;
}
