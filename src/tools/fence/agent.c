/* Perturbs launches on a GPU: it permutes their ids, delays them, and runs stress beside them. */
#include "agent/launch/record.h"
#include "agent/session.h"
#include "agent/stream_capture.h"
#include "agent/twin/arguments.h"
#include "base/hardware.h"
#include "stress/stressor.h"
#include "tools/fence/probes/probes.h"
#include "tools/fence/probes/renumber.h"

/* Loading the stress waits for all running kernels, one of which may be waiting for this launch. */
#define LOAD_WAIT_SECONDS 10.0

enum {
    CRAMPED =
        8 /* a launch that leaves at most one in so many multiprocessors makes stress itself */
};

/* Context.own. */
typedef struct {
    Stressor stressor;
    bool lacks_stressor; /* for good */
    CUdeviceptr scratch; /* as in Delays */
    const StressPattern *pattern;
} Stress;

/* Work.own. */
typedef struct {
    Context *context; /* null if there is no bout */
    Bout bout;
} Beside;

_Static_assert(sizeof(Beside) <= sizeof((Work *)0)->own, "it must fit");
_Static_assert(sizeof(FenceParameter) <= LARGEST_PARAMETER, "it must fit");

static const Perturbation *asked(void)
{
    return &fence_settings(session_settings())->perturbation;
}

static void open_context(Job *job, Context *context)
{
    Stress *stress = (void *)context->own;
    char name[DEVICE_NAME_SIZE] = "";
    CHECK(job, cuDeviceGetName, name, sizeof name, context->device);
    stress->pattern = pattern_for(&asked()->profile, name);
    if (asked()->delays && !stress->scratch)
        stress->scratch = context_allocate(job, context, DELAY_SCRATCH_SIZE + sizeof(uint32_t));
}

/* A late callee may depend on any id, and a child's grid has other sizes. */
static void note_movable_ids(Job *job, const Twin *twin, const Kernel *kernel,
                             const Rewritten *rewritten)
{
    (void)job;
    bool is_whole = !kernel->has_late_callees && !kernel->launches_kernels;
    unsigned movable = is_whole && asked()->permutes ? THREAD_IDS | BLOCK_IDS : 0;
    for (size_t p = 0; movable && p < kernel->parts.count; p++)
        movable &= movable_ids(rewritten->parts[p].program);
    twin->entry->own[0] = movable;
}

static uint64_t next_seed(void)
{
    static _Atomic uint64_t drawn;
    uint64_t seed = asked()->seed;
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

static Delays choose_delays_for(const Context *context, unsigned reserved)
{
    const Stress *stress = (const void *)context->own;
    const StressPattern *pattern = stress->pattern;
    Delays delays = {stress->scratch, next_random(&(uint64_t){next_seed()}), 1U << EPOCH_SHIFT};
    if (asked()->stress == STRESS_NONE ||
        reserved < context->multiprocessors - context->multiprocessors / CRAMPED)
        return delays;
    delays.rest_at_start = 0;
    delays.loads = pattern_mask(pattern, 'l');
    delays.stores = pattern_mask(pattern, 's');
    delays.spread = MIN(pattern->spread, WARP_SIZE);
    delays.patch_size = MIN(pattern->patch_words, MAX_PATCH_WORDS) * sizeof(uint32_t);
    return delays;
}

/* Gives the multiprocessors that a launch must have for itself, since its blocks may wait for one
   another. */
static unsigned plan(const Twin *twin, const Variant *variant, const CUlaunchConfig *config,
                     void *parameter)
{
    unsigned needed =
        multiprocessors_for(twin, variant ? variant->function : twin->original, config);
    unsigned reserved = !variant || twin->can_poll ? needed : 0;
    if (parameter) {
        /* Blocks that start late may rely on those with lower ids having started. */
        bool moves_blocks = needed && !is_in_clusters(twin, config);
        const uint32_t sizes[] = {config->blockDimX, config->blockDimY, config->blockDimZ,
                                  config->gridDimX,  config->gridDimY,  config->gridDimZ};
        unsigned movable = twin->entry->own[0] & (THREAD_IDS | (moves_blocks ? BLOCK_IDS : 0));
        FenceParameter chosen = {choose_renumbering(sizes, movable, next_seed()),
                                 choose_delays_for(twin->context, reserved)};
        memcpy(parameter, &chosen, sizeof chosen);
    }
    return reserved;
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
    Stress *stress = (void *)context->own;
    driver_require(job);
    context_prepare(job, context);
    if (context_wait(context, LOAD_WAIT_SECONDS) == CUDA_ERROR_NOT_READY)
        fail(job, REASON_DEVICE_BUSY, "earlier kernels ran on");
    Perturbed *perturbed = (void *)context->window->own;
    const StressPattern *pattern = stress->pattern;
    *perturbed = (Perturbed){.launches = perturbed->launches,
                             .pattern = *pattern,
                             .is_tuned = pattern != &hopper_pattern,
                             .pci = {attribute(context, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
                                     attribute(context, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                                     attribute(context, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)}};
#define X(call) .call = driver.call,
    Stressor stressor = {{STRESS_CALLS(X)},
                         asked()->stress,
                         *pattern,
                         .totals = context->device_window + offsetof(DeviceWindow, own) +
                                   offsetof(Perturbed, totals),
                         .inner_mark = stress->scratch ? stress->scratch + DELAY_SCRATCH_SIZE : 0};
#undef X
    driver_check(job, stressor_open(&stressor, context->device), "loading the stress");
    stress->stressor = stressor;
}

static bool has_stressor(Context *context)
{
    Stress *stress = (void *)context->own;
    Job job = {0};
    if (!stress->stressor.leave && !stress->lacks_stressor &&
        !job_try(&job, open_stressor, context)) {
        stress->lacks_stressor = job.failure.reason != REASON_DEVICE_BUSY;
        log_publish_remark(session_log(), job.failure.message);
    }
    job_release(&job);
    return stress->stressor.leave;
}

static bool is_dependent(const CUlaunchConfig *config)
{
    for (unsigned i = 0; config && config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            config->attrs[i].value.programmaticStreamSerializationAllowed)
            return true;
    return false;
}

static void before_work(Work *work)
{
    bool is_stressed = work->context && !session_settings()->observes &&
                       (work->config || !stream_is_captured(work->stream));
    Context *context = is_stressed ? context_get(work->context) : NULL;
    if (!context)
        return;
    unsigned reserved = 0;
    for (size_t i = 0; i < work->count; i++)
        reserved = MAX(reserved, work->launches[i].plan);
    uint64_t seed = next_seed();
    Beside *beside = (void *)work->own;
    Visit visit = context_enter(context);
    if (has_stressor(context)) {
        beside->context = context;
        /* A multiprocessor with stress may take no block that needs its shared memory. */
        StressedWork stressed = {work->stream, context->multiprocessors - reserved,
                                 next_random(&seed), is_dependent(work->config)};
        stressor_begin(&((Stress *)context->own)->stressor, stressed, &beside->bout);
    }
    if (context->window)
        ((Perturbed *)context->window->own)->launches++;
    context_leave(&visit);
}

static void after_work(Work *work)
{
    Beside *beside = (void *)work->own;
    if (!beside->context)
        return;
    Visit visit = context_enter(beside->context);
    stressor_end(&((Stress *)beside->context->own)->stressor, work->stream, &beside->bout);
    context_leave(&visit);
}

const ToolAgent fence_agent = {
    &fence_probe,
    sizeof(Stress),
    open_context,
    .rewritten = note_movable_ids,
    .plan = plan,
    .before_work = before_work,
    .after_work = after_work,
};
