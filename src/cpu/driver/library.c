#include "cpu/driver/library.h"

#include "cpu/driver/work/stream.h"

#include <stdlib.h>

struct CUlib_st {
    Object object;
    CUmodule model;   /* in no context: its functions hold the kernels' attributes, and never run */
    CUmodule modules; /* linked by `sibling` */
};

struct CUkern_st {
    Object object;
    CUlibrary library;
    CUfunction model;
};

static CUresult load(CUlibrary *handle, ImageSource source, PtxOptions options)
{
    TRY(device_check(0));
    VALID(handle && source.image);
    Module *loaded = NULL;
    TRY(image_link(&loaded, source, &options));
    LOCKED;
    *handle = object_new(OBJECT_LIBRARY, sizeof **handle);
    (*handle)->model = module_handle_new(loaded, NULL);
    return CUDA_SUCCESS;
}

/* The image is always copied, so a promise to preserve it changes nothing. */
static CUresult check_options(const CUlibraryOption *names, unsigned count)
{
    VALID(names || !count);
    for (unsigned i = 0; i < count; i++)
        if (names[i] != CU_LIBRARY_BINARY_IS_PRESERVED)
            return not_supported("libraries with a table of unified functions");
    return CUDA_SUCCESS;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *names,
                           void **values, unsigned count, CUlibraryOption *own_names,
                           void **own_values, unsigned own_count)
{
    (void)own_values;
    TRY(check_options(own_names, own_count));
    return load(library, (ImageSource){image}, ptx_options(count, names, values));
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *names,
                               void **values, unsigned count, CUlibraryOption *own_names,
                               void **own_values, unsigned own_count)
{
    (void)own_values;
    VALID(path);
    TRY(check_options(own_names, own_count));
    Bytes file = read_whole_file(path);
    REQUIRE(file.data, CUDA_ERROR_FILE_NOT_FOUND);
    CUresult result = file.size ? load(library, (ImageSource){file.data, file.size},
                                       ptx_options(count, names, values))
                                : CUDA_ERROR_INVALID_IMAGE;
    free((void *)file.data);
    return result;
}

void library_forget_module(CUmodule module)
{
    CUmodule *link = &module->library->modules;
    while (*link != module)
        link = &(*link)->sibling;
    *link = module->sibling;
}

CUresult cuLibraryUnload(CUlibrary library)
{
    LOCKED;
    REQUIRE(object_is(library, OBJECT_LIBRARY), CUDA_ERROR_INVALID_HANDLE);
    /* The handles end first, since waiting for a context lets other threads in. */
    object_retire(&library->object);
    for (CUfunction model = library->model->functions; model; model = model->next)
        if (model->kernel)
            object_delete(&model->kernel->object);
    for (CUmodule module; (module = library->modules);) {
        if (!module->context->active) { /* another thread is ending it */
            library_forget_module(module);
            module->library = NULL;
            continue;
        }
        uint64_t id = module->object.id;
        streams_drain(module->context);
        if (object_is(module, OBJECT_MODULE) && module->object.id == id && module->context->active)
            module_handle_delete(module);
    }
    module_handle_delete(library->model);
    free(library);
    return CUDA_SUCCESS;
}

static CUresult module_in(CUcontext context, CUlibrary library, CUmodule *module)
{
    REQUIRE(object_is(library, OBJECT_LIBRARY), CUDA_ERROR_INVALID_HANDLE);
    TRY(context_resolve(&context));
    for (*module = library->modules; *module; *module = (*module)->sibling)
        if ((*module)->context == context)
            return CUDA_SUCCESS;
    Module *loaded = module_load(module_cubin(library->model->loaded)->image, &(Failure){0});
    REQUIRE(loaded, CUDA_ERROR_OUT_OF_MEMORY);
    *module = module_handle_new(loaded, context);
    (*module)->library = library;
    (*module)->sibling = library->modules;
    library->modules = *module;
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library)
{
    LOCKED;
    VALID(module);
    return module_in(NULL, library, module);
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary library, const char *name)
{
    CUmodule module = NULL;
    VALID(address || size);
    TRY(cuLibraryGetModule(&module, library));
    return cuModuleGetGlobal(address, size, module, name);
}

static CUresult kernel_named(CUkernel *kernel, CUlibrary library, const char *name)
{
    CUfunction model = NULL;
    TRY(module_handle_function(&model, library->model, name));
    if (!model->kernel) {
        model->kernel = object_new(OBJECT_KERNEL, sizeof *model->kernel);
        model->kernel->library = library;
        model->kernel->model = model;
    }
    return ANSWER(kernel, model->kernel);
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    LOCKED;
    VALID(name);
    REQUIRE(object_is(library, OBJECT_LIBRARY), CUDA_ERROR_INVALID_HANDLE);
    return kernel_named(kernel, library, name);
}

CUresult cuLibraryGetKernelCount(unsigned *count, CUlibrary library)
{
    LOCKED;
    REQUIRE(object_is(library, OBJECT_LIBRARY), CUDA_ERROR_INVALID_HANDLE);
    return ANSWER(count, (unsigned)module_cubin(library->model->loaded)->kernels.count);
}

CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned room, CUlibrary library)
{
    LOCKED;
    VALID(kernels);
    REQUIRE(object_is(library, OBJECT_LIBRARY), CUDA_ERROR_INVALID_HANDLE);
    const Cubin *cubin = module_cubin(library->model->loaded);
    for (size_t i = 0; i < MIN(room, cubin->kernels.count); i++)
        TRY(kernel_named(&kernels[i], library, cubin->symbols.items[cubin->kernels.items[i]].name));
    return CUDA_SUCCESS;
}

/* Kernels */

static CUresult check(CUkernel kernel)
{
    VALID(kernel);
    return object_is(kernel, OBJECT_KERNEL) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult function_resolve(CUfunction *function, CUcontext context)
{
    if (!object_is(*function, OBJECT_KERNEL))
        return object_is(*function, OBJECT_FUNCTION) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
    CUkernel kernel = (CUkernel)*function;
    CUmodule module = NULL;
    TRY(module_in(context, kernel->library, &module));
    return module_handle_function(function, module, kernel->model->code->name);
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    LOCKED;
    CUfunction found = (CUfunction)kernel;
    TRY(check(kernel));
    TRY(function_resolve(&found, NULL));
    return ANSWER(function, found);
}

CUresult cuKernelGetLibrary(CUlibrary *library, CUkernel kernel)
{
    LOCKED;
    TRY(check(kernel));
    return ANSWER(library, kernel->library);
}

static CUresult model_of(CUfunction *model, CUkernel kernel, CUdevice device)
{
    LOCKED;
    TRY(device_check(device));
    TRY(check(kernel));
    *model = kernel->model;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    CUfunction model = NULL;
    TRY(model_of(&model, kernel, 0));
    return cuFuncGetName(name, model);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    CUfunction model = NULL;
    TRY(model_of(&model, kernel, 0));
    return cuFuncGetParamInfo(model, index, offset, size);
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device)
{
    CUfunction model = NULL;
    TRY(model_of(&model, kernel, device));
    return cuFuncGetAttribute(value, attribute, model);
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice device)
{
    CUfunction model = NULL;
    TRY(model_of(&model, kernel, device));
    return cuFuncSetCacheConfig(model, config);
}

/* What was set for the function itself wins, whichever came first. */
void library_settle_function(CUfunction function)
{
    CUfunction model = NULL;
    if (module_handle_function(&model, function->module->library->model, function->code->name))
        return;
    for (size_t i = 0; i < COUNT(function->settings); i++)
        if (!function->is_set[i])
            function->settings[i] = model->settings[i];
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice device)
{
    CUfunction model = NULL;
    TRY(model_of(&model, kernel, device));
    TRY(cuFuncSetAttribute(model, attribute, value));
    LOCKED;
    TRY(check(kernel));
    for (CUmodule module = kernel->library->modules; module; module = module->sibling) {
        CUfunction function = NULL;
        TRY(module_handle_function(&function, module, kernel->model->code->name));
        library_settle_function(function);
    }
    return CUDA_SUCCESS;
}
