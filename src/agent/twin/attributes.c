#include "agent/twin/attributes.h"

#include "agent/handles.h"

#include <stdio.h>

static _Atomic uint64_t changes = 1;

/* The driver does not give a preference back. One is set for a kernel on a device, or for its
   function in a context, which then counts for more. */
static HandleKey on_device(const KernelEntry *entry, CUdevice device)
{
    return (HandleKey){HANDLE_CACHE_PREFERENCE, entry, (void *)(uintptr_t)(device + 1)};
}

static HandleKey in_context(const KernelEntry *entry, const Context *context)
{
    return (HandleKey){HANDLE_CACHE_PREFERENCE, entry, context->handle};
}

static void *as_value(CUfunc_cache preference)
{
    return (void *)((uintptr_t)preference + 1);
}

static CUresult copy_preference(const Twin *twin, const Variant *variant)
{
    void *value = handle_find(in_context(twin->entry, twin->context));
    if (!value)
        value = handle_find(on_device(twin->entry, twin->context->device));
    return value ? driver.cuFuncSetCacheConfig(variant->function, (uintptr_t)value - 1)
                 : CUDA_SUCCESS;
}

/* A driver that does not know an attribute has it alike in both. */
static CUresult copy_attribute(const Twin *twin, const Variant *variant, CUfunction_attribute which)
{
    int wanted, present;
    if (driver.cuFuncGetAttribute(&wanted, which, twin->original) ||
        (!driver.cuFuncGetAttribute(&present, which, variant->function) && wanted == present))
        return CUDA_SUCCESS;
    return driver.cuFuncSetAttribute(variant->function, which, wanted);
}

bool attributes_copy(const Twin *twin, Variant *variant, bool is_forced, Failure *failure)
{
    static const CUfunction_attribute settable[] = {
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
        CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
    };
    uint64_t seen = changes;
    if (variant->attributes_seen == seen && !is_forced)
        return true;
    CUresult result = copy_preference(twin, variant);
    for (size_t i = 0; !result && i < COUNT(settable); i++)
        result = copy_attribute(twin, variant, settable[i]);
    variant->attributes_seen = result ? 0 : seen;
    if (!result)
        return true;
    failure->reason = REASON_DRIVER;
    snprintf(failure->message, sizeof failure->message, "giving its twin its attributes gave %s",
             driver_error(result));
    return false;
}

CUresult attributes_changed(CUresult result)
{
    changes++;
    return result;
}

void attributes_prefer(const Twin *twin, CUfunc_cache preference)
{
    handle_set(in_context(twin->entry, twin->context), as_value(preference), twin->image,
               twin->context->handle);
}

void attributes_prefer_on(CUdevice device, Image *image, const char *name, CUfunc_cache preference)
{
    handle_set(on_device(image_kernel_entry(image, name), device), as_value(preference), image,
               NULL);
}
