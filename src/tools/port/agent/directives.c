/* Tells the launcher whether the process was built with offloading directives. Their runtimes fall
   back to the host in silence, and then never call the driver. */
#include "agent/journal.h"
#include "agent/session.h"
#include "tools/port/port.h"

#include <link.h>
#include <string.h>

extern const ToolAgent port_agent;

/* The calls that compilers make of an offloaded region. */
static const struct {
    const char *name;
    unsigned directives;
} entries[] = {{"GOACC_parallel_keyed", DIRECTIVES_OPENACC},
               {"GOMP_target_ext", DIRECTIVES_OPENMP},
               {"__tgt_target_kernel", DIRECTIVES_OPENMP}};

static Bytes dynamic_names(const struct dl_phdr_info *object)
{
    Bytes names = {0};
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        if (segment->p_type != PT_DYNAMIC)
            continue;
        for (const ElfW(Dyn) *tag = (const void *)(object->dlpi_addr + segment->p_vaddr);
             tag->d_tag; tag++) {
            /* The loader relocates the address only where it may write. */
            uintptr_t base = tag->d_un.d_ptr < object->dlpi_addr ? object->dlpi_addr : 0;
            if (tag->d_tag == DT_STRTAB)
                names.data = (const uint8_t *)(base + tag->d_un.d_ptr);
            else if (tag->d_tag == DT_STRSZ)
                names.size = tag->d_un.d_val;
        }
    }
    return names;
}

static int add_imports(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    static const char *const runtimes[] = {"/libgomp", "/libomp", "/libiomp", "/libnvomp"};
    for (size_t i = 0; i < COUNT(runtimes); i++)
        if (strstr(object->dlpi_name, runtimes[i]))
            return 0;
    Bytes names = dynamic_names(object);
    for (size_t i = 0; names.data && i < COUNT(entries); i++)
        if (memmem(names.data, names.size, entries[i].name, strlen(entries[i].name) + 1))
            *(unsigned *)argument |= entries[i].directives;
    return 0;
}

/* At the end, so that libraries that it has opened since count too. */
__attribute__((destructor)) static void tell_directives(void)
{
    unsigned directives = 0;
    if (session_is_for(&port_agent))
        dl_iterate_phdr(add_imports, &directives);
    if (directives && journal_is_kept())
        journal_write(&(PortNote){.kind = NOTE_DIRECTIVES,
                                  .launch = session_process()->launches,
                                  .directives = directives}
                           .note);
}
