/* Code that the program loads while it runs. */
#include "cudart/runtime.h"

cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *image,
                                enum cudaJitOption *names, void **values, unsigned count,
                                enum cudaLibraryOption *own_names, void **own_values,
                                unsigned own_count)
{
    return IN_CONTEXT(cuLibraryLoadData, library, image, (CUjit_option *)names, values, count,
                      (CUlibraryOption *)own_names, own_values, own_count);
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t *library, const char *path,
                                    enum cudaJitOption *names, void **values, unsigned count,
                                    enum cudaLibraryOption *own_names, void **own_values,
                                    unsigned own_count)
{
    return IN_CONTEXT(cuLibraryLoadFromFile, library, path, (CUjit_option *)names, values, count,
                      (CUlibraryOption *)own_names, own_values, own_count);
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library)
{
    return IN_CONTEXT(cuLibraryUnload, library);
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *kernel, cudaLibrary_t library, const char *name)
{
    return IN_CONTEXT(cuLibraryGetKernel, kernel, library, name);
}

cudaError_t cudaLibraryGetGlobal(void **pointer, size_t *size, cudaLibrary_t library,
                                 const char *name)
{
    return IN_CONTEXT(cuLibraryGetGlobal, (CUdeviceptr *)pointer, size, library, name);
}

cudaError_t cudaLibraryGetKernelCount(unsigned *count, cudaLibrary_t library)
{
    return IN_CONTEXT(cuLibraryGetKernelCount, count, library);
}

cudaError_t cudaLibraryEnumerateKernels(cudaKernel_t *kernels, unsigned room, cudaLibrary_t library)
{
    return IN_CONTEXT(cuLibraryEnumerateKernels, kernels, room, library);
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, enum cudaFuncAttribute attribute,
                                            int value, int device)
{
    return IN_CONTEXT(cuKernelSetAttribute, (CUfunction_attribute)attribute, value, kernel, device);
}
