/* Launches in a stream. Those that are captured pass unchanged, and are met again in graph.c. */
#include "agent/arguments.h"
#include "agent/attributes.h"
#include "agent/journal.h"
#include "agent/lockstep.h"
#include "agent/place.h"
#include "agent/session.h"
#include "agent/shake.h"
#include "agent/tally.h"

#include <stdio.h>

typedef enum {
    CALL_PLAIN,
    CALL_EXTENDED,
    CALL_COOPERATIVE
} Call;

typedef struct {
    Call call;
    CUlaunchConfig config;
    CUfunction function;
    void **pointers, **extra;
    const LaunchRecord *record; /* null for a launch that is not counted */
} Launch;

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

static CUresult send(const Launch *launch)
{
    if (!driver.mark_launches || !launch->record)
        return call_driver(launch);
    LaunchMark mark = launch_mark(launch->record, place_here());
    driver.mark_launches(&mark, 1);
    CUresult result = call_driver(launch);
    driver.mark_launches(NULL, 0);
    return result;
}

static CUresult send_shaken(const Launch *launch, Context *context, unsigned reserved)
{
    Shaking shaking = shake_begin_launch(context, &launch->config, reserved);
    CUresult result = send(launch);
    shake_end(&shaking);
    return result;
}

static LaunchShape shape_of(const Launch *launch)
{
    const CUlaunchConfig *c = &launch->config;
    LaunchShape shape = {(uint64_t)c->gridDimX * c->gridDimY * c->gridDimZ,
                         c->blockDimX * c->blockDimY * c->blockDimZ,
                         launch->call == CALL_COOPERATIVE};
    for (unsigned i = 0; c->attrs && i < c->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &c->attrs[i];
        shape.needs_residency |=
            attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION ||
            (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute->value.cooperative);
    }
    return shape;
}

static bool send_twin(const Launch *launch, Twin *twin, uint64_t number, Failure *failure)
{
    Variant *variant = twin_variant(twin, shape_of(launch), failure);
    if (!variant)
        return false;
    Arguments arguments;
    CUresult result = CUDA_ERROR_INVALID_VALUE;
    if (arguments_make(&arguments, twin, variant, launch->pointers, launch->extra)) {
        arguments.parameter.launch = number;
        unsigned reserved = shake_plan(twin, variant, &launch->config, &arguments);
        Launch checked = {launch->call,       launch->config, variant->function,
                          arguments.pointers, NULL,           launch->record};
        context_note_launch(twin->context->entry);
        result = send_shaken(&checked, twin->context, reserved);
        /* The runtime has ways to the driver that no hook sees. */
        if (result && attributes_copy(twin, variant, true, failure))
            result = send_shaken(&checked, twin->context, reserved);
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

static CUresult run_in_stream(Launch *launch, Twin *twin)
{
    const CUlaunchConfig *c = &launch->config;
    uint8_t packed[twin->profile->parameter_size + 1];
    Failure failure;
    LaunchRecord record = {
        .profile = twin->profile,
        .number = session_count_launches(1) + 1,
        .failure = &failure,
        .parameters = arguments_pack(packed, twin->profile, launch->pointers, launch->extra),
        .grid = {c->gridDimX, c->gridDimY, c->gridDimZ},
        .block = {c->blockDimX, c->blockDimY, c->blockDimZ},
        .shared_size = c->sharedMemBytes,
        .stream = c->hStream,
    };
    launch->record = &record;
    Choice choice = selection_choose(twin->profile, selection_has_started());
    record.state = choice.is_taken ? LAUNCH_CHECKED : LAUNCH_SKIPPED;
    if (choice.is_taken)
        record.crowd = launch_crowd(twin, shape_of(launch), c->sharedMemBytes);
    Lockstep lockstep = lockstep_begin(c->hStream, &record, 1);
    CUresult result = CUDA_SUCCESS;
    if (choice.is_taken && session_observes())
        result = send(launch);
    else if (choice.is_taken && !send_twin(launch, twin, record.number, &failure))
        record.state = LAUNCH_UNCHECKED;
    if (record.state == LAUNCH_UNCHECKED)
        result = send_shaken(launch, twin->context, shake_plan(twin, NULL, c, NULL));
    else if (record.state == LAUNCH_SKIPPED)
        result = send(launch);
    if (result == CUDA_SUCCESS) {
        tally_launch(&record, NULL);
    } else { /* a refused launch gives its number back, unless another thread has taken the next */
        uint64_t number = record.number;
        atomic_compare_exchange_strong(&session_process()->launches, &number, number - 1);
        selection_undo(twin->profile, choice);
    }
    lockstep_end(&lockstep, !result);
    launch->record = NULL;
    return result;
}

static void count_unknown_launch(void)
{
    static const Failure failure = {REASON_DRIVER,
                                    "the driver did not tell its stream, context or module"};
    if (!session_active())
        return;
    session_count_launches(1);
    kernel_count_launch(image_kernel_entry(image_of(NULL), "(a kernel that was not identified)"),
                        LAUNCH_UNCHECKED, &failure);
}

static CUresult run(Launch launch)
{
    bool is_captured = false;
    Twin *twin = twin_for(launch.function, launch.config.hStream, &is_captured);
    if (twin && !is_captured && !place_is_trial())
        return run_in_stream(&launch, twin);
    CUresult result = send(&launch);
    if (!result && !twin && !is_captured && !place_is_trial())
        count_unknown_launch();
    if (!result && is_captured && (journal_is_kept() || driver.mark_launches))
        place_keep_captured(launch.config.hStream);
    return result;
}

#define DIMENSIONS                                                                                 \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,         \
        unsigned block_z, unsigned shared
#define CONFIG(stream)                                                                             \
    {                                                                                              \
        grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, NULL, 0                 \
    }

#define LAUNCH_HOOKS(suffix, meant)                                                                \
    HOOK(cuLaunchKernel##suffix, CUfunction function, DIMENSIONS, CUstream stream,                 \
         void **pointers, void **extra)                                                            \
    {                                                                                              \
        return run((Launch){CALL_PLAIN, CONFIG(meant(stream)), function, pointers, extra});        \
    }                                                                                              \
    HOOK(cuLaunchCooperativeKernel##suffix, CUfunction function, DIMENSIONS, CUstream stream,      \
         void **pointers)                                                                          \
    {                                                                                              \
        return run((Launch){CALL_COOPERATIVE, CONFIG(meant(stream)), function, pointers, NULL});   \
    }                                                                                              \
    HOOK(cuLaunchKernelEx##suffix, const CUlaunchConfig *config, CUfunction function,              \
         void **pointers, void **extra)                                                            \
    {                                                                                              \
        if (!config)                                                                               \
            return CUDA_ERROR_INVALID_VALUE;                                                       \
        Launch launch = {CALL_EXTENDED, *config, function, pointers, extra};                       \
        launch.config.hStream = meant(config->hStream);                                            \
        return run(launch);                                                                        \
    }

LAUNCH_HOOKS(, legacy_stream)
LAUNCH_HOOKS(_ptsz, per_thread_stream)

/* The deprecated calls run the original, and say so. */
static CUresult ran_unchecked(CUresult result, CUfunction function, CUstream stream)
{
    static const Failure failure = {REASON_LAUNCH_CALL, "it was launched by a deprecated call"};
    bool is_captured = false;
    Twin *twin = result ? NULL : twin_for(function, legacy_stream(stream), &is_captured);
    if (twin && !is_captured) {
        bool is_taken = selection_choose(twin->profile, selection_has_started()).is_taken;
        tally_launch(&(LaunchRecord){twin->profile, session_count_launches(1) + 1,
                                     is_taken ? LAUNCH_UNCHECKED : LAUNCH_SKIPPED, &failure},
                     NULL);
    } else if (!result && !is_captured) {
        count_unknown_launch();
    }
    return result;
}

HOOK(cuLaunch, CUfunction function)
{
    return ran_unchecked(real_cuLaunch(function), function, NULL);
}

HOOK(cuLaunchGrid, CUfunction function, int width, int height)
{
    return ran_unchecked(real_cuLaunchGrid(function, width, height), function, NULL);
}

HOOK(cuLaunchGridAsync, CUfunction function, int width, int height, CUstream stream)
{
    return ran_unchecked(real_cuLaunchGridAsync(function, width, height, stream), function, stream);
}

HOOK(cuLaunchCooperativeKernelMultiDevice, CUDA_LAUNCH_PARAMS *list, unsigned count, unsigned flags)
{
    CUresult result = real_cuLaunchCooperativeKernelMultiDevice(list, count, flags);
    for (unsigned i = 0; !result && i < count; i++)
        ran_unchecked(result, list[i].function, list[i].hStream);
    return result;
}
