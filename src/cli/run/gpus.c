#include "cli/run/gpus.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ATTRIBUTE_MAJOR = 75,
    ATTRIBUTE_MINOR = 76,
    PATIENCE_SECONDS = 120
};

static void write_gpus(const char *driver, int out)
{
    void *library = dlopen(driver, RTLD_LAZY);
    if (!library)
        return;
    int (*start)(unsigned) = dlsym(library, "cuInit");
    int (*get)(int *, int) = dlsym(library, "cuDeviceGet");
    int (*get_name)(char *, int, int) = dlsym(library, "cuDeviceGetName");
    int (*get_attribute)(int *, int, int) = dlsym(library, "cuDeviceGetAttribute");
    if (!start || !get || !get_name || !get_attribute || start(0))
        return;
    for (int ordinal = 0, device, major, minor; !get(&device, ordinal); ordinal++) {
        Gpu gpu = {0};
        if (get_name(gpu.name, sizeof gpu.name - 1, device) ||
            get_attribute(&major, ATTRIBUTE_MAJOR, device) ||
            get_attribute(&minor, ATTRIBUTE_MINOR, device))
            return;
        gpu.sm = (unsigned)(10 * major + minor);
        if (write(out, &gpu, sizeof gpu) != sizeof gpu)
            return;
    }
}

/* In a child, since a started driver holds threads and files that the program must not inherit. */
Gpus gpus_list(Job *job, const Device *device)
{
    Gpus gpus = {0};
    int ends[2];
    if (!device->driver || pipe2(ends, O_CLOEXEC))
        return gpus;
    pid_t child = fork();
    if (!child) {
        alarm(PATIENCE_SECONDS);
        write_gpus(device->driver, ends[1]);
        _exit(0);
    }
    close(ends[1]);
    for (Gpu gpu; TEMP_FAILURE_RETRY(read(ends[0], &gpu, sizeof gpu)) == sizeof gpu;)
        *VEC_ADD(job, &gpus) = gpu;
    close(ends[0]);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return gpus;
}
