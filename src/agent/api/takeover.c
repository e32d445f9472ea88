/* Puts the agent before a driver without the dynamic loader's help.

   Importing PyTorch loads the driver, and cuBLASLt keeps the addresses of some of its functions,
   though nothing calls one yet. Two changes then give what a preloaded agent would have. The
   driver's symbols are made to name the hooks, which serves every later lookup through any handle.
   And each address that has been looked up already is replaced where it lies. */
#include "agent/driver.h"
#include "agent/host/python_api.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    CHUNK = 1 << 20
};

typedef struct {
    uintptr_t start, end;
    int protection;
    bool is_private;
} Mapping;

typedef struct {
    Job *job;
    bool replaces_addresses;
    const struct link_map *driver, *agent;
    uintptr_t base, reach; /* the driver's, and how far from that its hooked functions lie */
    VEC(Mapping) mappings;
    VEC(Mapping) relocated; /* what the loader has filled and then made read-only */
    int memory;             /* reading this cannot fault where another thread unmaps */
    bool has_swapped;
    uintptr_t *chunk;
} Takeover;

static const struct link_map *object_at(const void *address)
{
    Dl_info info;
    const struct link_map *object = NULL;
    return dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) ? object : NULL;
}

static void close_stream(void *stream)
{
    fclose(stream);
}

static FILE *open_own(Job *job, const char *path)
{
    FILE *stream = fopen(path, "re");
    if (!stream)
        fail(job, REASON_INTERNAL, "cannot read %s: %s", path, strerror(errno));
    job_on_release(job, close_stream, stream);
    return stream;
}

static void list_mappings(Takeover *t)
{
    FILE *maps = open_own(t->job, "/proc/self/maps");
    char line[128];
    for (bool is_start = true; fgets(line, sizeof line, maps); is_start = strchr(line, '\n')) {
        if (!is_start)
            continue;
        char *at;
        Mapping mapping = {strtoul(line, &at, 16)};
        mapping.end = strtoul(at + 1, &at, 16);
        mapping.protection = (at[1] == 'r' ? PROT_READ : 0) | (at[2] == 'w' ? PROT_WRITE : 0) |
                             (at[3] == 'x' ? PROT_EXEC : 0);
        mapping.is_private = at[4] == 'p';
        *VEC_ADD(t->job, &t->mappings) = mapping;
    }
}

static int protection_at(const Takeover *t, const void *address)
{
    VEC_EACH (mapping, &t->mappings) {
        if ((uintptr_t)address >= mapping->start && (uintptr_t)address < mapping->end)
            return mapping->protection;
    }
    return PROT_READ;
}

static void replace_word(const Takeover *t, uintptr_t *word, uintptr_t old, uintptr_t new)
{
    void *page = (void *)((uintptr_t)word / PAGE * PAGE);
    int protection = protection_at(t, word);
    bool is_protected = !(protection & PROT_WRITE);
    if (is_protected && mprotect(page, PAGE, protection | PROT_WRITE))
        fail(t->job, REASON_INTERNAL, "cannot change a library's tables: %s", strerror(errno));
    __atomic_compare_exchange_n(word, &old, new, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    if (is_protected)
        mprotect(page, PAGE, protection);
}

/* A function may have several names. */
static void redirect_symbols(Takeover *t, const Hook *hook)
{
    const void *real = *hook->real;
    if (object_at(real) != t->driver)
        return;
    t->reach = MAX(t->reach, (uintptr_t)real - t->base + 1);
    Dl_info info;
    ElfW(Sym) * symbol;
    while (dladdr1(real, &info, (void **)&symbol, RTLD_DL_SYMENT) && info.dli_saddr == real)
        replace_word(t, &symbol->st_value, symbol->st_value, (uintptr_t)hook->hook - t->base);
}

static bool has_swapped(Job *job)
{
    static const char name[] = "VmSwap:";
    FILE *status = open_own(job, "/proc/self/status");
    for (char line[256]; fgets(line, sizeof line, status);)
        if (!strncmp(line, name, strlen(name)))
            return strtoul(line + strlen(name), NULL, 10);
    return false;
}

/* Most of a process's address space was never touched. */
static bool may_hold_data(const Takeover *t, uintptr_t start, size_t size)
{
    uint8_t is_resident[CHUNK / PAGE];
    if (t->has_swapped || mincore((void *)start, size, is_resident))
        return true;
    for (size_t page = 0; page < size / PAGE; page++)
        if (is_resident[page] & 1)
            return true;
    return false;
}

static void replace_in_chunk(const Takeover *t, uintptr_t start, size_t size)
{
    ssize_t got = pread(t->memory, t->chunk, size, (off_t)start);
    for (ssize_t i = 0; i < got / (ssize_t)sizeof *t->chunk; i++) {
        uintptr_t value = t->chunk[i], *word = (uintptr_t *)start + i;
        void *hook = value - t->base < t->reach ? hook_for((const void *)value) : NULL;
        const struct link_map *owner = hook ? object_at(word) : NULL;
        if (hook && owner != t->driver && owner != t->agent)
            replace_word(t, word, value, (uintptr_t)hook);
    }
}

static void replace_in(const Takeover *t, const Mapping *mapping)
{
    for (uintptr_t start = mapping->start; start < mapping->end; start += CHUNK) {
        size_t size = MIN(mapping->end - start, CHUNK);
        if (may_hold_data(t, start, size))
            replace_in_chunk(t, start, size);
    }
}

static int list_relocated(struct dl_phdr_info *object, size_t size, void *argument)
{
    Takeover *t = argument;
    (void)size;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_GNU_RELRO)
            *VEC_ADD(t->job, &t->relocated) =
                (Mapping){start / PAGE * PAGE, align_up(start + part->p_memsz, PAGE)};
    }
    return 0;
}

static void replace_addresses(Takeover *t)
{
    t->memory = fileno(open_own(t->job, "/proc/self/mem"));
    t->has_swapped = has_swapped(t->job);
    if (pread(t->memory, t->chunk, sizeof *t->chunk, (off_t)(uintptr_t)t) < 0)
        fail(t->job, REASON_INTERNAL, "cannot read /proc/self/mem: %s", strerror(errno));
    VEC_EACH (mapping, &t->relocated)
        replace_in(t, mapping);
    VEC_EACH (mapping, &t->mappings) {
        if (mapping->is_private && mapping->protection & PROT_WRITE)
            replace_in(t, mapping);
    }
}

static void take_over(Job *job, void *argument)
{
    Takeover *t = argument;
    t->agent = object_at((const void *)take_over);
    t->driver = object_at((const void *)driver.cuCtxGetCurrent);
    if (!t->driver || t->driver == t->agent)
        fail(job, REASON_DRIVER, "the driver could not be loaded");
    t->base = t->driver->l_addr;
    t->chunk = t->replaces_addresses ? job_alloc(job, CHUNK, 1) : NULL;
    dl_iterate_phdr(list_relocated, t);
    list_mappings(t);
    size_t count;
    const Hook *const *hooks = hooks_list(&count);
    for (size_t i = 0; i < count; i++)
        redirect_symbols(t, hooks[i]);
    if (t->replaces_addresses)
        replace_addresses(t);
}

/* The driver must not have been initialised. `was_loaded` says that it came before the agent. Gives
   null, or why it failed. */
FOR_PYTHON const char *cuWarpsanTakeOver(bool was_loaded)
{
    static Failure failure;
    Job job = {0};
    bool has_worked = job_try(&job, take_over, &(Takeover){&job, was_loaded});
    failure = job.failure;
    job_release(&job);
    return has_worked ? NULL : failure.message;
}
