/* NVIDIA's runtime needs private tables of NVIDIA's driver, which the CPU device does not have.
   Whoever asks for them is named, since the way out depends on where that runtime lies. */
#include "cpu/driver/state.h"
#include "record/refusal.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_CALLERS = 32
};

#define REFUSES "refuses any driver but NVIDIA's"
#define OR_REPLAY "Its launches can be replayed here once warpsan's capture has saved them on one"
#define HOLDS_RUNTIME "%s has NVIDIA's CUDA runtime linked into it, which " REFUSES ". "

/* The table without which a runtime gives up. NVIDIA's compilers ask for others, and go on. */
static const CUuuid runtime_table = {
    "\x6b\xd5\xfb\x6c\x5b\xf4\xe7\x4a\x89\x87\xd9\x39\x12\xfd\x9d\xf9"};

static bool has_prefix(const char *name, const char *prefix)
{
    return !strncmp(name, prefix, strlen(prefix));
}

static bool is_closed_library(const char *name)
{
    static const char *const closed[] = {"libcublas", "libcudnn",    "libcudss",    "libcufft",
                                         "libcurand", "libcusolver", "libcusparse", "libcutensor",
                                         "libnpp",    "libnvinfer",  "libnvjpeg"};
    for (size_t i = 0; i < COUNT(closed); i++)
        if (has_prefix(name, closed[i]))
            return true;
    return false;
}

static const char *file_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static int note_closed_library(struct dl_phdr_info *loaded, size_t size, void *found)
{
    (void)size;
    if (!is_closed_library(file_name(loaded->dlpi_name)))
        return 0;
    *(const char **)found = file_name(loaded->dlpi_name);
    return 1;
}

/* The path within the folder of Python's packages, or null. */
static const char *within_packages(const char *path)
{
    const char *folder = strstr(path, "/site-packages/") ?: strstr(path, "/dist-packages/");
    return folder ? strchr(folder + 1, '/') + 1 : NULL;
}

/* The program's own path is empty. */
static void describe(char *text, size_t size, const char *path)
{
    const char *name = file_name(path), *closed = NULL;
    if (!*path && dl_iterate_phdr(note_closed_library, &closed))
        snprintf(text, size,
                 HOLDS_RUNTIME "A rebuild with `nvcc -cudart shared` helps only if it never calls "
                               "%s, which needs a GPU. " OR_REPLAY,
                 "the program", closed);
    else if (!*path)
        snprintf(text, size,
                 HOLDS_RUNTIME "To run it on the CPU device, rebuild it with `nvcc -cudart shared`",
                 "the program");
    else if (has_prefix(name, "libcudart"))
        snprintf(text, size,
                 "%s is NVIDIA's own CUDA runtime, which " REFUSES
                 ". warpsan can replace only libcudart.so.13, where it is loaded without a path",
                 path);
    else if (is_closed_library(name))
        snprintf(text, size,
                 HOLDS_RUNTIME "This library needs a GPU, however the program is built. " OR_REPLAY,
                 name);
    else if (within_packages(path))
        snprintf(text, size,
                 HOLDS_RUNTIME "As it is installed, this package needs a GPU. " OR_REPLAY,
                 within_packages(path));
    else
        snprintf(text, size,
                 HOLDS_RUNTIME "It needs a GPU, unless you can rebuild that library with "
                               "`nvcc -cudart shared`",
                 path);
}

static bool is_new(const struct link_map *caller)
{
    static const struct link_map *_Atomic told[MOST_CALLERS];
    for (size_t i = 0; i < COUNT(told); i++) {
        const struct link_map *found = NULL;
        if (atomic_compare_exchange_strong(&told[i], &found, caller) || found == caller)
            return !found;
    }
    return false;
}

CUresult cuGetExportTable(const void **table, const CUuuid *id)
{
    VALID(table && id);
    *table = NULL;
    struct link_map *caller = NULL;
    if (!memcmp(id, &runtime_table, sizeof *id) &&
        dladdr1(__builtin_return_address(0), &(Dl_info){0}, (void **)&caller, RTLD_DL_LINKMAP) &&
        is_new(caller)) {
        char text[768];
        describe(text, sizeof text, caller->l_name);
        tell_user("%s", text);
        if (cuWarpsanNoteObstacle)
            cuWarpsanNoteObstacle(text);
    }
    return CUDA_ERROR_NOT_SUPPORTED;
}
