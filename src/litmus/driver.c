#include "litmus/driver.h"

#include "sass/insn.h"

#include <dlfcn.h>

/* cuda.h renames some calls, so the name is expanded first. */
#define SYMBOL(call) #call

static void *find(Job *job, void *library, const char *name)
{
    void *function = dlsym(library, name);
    if (!function)
        fail(job, REASON_INTERNAL, "the driver has no %s", name);
    return function;
}

static int attribute(Job *job, const Driver *driver, CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    CALL(job, driver, cuDeviceGetAttribute, &value, which, device);
    return value;
}

const Driver *driver_open(Job *job, const char *library)
{
    void *handle = dlopen(library, RTLD_NOW);
    if (!handle)
        fail(job, REASON_INTERNAL, "cannot load the driver: %.200s", dlerror());
    Driver *driver = NEW(job, Driver, 1);
#define X(call) driver->call = find(job, handle, SYMBOL(call));
    DRIVER_CALLS(X)
#undef X
    CUdevice device;
    CUcontext context;
    CUresult started = driver->cuInit(0);
    if (started == CUDA_ERROR_NO_DEVICE)
        fail(job, REASON_INTERNAL, "the driver finds no GPU; try --device cpu");
    driver_check(job, driver, "cuInit", started);
    CALL(job, driver, cuDeviceGet, &device, 0);
    CALL(job, driver, cuDeviceGetName, driver->name, sizeof driver->name, device);
    int sm = 10 * attribute(job, driver, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
             attribute(job, driver, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    if (sm < OLDEST_SM)
        fail(job, REASON_INTERNAL, "%.100s is sm_%d, older than sm_%d; try --device cpu",
             driver->name, sm, OLDEST_SM);
    driver->device = device;
    driver->multiprocessors =
        (unsigned)attribute(job, driver, device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    CALL(job, driver, cuDevicePrimaryCtxRetain, &context, device);
    CALL(job, driver, cuCtxSetCurrent, context);
    return driver;
}

void driver_check(Job *job, const Driver *driver, const char *call, CUresult result)
{
    const char *name = NULL;
    if (!result)
        return;
    driver->cuGetErrorName(result, &name);
    fail(job, REASON_INTERNAL, "%s failed with %s", call, name ? name : "an unknown error");
}

CUmodule driver_load(Job *job, const Driver *driver, const Ptx *ptx)
{
    CUmodule module;
    CALL(job, driver, cuModuleLoadData, &module, ptx->text.items);
    return module;
}

CUfunction driver_function(Job *job, const Driver *driver, CUmodule module, const char *name)
{
    CUfunction function;
    CALL(job, driver, cuModuleGetFunction, &function, module, name);
    CALL(job, driver, cuFuncLoad, function); /* its first launch would wait for the stress */
    return function;
}

CUdeviceptr driver_allocate(Job *job, const Driver *driver, size_t size)
{
    CUdeviceptr address;
    CALL(job, driver, cuMemAlloc, &address, size);
    return address;
}

CUstream driver_stream(Job *job, const Driver *driver)
{
    CUstream stream;
    CALL(job, driver, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    return stream;
}
