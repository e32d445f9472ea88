#include "agent/host/place_native.h"

#include "agent/host/place_table.h"
#include "agent/host/unwind.h"
#include "agent/session.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    NEAR_FRAMES = 24
};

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

static EntryId entry_of(void *const *returns, int count)
{
    uint64_t key = hash_bytes(returns, (size_t)count * sizeof *returns, KEY_NATIVE_FRAMES);
    _Atomic uint64_t *slot = place_slot(key);
    if (slot && !*slot)
        *slot = write_frames(returns, count);
    return slot ? (EntryId)*slot : 0;
}

EntryId native_frames(void)
{
    return unwind_here(session_settings()->backtrace ? MOST_RETURNS : NEAR_FRAMES, entry_of);
}
