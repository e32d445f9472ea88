#include "agent/shake.h"

#include "agent/session.h"

/* Loading the stress waits for all running kernels, one of which may be waiting for this launch. */
#define LOAD_WAIT_SECONDS 10.0

static bool is_on(void)
{
    return session_settings()->shake.is_on;
}

static uint64_t next_seed(void)
{
    static _Atomic uint64_t drawn;
    uint64_t seed = session_settings()->shake.seed;
    return (uint64_t)next_random(&seed) << 32 | (uint32_t)drawn++;
}

static bool is_in_clusters(const Twin *twin, const CUlaunchConfig *config)
{
    int width = 0;
    driver.cuFuncGetAttribute(&width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, twin->original);
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        width |= config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    return width;
}

/* How many hold the whole grid at once; 0 if the GPU cannot. */
static unsigned multiprocessors_for(const Twin *twin, CUfunction function, const CUlaunchConfig *c)
{
    uint64_t blocks = (uint64_t)c->gridDimX * c->gridDimY * c->gridDimZ;
    int each = 0;
    if (driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(
            &each, function, (int)(c->blockDimX * c->blockDimY * c->blockDimZ),
            c->sharedMemBytes) ||
        each < 1 || blocks > (uint64_t)each * twin->context->multiprocessors)
        return 0;
    return (unsigned)((blocks + (unsigned)each - 1) / (unsigned)each);
}

unsigned shake_plan(const Twin *twin, const Variant *variant, const CUlaunchConfig *config,
                    Arguments *arguments)
{
    if (!is_on())
        return 0;
    unsigned needed =
        multiprocessors_for(twin, variant ? variant->function : twin->original, config);
    bool may_wait = !variant || twin->can_poll;
    if (arguments) {
        /* Blocks that start late may rely on those with lower ids having started. */
        bool moves_blocks = needed && !is_in_clusters(twin, config);
        const uint32_t sizes[] = {config->blockDimX, config->blockDimY, config->blockDimZ,
                                  config->gridDimX,  config->gridDimY,  config->gridDimZ};
        arguments->renumbering = choose_renumbering(
            sizes, twin->movable_ids & (THREAD_IDS | (moves_blocks ? BLOCK_IDS : 0)), next_seed());
    }
    return may_wait ? needed : 0;
}

static uint32_t attribute(const Context *context, CUdevice_attribute which)
{
    int value = 0;
    driver.cuDeviceGetAttribute(&value, which, context->device);
    return (uint32_t)value;
}

static void open_stressor(Job *job, void *argument)
{
    Context *context = argument;
    const Shake *shake = &session_settings()->shake;
    char name[DEVICE_NAME_SIZE] = "";
    driver_require(job);
    context_prepare(job, context);
    if (context_wait(context, LOAD_WAIT_SECONDS) == CUDA_ERROR_NOT_READY)
        fail(job, REASON_DEVICE_BUSY, "earlier kernels ran on");
    CHECK(job, cuDeviceGetName, name, sizeof name, context->device);
    Shaken *shaken = &context->window->shaken;
    const StressPattern *pattern = pattern_for(&shake->profile, name);
    *shaken = (Shaken){.launches = shaken->launches,
                       .pattern = *pattern,
                       .is_tuned = pattern != &hopper_pattern,
                       .pci = {attribute(context, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
                               attribute(context, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                               attribute(context, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)}};
#define X(call) .call = driver.call,
    Stressor stressor = {{STRESS_CALLS(X)},
                         shake->stress,
                         *pattern,
                         .totals = context->device_window + offsetof(DeviceWindow, shaken.totals)};
#undef X
    driver_check(job, stressor_open(&stressor, context->device), "loading the stress");
    context->stressor = stressor;
}

static bool has_stressor(Context *context)
{
    Job job = {0};
    if (!context->stressor.leave && !context->lacks_stressor &&
        !job_try(&job, open_stressor, context)) {
        context->lacks_stressor = job.failure.reason != REASON_DEVICE_BUSY;
        log_publish_remark(session_log(), job.failure.message);
    }
    job_release(&job);
    return context->stressor.leave;
}

static Shaking begin(Context *context, CUstream stream, unsigned reserved, bool is_dependent)
{
    Shaking shaking = {NULL, stream};
    if (!context || !is_on())
        return shaking;
    uint64_t seed = next_seed();
    Visit visit = context_enter(context);
    if (has_stressor(context)) {
        shaking.context = context;
        /* A multiprocessor with stress may take no block that needs its shared memory. */
        StressedWork work = {stream, context->multiprocessors - reserved, next_random(&seed),
                             is_dependent};
        stressor_begin(&context->stressor, work, &shaking.bout);
    }
    if (context->window)
        context->window->shaken.launches++;
    context_leave(&visit);
    return shaking;
}

Shaking shake_begin(Context *context, CUstream stream, unsigned reserved)
{
    return begin(context, stream, reserved, false);
}

Shaking shake_begin_launch(Context *context, const CUlaunchConfig *config, unsigned reserved)
{
    bool is_dependent = false;
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        is_dependent |=
            config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            config->attrs[i].value.programmaticStreamSerializationAllowed;
    return begin(context, config->hStream, reserved, is_dependent);
}

void shake_end(Shaking *shaking)
{
    if (!shaking->context)
        return;
    Visit visit = context_enter(shaking->context);
    stressor_end(&shaking->context->stressor, shaking->stream, &shaking->bout);
    context_leave(&visit);
}
