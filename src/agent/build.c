/* From a kernel in the program's image to a loaded variant. */
#include "agent/cache.h"
#include "agent/session.h"
#include "agent/twin.h"
#include "cubin/line_image.h"
#include "rewrite/rewrite.h"
#include "tools/fence/renumber.h"

typedef struct {
    const Twin *twin;
    const Cubin *cubin;
} Variables;

static bool has_namesake(const Cubin *cubin, const Symbol *variable)
{
    /* Only linking can bring two local names together. */
    if (ELF64_ST_BIND(variable->header.st_info) != STB_LOCAL)
        return false;
    VEC_EACH (other, &cubin->symbols) {
        if (other != variable && symbol_is_variable(other) && !strcmp(other->name, variable->name))
            return true;
    }
    return false;
}

static CUdeviceptr find_variable(Job *job, CUmodule module, const Symbol *variable)
{
    CUdeviceptr address;
    size_t size;
    if (driver.cuModuleGetGlobal(&address, &size, module, variable->name) ||
        size != variable->header.st_size)
        fail(job, REASON_UNBOUND_VARIABLE, "the driver does not find %.160s", variable->name);
    return address;
}

static uint64_t locate(Job *job, const Symbol *variable, void *context)
{
    const Variables *variables = context;
    if (has_namesake(variables->cubin, variable))
        fail(job, REASON_UNBOUND_VARIABLE, "two variables are named %.160s", variable->name);
    return find_variable(job, variables->twin->original_module, variable);
}

/* The code does not show whether it reads constants: it may do so through a generic address.
   Variables that lie alike in both modules share one copy. */
static void plan_constant_copies(Job *job, Twin *twin, Variant *variant, const Kernel *kernel,
                                 Variables *variables)
{
    VEC_EACH (symbol, &variables->cubin->symbols) {
        if (!symbol_is_variable(symbol) || !symbol->header.st_size ||
            !section_is_user_constant(symbol_section(variables->cubin, symbol)) ||
            kernel_has_literal(kernel, symbol))
            continue;
        ConstantCopy copy = {find_variable(job, variant->module, symbol),
                             locate(job, symbol, variables), symbol->header.st_size};
        ConstantCopy *last = variant->constants.count
                                 ? &variant->constants.items[variant->constants.count - 1]
                                 : NULL;
        if (!last || image_is_compiled(twin->image) ||
            last->to - last->from != copy.to - copy.from) {
            *VEC_ADD(job, &variant->constants) = copy;
            continue;
        }
        CUdeviceptr start = MIN(last->to, copy.to);
        CUdeviceptr end = MAX(last->to + last->size, copy.to + copy.size);
        *last = (ConstantCopy){start, start + copy.from - copy.to, end - start};
    }
}

/* The one call of `callee` in the kernel; section 0 if there are none or several. */
static CodePlace only_call(const Kernel *kernel, const KernelPart *callee)
{
    CodePlace found = {0};
    unsigned calls = 0;
    VEC_EACH (part, &kernel->parts) {
        VEC_EACH (call, &part->listing.far_calls) {
            if (callee && call->name == callee->listing.name && !calls++)
                found = (CodePlace){part->section, call->offset};
        }
    }
    return calls == 1 ? found : (CodePlace){0};
}

static EntryId publish_lines(Job *job, const Kernel *kernel)
{
    Bytes table = kernel_line_image(job, kernel);
    if (!table.size)
        return 0;
    LinesEntry *entry = session_append(job, sizeof *entry + table.size);
    entry->size = table.size;
    memcpy(entry->image, table.data, table.size);
    log_publish(&entry->entry, ENTRY_LINES);
    return session_id(entry);
}

static EntryId publish_sites(Job *job, const Twin *twin, const Kernel *kernel,
                             const Rewritten *rewritten, CUdeviceptr state)
{
    Buffer for_report = {0};
    for (size_t p = 0; p < kernel->parts.count; p++) {
        Bytes bytes = rewritten->parts[p].selection.for_report;
        buffer_append(job, &for_report, bytes.data, bytes.size);
    }
    SitesEntry *entry = session_append(job, sizeof *entry + for_report.count +
                                                rewritten->site_count * sizeof(SiteRecord));
    entry->report_size = for_report.count;
    if (for_report.count)
        memcpy(entry->sites + rewritten->site_count, for_report.items, for_report.count);
    entry->state = state;
    entry->context = session_id(twin->context->entry);
    entry->kernel = session_id(twin->entry);
    entry->lines = publish_lines(job, kernel);
    entry->sm = kernel->cubin->sm;
    for (size_t p = 0; p < kernel->parts.count; p++) {
        const KernelPart *part = &kernel->parts.items[p];
        SiteRecord record = {.place.section = part->section, .callers[0] = only_call(kernel, part)};
        for (size_t i = 1; i < SITE_CALLERS; i++)
            record.callers[i] =
                only_call(kernel, kernel_part(kernel, record.callers[i - 1].section));
        VEC_EACH (site, &rewritten->parts[p].selection.sites) {
            record.place.offset = site->blamed * INSN_SIZE;
            record.tag = site->tag;
            memcpy(record.instruction, part->listing.text.data + record.place.offset, INSN_SIZE);
            entry->sites[entry->count++] = record;
        }
    }
    log_publish(&entry->entry, ENTRY_SITES);
    return session_id(entry);
}

static void prepare_parameter(Job *job, const Twin *twin, Variant *variant, const Kernel *kernel,
                              const Rewritten *rewritten)
{
    Context *context = twin->context;
    CUdeviceptr state = context->watchdog
                            ? watchdog_notes(context->watchdog)
                            : context_allocate(job, context,
                                               session_tool()->state_size(session_settings(),
                                                                          rewritten->site_count));
    variant->parameter = (ProbeParameter){
        .state = state,
        .window = context->device_window,
        .cursor = context->cursor,
        .base = context->bases,
        .sites = publish_sites(job, twin, kernel, rewritten, state),
    };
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
    for (size_t p = 0; p < kernel->parts.count; p++)
        for (uint32_t i = 0; i < rewritten->parts[p].program->count; i++)
            if (insn_can_poll(&rewritten->parts[p].program->insns[i]))
                return true;
    return false;
}

static unsigned movable_in_all(const Kernel *kernel, const Rewritten *rewritten)
{
    unsigned movable = session_settings()->shake.permutes ? THREAD_IDS | BLOCK_IDS : 0;
    for (size_t p = 0; movable && p < kernel->parts.count; p++)
        movable &= movable_ids(rewritten->parts[p].program);
    return movable;
}

typedef struct {
    Twin *twin;
    Variant *variant;
    const Kernel *kernel;
} Keepsake;

/* Moves what launches need out of the build's arena. */
static void keep(Job *job, void *argument)
{
    const Keepsake *what = argument;
    Twin *twin = what->twin;
    Variant *variant = what->variant;
    variant->constants.items =
        job_copy(job, variant->constants.items, variant->constants.count * sizeof(ConstantCopy));
    if (twin->original_registers)
        return;
    twin->parameters.count = what->kernel->parameters.count;
    twin->parameters.items =
        job_copy(job, what->kernel->parameters.items, twin->parameters.count * sizeof(Parameter));
    twin->parameter_size = what->kernel->parameter_size;
    twin->original_registers = what->kernel->registers;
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
    Variables variables = {twin, kernel->cubin};
    rewritten.changes.locate = locate;
    rewritten.changes.context = &variables;

    CHECK(job, cuModuleLoadData, &variant->module,
          kernel_extract(job, kernel, &rewritten.changes).data);
    CHECK(job, cuModuleGetFunction, &variant->function, variant->module, twin->entry->name);
    CHECK(job, cuFuncLoad, variant->function);
    variant->registers = rewritten.changes.registers;
    plan_constant_copies(job, twin, variant, kernel, &variables);
    if (rewritten.site_count)
        prepare_parameter(job, twin, variant, kernel, &rewritten);
    if (!job_try(&twin->job, keep, &(Keepsake){twin, variant, kernel}))
        fail_with(job, &twin->job.failure);
    twin->can_poll = can_poll(kernel, &rewritten);
    twin->movable_ids = movable_in_all(kernel, &rewritten);
    twin->entry->gaps = rewritten.gaps;
    twin->entry->copies = rewritten.copies;
    if (session_tool()->traits)
        twin->entry->traits = session_tool()->traits(job, kernel, &rewritten);
}
