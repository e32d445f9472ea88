/* The calls that load and unload modules and libraries. */
#include "agent/twin/twins.h"

HOOK(cuModuleLoad, CUmodule *module, const char *path)
{
    return image_loaded(real_cuModuleLoad(module, path), module, (Load){.path = path});
}

HOOK(cuModuleLoadData, CUmodule *module, const void *code)
{
    return image_loaded(real_cuModuleLoadData(module, code), module, (Load){.code = code});
}

HOOK(cuModuleLoadFatBinary, CUmodule *module, const void *code)
{
    return image_loaded(real_cuModuleLoadFatBinary(module, code), module, (Load){.code = code});
}

HOOK(cuModuleLoadDataEx, CUmodule *module, const void *code, unsigned count, CUjit_option *names,
     void **values)
{
    Load load = {
        .code = code, .option_count = count, .option_names = names, .option_values = values};
    return image_loaded(real_cuModuleLoadDataEx(module, code, count, names, values), module, load);
}

HOOK(cuLibraryLoadData, CUlibrary *library, const void *code, CUjit_option *names, void **values,
     unsigned count, CUlibraryOption *own_names, void **own_values, unsigned own_count)
{
    CUresult result = real_cuLibraryLoadData(library, code, names, values, count, own_names,
                                             own_values, own_count);
    Load load = {code, NULL, true, false, count, names, values, own_count, own_names, own_values};
    for (unsigned i = 0; !result && i < own_count; i++)
        load.preserved |=
            own_names[i] == CU_LIBRARY_BINARY_IS_PRESERVED && (!own_values || own_values[i]);
    return image_loaded(result, library, load);
}

HOOK(cuLibraryLoadFromFile, CUlibrary *library, const char *path, CUjit_option *names,
     void **values, unsigned count, CUlibraryOption *own_names, void **own_values,
     unsigned own_count)
{
    CUresult result = real_cuLibraryLoadFromFile(library, path, names, values, count, own_names,
                                                 own_values, own_count);
    Load load = {NULL, path, true, false, count, names, values, own_count, own_names, own_values};
    return image_loaded(result, library, load);
}

HOOK(cuLibraryGetModule, CUmodule *module, CUlibrary library)
{
    CUresult result = real_cuLibraryGetModule(module, library);
    if (result == CUDA_SUCCESS)
        image_link_module(*module, library);
    return result;
}

HOOK(cuKernelGetFunction, CUfunction *function, CUkernel kernel)
{
    CUresult result = real_cuKernelGetFunction(function, kernel);
    CUmodule module;
    CUlibrary library;
    if (!result && !driver.cuFuncGetModule(&module, *function) &&
        !driver.cuKernelGetLibrary(&library, kernel))
        image_link_module(module, library);
    return result;
}

/* Before the driver's own unloading, after which another thread may get the same handle. */
static void unload(const void *handle)
{
    contexts_hold();
    Image *image = image_take(handle);
    if (image)
        twins_unload_image(image);
    contexts_release();
}

HOOK(cuModuleUnload, CUmodule module)
{
    unload(module);
    return real_cuModuleUnload(module);
}

HOOK(cuLibraryUnload, CUlibrary library)
{
    unload(library);
    return real_cuLibraryUnload(library);
}
