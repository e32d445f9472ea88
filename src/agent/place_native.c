#include "agent/place_native.h"

#include "agent/place_table.h"
#include "agent/session.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    NEAR_FRAMES = 24,
    ALL_FRAMES = 256
};

typedef int Backtrace(void **addresses, int most);

/* libunwind takes 10 ns a frame where libgcc takes 200. It is kept out of the program's scope,
   since it also defines the functions that throw C++ exceptions. */
static Backtrace *unwinder(void)
{
    static Backtrace *_Atomic function;
    static atomic_bool sought;
    if (!sought) {
        void *library = dlopen(UNWINDER_LINK, RTLD_NOW | RTLD_LOCAL);
        function = library ? dlsym(library, "unw_backtrace") : NULL;
        dlerror(); /* the program must not find ours */
        sought = true;
    }
    return function;
}

typedef struct {
    uintptr_t address, bias;
    const char *name;
} Search;

static int find_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    Search *search = argument;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD &&
            search->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            search->bias = object->dlpi_addr;
            search->name = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
            return 1;
        }
    return 0;
}

static Search object_of(uintptr_t address)
{
    Search search = {address};
    dl_iterate_phdr(find_object, &search);
    return search;
}

/* The path is resolved now: the program may move, and the run's links go when it ends. */
static NativeFrame file_of(const Search *object)
{
    char path[PATH_MAX];
    struct stat status;
    if (!object->name || !realpath(object->name, path) || stat(path, &status))
        return (NativeFrame){0};
    return (NativeFrame){place_text(path), (uint32_t)status.st_mtime};
}

static EntryId write_frames(void *const *returns, int count)
{
    NativeFramesEntry *entry = place_append(sizeof *entry + (size_t)count * sizeof(NativeFrame));
    if (!entry)
        return 0;
    const char *agent = object_of((uintptr_t)write_frames).name, *last = NULL;
    NativeFrame frame = {0};
    for (int i = 0; i < count; i++) {
        Search object = object_of((uintptr_t)returns[i] - 1);
        if (object.name == agent)
            continue;
        if (object.name != last)
            frame = file_of(&object);
        last = object.name;
        frame.address = object.address - object.bias;
        entry->frames[entry->count++] = frame;
    }
    return place_publish(&entry->entry, ENTRY_NATIVE_FRAMES);
}

EntryId native_frames(void)
{
    void *returns[ALL_FRAMES];
    Backtrace *backtrace = unwinder();
    int most = session_settings()->backtrace ? ALL_FRAMES : NEAR_FRAMES;
    int count = backtrace ? backtrace(returns, most) : 0;
    uint64_t key = KEY_NATIVE_FRAMES;
    for (int i = 0; i < count; i++)
        key = key_mix(key, (uintptr_t)returns[i]);
    _Atomic uint64_t *slot = place_slot(key);
    if (slot && !*slot)
        *slot = write_frames(returns, count);
    return slot ? (EntryId)*slot : 0;
}
