#include "cli/device.h"

#include "cli/cli.h"
#include "record/record.h"
#include "sass/insn.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* As cuDriverGetVersion() counts. */
enum {
    OLDEST_DRIVER = 12050
};

static char *resolved(Job *job, const char *path)
{
    char *real = realpath(path, NULL);
    if (!real)
        WRONG_CALL(job, "cannot find %.160s: %s", path, strerror(errno));
    char *kept = job_format(job, "%s", real);
    free(real);
    return kept;
}

static Device find_gpu(Job *job)
{
    struct link_map *map;
    void *library = dlopen(DRIVER_NAME, RTLD_LAZY);
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map))
        return (Device){0};
    int (*get_version)(int *) = dlsym(library, "cuDriverGetVersion"), version = 0;
    bool is_known = get_version && !get_version(&version);
    return (Device){resolved(job, map->l_name), .driver_version = is_known ? version : 0};
}

static void require_driver(Job *job, int version)
{
    if (version && version < OLDEST_DRIVER)
        WRONG_CALL(job,
                   "NVIDIA's driver is for CUDA %d.%d, and warpsan needs one for CUDA 12.5 or "
                   "later (driver 555 or later); --device cpu needs none",
                   version / 1000, version % 1000 / 10);
}

char *installed_file(Job *job, const char *name)
{
    const char *bin = dirname(resolved(job, "/proc/self/exe"));
    const char *of_wheel = job_format(job, "%s/../libexec/warpsan/%s", bin, name);
    const char *usual = job_format(job, "%s/../lib/warpsan/%s", bin, name);
    return resolved(job, access(of_wheel, F_OK) ? usual : of_wheel);
}

unsigned architecture_number(Job *job, const char *text)
{
    char *end = NULL;
    unsigned long sm = strncmp(text, "sm_", 3) ? 0 : strtoul(text + 3, &end, 10);
    if (!sm || sm > 999 || (*end && strcmp(end, "a") != 0 && strcmp(end, "f") != 0))
        WRONG_CALL(job, "--arch takes a name such as sm_90, not '%.100s'", text);
    return (unsigned)sm;
}

unsigned cpu_architecture(Job *job, const char *text)
{
    unsigned sm = architecture_number(job, text);
    if (!arch_describe(sm))
        WRONG_CALL(job, "the CPU device cannot be sm_%u, only %s", sm, arch_names);
    return sm;
}

/* The launcher has its own copies of the libraries that the device needs, so it may well run on a
   machine that lacks them. */
static Device find_cpu(Job *job)
{
    const char *path = installed_file(job, "libwarpsan-cpu.so");
    if (!dlopen(path, RTLD_LAZY))
        WRONG_CALL(job,
                   "the CPU device cannot be loaded: %.160s; install elfutils' libraries (libdw1, "
                   "or elfutils-libs), or use a package of warpsan, which needs none",
                   dlerror());
    return (Device){path, .is_cpu = true};
}

Device choose_device(Job *job, DeviceChoice choice)
{
    if (getenv(LOG_VARIABLE))
        WRONG_CALL(job, "this process already runs under warpsan");
    Device gpu = choice == DEVICE_CPU ? (Device){0} : find_gpu(job);
    require_driver(job, gpu.driver_version);
    if (gpu.driver || choice == DEVICE_GPU)
        return gpu;
    if (choice == DEVICE_AUTO)
        fputs("warpsan: there is no NVIDIA driver, so the program runs on the CPU device\n",
              stderr);
    return find_cpu(job);
}
