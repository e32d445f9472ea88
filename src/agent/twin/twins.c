#include "agent/twin/twins.h"

#include "agent/handles.h"
#include "agent/session.h"
#include "agent/twin/attributes.h"
#include "agent/twin/callees.h"
#include "base/batch.h"

#include <stdlib.h>

/* Loading a module waits for all running kernels, one of which may be waiting for this launch. */
#define LOAD_WAIT_SECONDS 10.0
enum {
    SMALL_IMAGE_KERNELS = 32,
    SMALL_IMAGE_CODE = 256 << 10
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static Twin *twins;

static Twin *find_or_add(Image *image, Context *context, CUmodule module, const char *name)
{
    KernelEntry *entry = image_kernel_entry(image, name);
    HandleKey key = {HANDLE_TWIN, entry, context->handle};
    pthread_mutex_lock(&list_lock);
    Twin *twin = handle_find(key);
    if (!twin && entry && (twin = malloc(sizeof *twin))) {
        *twin = (Twin){.image = image,
                       .context = context,
                       .entry = entry,
                       .original_module = module,
                       .next = twins};
        if (handle_set(key, twin, image, context->handle)) {
            twins = twin;
        } else {
            free(twin);
            twin = NULL;
        }
    }
    pthread_mutex_unlock(&list_lock);
    return twin;
}

static Twin *identify(CUfunction handle, Context *context)
{
    CUfunction function = handle;
    CUlibrary library = NULL;
    CUmodule module = NULL;
    const char *name;
    if (!driver.cuKernelGetLibrary(&library, (CUkernel)handle) &&
        driver.cuKernelGetFunction(&function, (CUkernel)handle))
        return NULL;
    CUresult result = driver.cuFuncGetName(&name, function);
    if (result == CUDA_ERROR_NOT_SUPPORTED)
        name = "(unnamed by this driver)";
    else if (result || driver.cuFuncGetModule(&module, function))
        return NULL;
    if (library)
        image_link_module(module, library);
    Twin *twin = find_or_add(image_of(module), context, module, name);
    /* Modules that the agent did not see share an image, in which a name implies no signature. */
    CUfunction described = image_of(module) == image_of(NULL) ? NULL : function;
    /* Other threads may be launching it already, so its facts is stored only once. */
    if (!twin || (!twin->facts && !(twin->facts = facts_of(twin->entry, described)))) {
        session_note_overflow();
        return NULL;
    }
    twin->original = function;
    handle_set((HandleKey){HANDLE_KERNEL, handle, context->handle}, twin, twin->image,
               context->handle);
    return twin;
}

Twin *twin_find(CUfunction handle, Context *context)
{
    Twin *twin = handle_find((HandleKey){HANDLE_KERNEL, handle, context->handle});
    if (twin)
        return twin;
    Visit visit = context_enter(context);
    twin = identify(handle, context);
    context_leave(&visit);
    return twin;
}

typedef struct {
    Twin *twin;
    VariantKind kind;
    Job job;
    TwinDraft draft;
    bool has_failed;
} Order;

static void take_step(Order *order, void (*step)(Job *job, void *order))
{
    order->has_failed = order->has_failed || !job_try(&order->job, step, order);
}

static void prepare_ordered(Job *job, void *argument)
{
    const Twin *twin = ((Order *)argument)->twin;
    driver_require(job);
    image_cubin(job, twin->image, twin->context->sm);
    context_prepare(job, twin->context);
}

static void draft_ordered(Job *job, void *argument)
{
    Order *order = argument;
    order->draft = variant_draft(job, order->twin, order->kind);
}

static void draft_one(void *orders, size_t number)
{
    take_step((Order *)orders + number, draft_ordered);
}

static void load_ordered(Job *job, void *argument)
{
    const Order *order = argument;
    Twin *twin = order->twin;
    if (context_wait(twin->context, LOAD_WAIT_SECONDS) == CUDA_ERROR_NOT_READY)
        fail(job, REASON_DEVICE_BUSY, "its twin could not be loaded while earlier kernels ran on");
    variant_load(job, twin, order->kind, order->draft);
    driver.set_original(twin->variants[order->kind].function, twin->original_module);
}

/* Rewrites them on all cores, and loads them in order. */
static void build(Order *orders, size_t count)
{
    for (size_t i = 0; i < count; i++)
        take_step(&orders[i], prepare_ordered);
    batch_run(count, draft_one, orders);
    for (Order *order = orders; order < orders + count; order++) {
        Variant *variant = &order->twin->variants[order->kind];
        take_step(order, load_ordered);
        if (order->has_failed) {
            variant->function = NULL;
            variant->failure = order->job.failure;
        }
        job_release(&order->job);
        variant->built = order->job.failure.reason != REASON_DEVICE_BUSY;
    }
}

static bool may_wait_when_tight(const Twin *twin)
{
    return twin->can_poll && twin->variants[VARIANT_ROOMY].registers >
                                 arch_registers_at_same_occupancy(twin->original_registers);
}

/* A program may start one kernel that waits for another. That works if both are in one module,
   so the twins of a small one are all loaded before the first runs. */
static void build_siblings(Job *job, void *argument)
{
    const Twin *twin = argument;
    const Cubin *cubin = image_cubin(job, twin->image, twin->context->sm);
    size_t size = 0;
    VEC_EACH (section, &cubin->sections)
        size += section_is_code(section) ? section->data.size : 0;
    if (cubin->kernels.count > SMALL_IMAGE_KERNELS || size > SMALL_IMAGE_CODE)
        return;
    for (VariantKind kind = 0; kind < VARIANT_COUNT; kind++) {
        Order orders[SMALL_IMAGE_KERNELS];
        size_t count = 0;
        VEC_EACH (symbol, &cubin->kernels) {
            Twin *sibling = find_or_add(twin->image, twin->context, twin->original_module,
                                        cubin->symbols.items[*symbol].name);
            if (sibling && !sibling->variants[kind].built &&
                (kind == VARIANT_ROOMY || may_wait_when_tight(sibling)))
                orders[count++] = (Order){sibling, kind};
        }
        build(orders, count);
    }
}

static Variant *built_variant(Twin *twin, VariantKind kind, Failure *failure)
{
    Variant *variant = &twin->variants[kind];
    if (variant->built && variant->function)
        return variant;
    Visit visit = context_enter(twin->context);
    bool is_first = !variant->built && kind == VARIANT_ROOMY;
    if (!variant->built)
        build(&(Order){twin, kind}, 1);
    *failure = variant->failure;
    if (is_first && variant->function) {
        Job job = {0};
        job_try(&job, build_siblings, twin);
    }
    context_leave(&visit);
    return variant->function ? variant : NULL;
}

/* Blocks that wait for one another rely on how many are resident, whatever the grid: it may hold
   several such sets, and the context may have only a part of the device. */
static bool runs_like_original(const Twin *twin, const Variant *variant, LaunchShape shape)
{
    unsigned now = arch_resident_blocks(variant->registers, shape.threads);
    return now >= arch_resident_blocks(twin->original_registers, shape.threads) ||
           (now && !shape.needs_residency && !twin->can_poll);
}

Variant *twin_variant(Twin *twin, LaunchShape shape, Failure *failure)
{
    Variant *variant = built_variant(twin, VARIANT_ROOMY, failure);
    if (variant && !runs_like_original(twin, variant, shape))
        variant = built_variant(twin, VARIANT_TIGHT, failure);
    if (variant && !runs_like_original(twin, variant, shape)) {
        *failure = (Failure){REASON_NO_REGISTERS, "its twin would have fewer resident blocks"};
        return NULL;
    }
    if (!variant || !attributes_copy(twin, variant, false, failure))
        return NULL;
    callees_make_room(variant->callees);
    return variant;
}

/* Unlinks the twins of an image or of a context, and gives them as a list. */
static Twin *take_twins(const void *owner)
{
    Twin *taken = NULL;
    pthread_mutex_lock(&list_lock);
    for (Twin **link = &twins, *twin; (twin = *link);) {
        if (twin->image != owner && twin->context != owner) {
            link = &twin->next;
            continue;
        }
        *link = twin->next;
        twin->next = taken;
        taken = twin;
    }
    pthread_mutex_unlock(&list_lock);
    return taken;
}

static void free_twins(Twin *twin)
{
    for (Twin *next; twin; twin = next) {
        next = twin->next;
        for (VariantKind kind = 0; kind < VARIANT_COUNT; kind++)
            callees_close(twin->variants[kind].callees, false);
        job_release(&twin->job);
        free(twin);
    }
}

void twins_unload_image(Image *image)
{
    Twin *taken = take_twins(image);
    for (Twin *twin = taken; twin; twin = twin->next) {
        Visit visit = context_enter(twin->context);
        for (Variant *variant = twin->variants; variant < twin->variants + VARIANT_COUNT;
             variant++) {
            if (variant->module)
                driver.cuModuleUnload(variant->module);
            callees_close(variant->callees, true);
            variant->callees = NULL;
        }
        context_leave(&visit);
    }
    free_twins(taken);
    image_free(image);
}

void twins_forget_context(const Context *context)
{
    free_twins(take_twins(context));
}
