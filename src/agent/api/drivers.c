#include "agent/api/drivers.h"

#include "agent/contact.h"
#include "agent/driver.h"

#include <dlfcn.h>
#include <link.h>

static bool holds(const struct dl_phdr_info *object, const void *function)
{
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD &&
            (uintptr_t)function - object->dlpi_addr - part->p_vaddr < part->p_memsz)
            return true;
    return false;
}

static int is_other_driver(struct dl_phdr_info *object, size_t size, void *unused)
{
    static const char stem[] = "libcuda.so";
    (void)size, (void)unused;
    return !strncmp(basename(object->dlpi_name), stem, strlen(stem)) &&
           !holds(object, (const void *)drivers_are_two) &&
           !holds(object, (const void *)driver.cuCtxGetCurrent);
}

bool drivers_are_two(void)
{
    bool are_two = dl_iterate_phdr(is_other_driver, NULL);
    if (are_two)
        contact_leave_mark(BYPASSED_MARK);
    return are_two;
}
