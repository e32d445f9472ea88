#include "agent/driver.h"

#include "agent/contact.h"
#include "record/folder.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

Driver driver;
static const char *missing_function;

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker defines these */
extern const Hook *__start_warpsan_hooks[], *__stop_warpsan_hooks[];

static CUresult not_supported(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

static void *find(void *library, const char *name, bool required)
{
    void *function = library ? dlsym(library, name) : NULL;
    if (!function && required)
        missing_function = name;
    return function ? function : (void *)not_supported;
}

void driver_open(void)
{
    char path[PATH_MAX + sizeof DRIVER_LINK];
    snprintf(path, sizeof path, "%s/" DRIVER_LINK, contact_folder());
    void *library = dlopen(path, RTLD_LAZY);
#define X(name) driver.name = find(library, QUOTED(name), true);
    DRIVER_FUNCTIONS(X)
#undef X
#define X(name) driver.name = find(library, QUOTED(name), false);
    RARE_FUNCTIONS(X)
#undef X
    driver.set_original = find(library, "cuWarpsanSetOriginal", false);
    driver.mark_launches = library ? dlsym(library, "cuWarpsanMarkLaunches") : NULL;
    driver.runs_any_cubin = library ? dlsym(library, "cuWarpsanRunsAnyCubin") : NULL;
    for (const Hook **hook = __start_warpsan_hooks; hook < __stop_warpsan_hooks; hook++)
        *(*hook)->real = find(library, (*hook)->name, false);
    dlerror(); /* the program must not find ours */
}

void driver_require(Job *job)
{
    if (missing_function)
        fail(job, REASON_DRIVER, "the driver lacks %s; it must be for CUDA 12.5 or later",
             missing_function);
}

const char *driver_error(CUresult result)
{
    const char *name = NULL;
    driver.cuGetErrorName(result, &name);
    return name ? name : "an unknown error";
}

void driver_check(Job *job, CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS)
        fail(job, REASON_DRIVER, "%s gave %s", call, driver_error(result));
}

const Hook *const *hooks_list(size_t *count)
{
    *count = (size_t)(__stop_warpsan_hooks - __start_warpsan_hooks);
    return __start_warpsan_hooks;
}

void *hook_for(const void *function)
{
    for (const Hook **hook = __start_warpsan_hooks; hook < __stop_warpsan_hooks; hook++)
        if (function == *(*hook)->real)
            return (*hook)->hook;
    return NULL;
}

/* The driver picks among the versions of a name, so its answer is what tells which was meant. */
static CUresult substitute(CUresult result, void **function)
{
    void *hook = result == CUDA_SUCCESS ? hook_for(*function) : NULL;
    if (hook)
        *function = hook;
    return result;
}

HOOK(cuGetProcAddress, const char *name, void **function, int version, cuuint64_t flags)
{
    return substitute(real_cuGetProcAddress(name, function, version, flags), function);
}

HOOK(cuGetProcAddress_v2, const char *name, void **function, int version, cuuint64_t flags,
     CUdriverProcAddressQueryResult *status)
{
    return substitute(real_cuGetProcAddress_v2(name, function, version, flags, status), function);
}
