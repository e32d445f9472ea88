/* Entry points by name. */
#include "cpu/driver/state.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static void *find_latest(void *library, const char *name, const char *suffix)
{
    static const char *const versions[] = {"_v4", "_v3", "_v2", ""};
    void *function = NULL;
    for (size_t i = 0; !function && i < COUNT(versions); i++) {
        char symbol[128];
        snprintf(symbol, sizeof symbol, "%s%s%s", name, versions[i], suffix);
        function = dlsym(library, symbol);
    }
    return function;
}

/* Through this library's own handle, since the agent exports some of the same names. */
static void *find_own(const char *name, bool per_thread)
{
    Dl_info own;
    if (strncmp(name, "cu", 2) != 0 || !isupper((unsigned char)name[2]) ||
        !dladdr((void *)find_own, &own))
        return NULL;
    void *library = dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD), *function = NULL;
    if (!library)
        return NULL;
    if (!strcmp(name, "cuGraphInstantiate"))
        name = "cuGraphInstantiateWithFlags";
    if (per_thread && !(function = find_latest(library, name, "_ptsz")))
        function = find_latest(library, name, "_ptds");
    if (!function)
        function = find_latest(library, name, "");
    dlclose(library);
    dlerror(); /* the program must not find ours */
    return function;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status)
{
    VALID(name && function && version >= 0);
    *function = find_own(name, flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    if (status)
        *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuGetExportTable(const void **table, const CUuuid *id)
{
    static atomic_flag told = ATOMIC_FLAG_INIT;
    VALID(table && id);
    *table = NULL;
    if (!atomic_flag_test_and_set(&told))
        tell_user("this program has NVIDIA's runtime linked statically, or uses a closed NVIDIA "
                  "library, which refuses any driver but NVIDIA's. To run it on the CPU device, "
                  "rebuild it with `nvcc -cudart shared`");
    return CUDA_ERROR_NOT_SUPPORTED;
}
