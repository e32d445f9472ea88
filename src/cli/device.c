#include "cli/device.h"

#include "cli/cli.h"
#include "record/record.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* As cuDriverGetVersion() counts. */
enum {
    OLDEST_DRIVER = 12050,
    TOOLKIT_DRIVER = 13000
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

static void require_driver(Job *job, const Device *device, int oldest, const char *need)
{
    int version = device->driver_version;
    if (version && version < oldest)
        WRONG_CALL(job, "NVIDIA's driver is for CUDA %d.%d, and %s", version / 1000,
                   version % 1000 / 10, need);
}

void require_toolkit_driver(Job *job, const Device *device, const char *feature)
{
    require_driver(
        job, device, TOOLKIT_DRIVER,
        job_format(job, "%s needs one for CUDA 13.0 or later (driver 580 or later)", feature));
}

char *installed_file(Job *job, const char *name)
{
    const char *bin = dirname(resolved(job, "/proc/self/exe"));
    const char *of_wheel = job_format(job, "%s/../libexec/warpsan/%s", bin, name);
    const char *usual = job_format(job, "%s/../lib/warpsan/%s", bin, name);
    return resolved(job, access(of_wheel, F_OK) ? usual : of_wheel);
}

DeviceChoice device_choice(Job *job, const char *text)
{
    static const char *const names[] = {
        [DEVICE_AUTO] = "auto", [DEVICE_GPU] = "gpu", [DEVICE_CPU] = "cpu"};
    for (DeviceChoice choice = 0; choice < COUNT(names); choice++)
        if (!strcmp(text, names[choice]))
            return choice;
    WRONG_CALL(job, "--device takes auto, gpu or cpu, not '%.100s'", text);
}

Device choose_device(Job *job, DeviceChoice choice)
{
    if (getenv(LOG_VARIABLE))
        WRONG_CALL(job, "this process already runs under warpsan");
    Device gpu = choice == DEVICE_CPU ? (Device){0} : find_gpu(job);
    require_driver(job, &gpu, OLDEST_DRIVER,
                   "warpsan needs one for CUDA 12.5 or later (driver 555 or later); --device cpu "
                   "needs none");
    if (gpu.driver || choice == DEVICE_GPU)
        return gpu;
    if (choice == DEVICE_AUTO)
        fputs("warpsan: there is no NVIDIA driver, so the program runs on the CPU device\n",
              stderr);
    return (Device){installed_file(job, "libwarpsan-cpu.so"), .is_cpu = true};
}
