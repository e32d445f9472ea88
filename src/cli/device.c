#include "cli/device.h"

#include "cli/cli.h"
#include "record/record.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

static char *resolved(Job *job, const char *path)
{
    char *real = realpath(path, NULL);
    if (!real)
        WRONG_CALL(job, "cannot find %.160s: %s", path, strerror(errno));
    char *kept = job_format(job, "%s", real);
    free(real);
    return kept;
}

static const char *find_driver(Job *job)
{
    struct link_map *map;
    void *library = dlopen(DRIVER_NAME, RTLD_LAZY);
    return library && !dlinfo(library, RTLD_DI_LINKMAP, &map) ? resolved(job, map->l_name) : NULL;
}

char *installed_file(Job *job, const char *name)
{
    return resolved(job, job_format(job, "%s/../lib/warpsan/%s",
                                    dirname(resolved(job, "/proc/self/exe")), name));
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
    const char *driver = choice == DEVICE_CPU ? NULL : find_driver(job);
    if (driver || choice == DEVICE_GPU)
        return (Device){driver};
    if (choice == DEVICE_AUTO)
        fputs("warpsan: there is no NVIDIA driver, so the program runs on the CPU device\n",
              stderr);
    return (Device){installed_file(job, "libwarpsan-cpu.so"), .is_cpu = true};
}
