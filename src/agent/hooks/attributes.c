/* The calls that set a kernel's attributes. */
#include "agent/twin/attributes.h"
#include "agent/session.h"
#include "agent/twin/twins.h"

HOOK(cuFuncSetAttribute, CUfunction function, CUfunction_attribute attribute, int value)
{
    return attributes_changed(real_cuFuncSetAttribute(function, attribute, value));
}

HOOK(cuKernelSetAttribute, CUfunction_attribute attribute, int value, CUkernel kernel,
     CUdevice device)
{
    return attributes_changed(real_cuKernelSetAttribute(attribute, value, kernel, device));
}

HOOK(cuFuncSetCacheConfig, CUfunction function, CUfunc_cache preference)
{
    CUresult result = real_cuFuncSetCacheConfig(function, preference);
    Context *context = !result && session_active() ? context_current() : NULL;
    const Twin *twin = context ? twin_find(function, context) : NULL;
    if (twin)
        attributes_prefer(twin, preference);
    return attributes_changed(result);
}

HOOK(cuKernelSetCacheConfig, CUkernel kernel, CUfunc_cache preference, CUdevice device)
{
    CUresult result = real_cuKernelSetCacheConfig(kernel, preference, device);
    CUlibrary library;
    const char *name;
    if (!result && session_active() && !driver.cuKernelGetLibrary(&library, kernel) &&
        !driver.cuKernelGetName(&name, kernel))
        attributes_prefer_on(device, image_of(library), name, preference);
    return attributes_changed(result);
}
