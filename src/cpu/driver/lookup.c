/* Entry points by name. */
#include "cpu/driver/state.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* The forms that a program gets if it asks for a version before the latest form's. */
static const char *older_form(const char *name, int version)
{
    static const struct {
        const char *name, *symbol;
        int until;
    } forms[] = {
        {"cuCtxCreate", "cuCtxCreate_v2", 11040},
        {"cuCtxGetDevice", "cuCtxGetDevice", 13000},
        {"cuCtxSynchronize", "cuCtxSynchronize", 13000},
        {"cuStreamGetCtx", "cuStreamGetCtx", 12050},
    };
    for (size_t i = 0; i < COUNT(forms); i++)
        if (!strcmp(name, forms[i].name) && version < forms[i].until)
            return forms[i].symbol;
    return NULL;
}

static void *find_form(void *library, const char *name, int version, const char *suffix)
{
    static const char *const versions[] = {"_v4", "_v3", "_v2", ""};
    const char *older = older_form(name, version);
    void *function = NULL;
    for (size_t i = older ? COUNT(versions) - 1 : 0; !function && i < COUNT(versions); i++) {
        char symbol[128];
        snprintf(symbol, sizeof symbol, "%s%s%s", older ? older : name, versions[i], suffix);
        function = dlsym(library, symbol);
    }
    return function;
}

/* Through this library's own handle, since the agent exports some of the same names. */
static void *find_own(const char *name, int version, bool per_thread)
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
    if (per_thread && !(function = find_form(library, name, version, "_ptsz")))
        function = find_form(library, name, version, "_ptds");
    if (!function)
        function = find_form(library, name, version, "");
    dlclose(library);
    dlerror(); /* the program must not find ours */
    return function;
}

#define X(name)                                                                                    \
    static CUresult refuse_##name(void)                                                            \
    {                                                                                              \
        return not_supported(#name);                                                               \
    }
#include <driver_calls.inc>
#undef X

/* Python's bindings give up if any call of the header is absent, even one that they never make. */
static void *find_refusal(const char *name)
{
    static const struct {
        const char *name;
        CUresult (*refuse)(void);
    } calls[] = {
#define X(name) {#name, refuse_##name},
#include <driver_calls.inc>
#undef X
    };
    for (size_t i = 0; i < COUNT(calls); i++)
        if (!strcmp(name, calls[i].name))
            return (void *)calls[i].refuse;
    return NULL;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status)
{
    VALID(name && function && version >= 0);
    *function = find_own(name, version, flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    if (!*function)
        *function = find_refusal(name);
    if (status)
        *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
