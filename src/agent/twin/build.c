/* From a kernel in the program's image to a loaded variant. */
#include "agent/session.h"
#include "agent/twin/cache.h"
#include "agent/twin/callees.h"
#include "agent/twin/publish.h"

static void prepare_parameter(Job *job, const Twin *twin, Variant *variant, const Kernel *kernel,
                              const Rewritten *rewritten)
{
    Context *context = twin->context;
    CUdeviceptr state = context->fixed_state;
    if (!state)
        state = context_allocate(job, context, session_state_size(rewritten->site_count));
    variant->parameter = (ProbeParameter){
        .state = state,
        .window = context->device_window,
        .cursor = context->cursor,
        .base = context->bases,
        .sites = publish_sites(job, twin, kernel, rewritten, state),
    };
}

static void link_constants(Job *job, Variant *variant, const Kernel *kernel, Originals *originals)
{
    const Cubin *cubin = kernel->cubin;
    uint64_t size = cubin->sections.items[cubin->constants].header.sh_size;
    variant->linkage.constants = originals_constants(job, originals);
    variant->linkage.constants_handle =
        arch_bank_handle(kernel->arch, variant->linkage.constants, size);
}

/* Of several images in a fatbin, the driver might have taken another than the agent. */
static void check_same_code(Job *job, const Twin *twin, const Kernel *kernel)
{
    int registers;
    if (!twin->original || image_is_compiled(twin->image))
        return;
    CHECK(job, cuFuncGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS, twin->original);
    /* System calls such as printf may raise the count. */
    if ((unsigned)registers < kernel->registers)
        fail(job, REASON_NO_CODE, "the driver runs other code than the image's cubin");
}

static bool can_poll(const Kernel *kernel, const Rewritten *rewritten)
{
    if (kernel->has_late_callees)
        return true;
    for (size_t p = 0; p < kernel->parts.count; p++)
        for (uint32_t i = 0; i < rewritten->parts[p].program->count; i++)
            if (insn_can_poll(&rewritten->parts[p].program->insns[i]))
                return true;
    return false;
}

typedef struct {
    Twin *twin;
    const Kernel *kernel;
} Keepsake;

/* A sibling is built before the program has named it. */
static CUfunction original_of(const Twin *twin)
{
    CUfunction function = twin->original;
    if (!function)
        driver.cuModuleGetFunction(&function, twin->original_module, twin->entry->name);
    return function;
}

/* Moves what launches need out of the build's arena. */
static void keep(Job *job, void *argument)
{
    const Keepsake *what = argument;
    Twin *twin = what->twin;
    if (twin->original_registers)
        return;
    twin->parameters.count = what->kernel->parameters.count;
    twin->parameters.items =
        job_copy(job, what->kernel->parameters.items, twin->parameters.count * sizeof(Parameter));
    twin->parameter_size = what->kernel->parameter_size;
    twin->original_registers = what->kernel->registers;
    int registers;
    if (image_is_compiled(twin->image) &&
        !driver.cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, original_of(twin)))
        twin->original_registers = (unsigned)registers;
}

TwinDraft variant_draft(Job *job, const Twin *twin, VariantKind kind)
{
    const Cubin *cubin = image_cubin(job, twin->image, twin->context->sm);
    uint32_t symbol = cubin_find_kernel(cubin, twin->entry->name);
    if (!symbol)
        fail(job, REASON_NO_CODE, "the image's code for sm_%u does not hold it", cubin->sm);
    const Kernel *kernel = kernel_open(job, cubin, symbol);
    return (TwinDraft){kernel, cache_rewrite(job, kernel, kind == VARIANT_TIGHT)};
}

void variant_load(Job *job, Twin *twin, VariantKind kind, TwinDraft draft)
{
    Variant *variant = &twin->variants[kind];
    const Kernel *kernel = draft.kernel;
    Rewritten rewritten = draft.rewritten;
    check_same_code(job, twin, kernel);
    Originals originals = originals_open(job, twin->context, kernel->cubin, twin->original_module);
    rewritten.changes.locate = originals_locate;
    rewritten.changes.context = &originals;

    Bytes cubin =
        callees_prepare_cubin(job, kernel, kernel_extract(job, kernel, &rewritten.changes));
    CHECK(job, cuModuleLoadData, &variant->module, cubin.data);
    CHECK(job, cuModuleGetFunction, &variant->function, variant->module, twin->entry->name);
    CHECK(job, cuFuncLoad, variant->function);
    variant->registers = rewritten.changes.registers;
    variant->has_linkage = rewritten.has_linkage;
    if (rewritten.has_linkage && kernel->shares_constants)
        link_constants(job, variant, kernel, &originals);
    if (kernel->follows_pointers)
        callees_open(job, twin, variant, draft, cubin, &originals);
    if (rewritten.site_count || kernel->has_late_callees)
        prepare_parameter(job, twin, variant, kernel, &rewritten);
    if (!twin->original_registers) /* else other threads may be launching its other variant */
        twin->can_poll = can_poll(kernel, &rewritten);
    if (!job_try(&twin->job, keep, &(Keepsake){twin, kernel}))
        fail_with(job, &twin->job.failure);
    twin->entry->gaps |= rewritten.gaps;
    reach_include(&twin->entry->reach, rewritten.reach);
    if (session_tool()->rewritten)
        session_tool()->rewritten(job, twin, kernel, &rewritten);
}
