#include "tools/fence/runs/energy.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>

/* Each gives 0 on success. */
static struct {
    int (*find)(const char *pci, void **device);
    int (*read)(void *device, unsigned long long *millijoules);
} nvml;

static bool has_nvml(void)
{
    static bool was_tried;
    void *library = was_tried ? NULL : dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    int (*start)(void) = library ? dlsym(library, "nvmlInit_v2") : NULL;
    was_tried = true;
    if (start && !start()) {
        nvml.find = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
        nvml.read = dlsym(library, "nvmlDeviceGetTotalEnergyConsumption");
    }
    return nvml.find && nvml.read;
}

double gpu_joules(const uint32_t pci[3])
{
    char name[32];
    void *device;
    unsigned long long millijoules;
    snprintf(name, sizeof name, "%08x:%02x:%02x.0", pci[0], pci[1], pci[2]);
    if (!has_nvml() || nvml.find(name, &device) || nvml.read(device, &millijoules))
        return -1;
    return (double)millijoules / 1e3;
}
